package format

// TransactionEncoder is what a [Format] also implements if it sets [Properties.Transactions].
//
// Both methods are called for every transaction that is not a lone DDL statement, even if none of its rows is sent.
// The change has no images. It locates the transaction's BEGIN, and has the time of that or of the commit.
//
// A tailer that resumes inside a transaction first passes the BEGIN and the earlier rows again, and discards their messages.
// So a format may count a transaction's rows.
type TransactionEncoder interface {
	EncodeBegin(begin *Change, emit Emit) error
	EncodeEnd(end *Change, emit Emit) error
}

// HeartbeatEncoder is what a [Format] also implements if it sets [Properties.HeartbeatEvery].
type HeartbeatEncoder interface {
	// EncodeHeartbeat emits a message that shows that the tailer is running.
	EncodeHeartbeat(emit Emit) error
}
