package tailer

import "heaviside/binlog"

// A Debezium connector sends an XA transaction's rows when it is prepared, and a tailer when it commits.
// What a connector has sent of one is therefore in [checkpoint.Partial] under xaKeyPrefix and the XA id.
const (
	xaKeyPrefix = "xa "
	// allSentKey is the key of a [rowsByTable] that says that nothing of the transaction is left to send.
	allSentKey = "/all"
)

// inheritXA files what a connector has sent of an XA transaction under the id of the transaction that ends it.
func (t *transactionSender) inheritXA(tx *binlog.Tx) {
	key := xaKeyPrefix + tx.FinishedXA()
	if done, ok := t.checkpoint.Partial[key]; ok {
		delete(t.checkpoint.Partial, key)
		t.checkpoint.Partial[tx.ID()] = done
	}
}
