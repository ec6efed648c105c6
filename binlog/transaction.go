package binlog

import (
	"slices"
	"strings"
	"time"
)

// pendingTx collects the events of the transaction that is being read, until it commits.
// A statement that stands alone, such as DDL, counts as a transaction too. MySQL calls either an event group.
type pendingTx struct {
	// open is false between two transactions.
	open bool
	// endsWithCommit says that the transaction ends with a commit event, and not with its first statement.
	endsWithCommit bool
	// uncommittedAlter marks an ALTER that MariaDB has logged although it has not taken effect.
	uncommittedAlter bool

	gtid gtid
	// offset is where the transaction's first event starts.
	offset       uint64
	serverID     uint32
	opening      opening
	commitMicros int64
	// xaID is empty unless this is an XA transaction.
	xaID string
	// finishedXA is the id of the prepared transaction that this one commits or rolls back, or empty.
	finishedXA string
	// commitsNothing marks the XA PREPARE part of a transaction, and an XA ROLLBACK.
	commitsNothing bool

	// events holds the TABLE_MAP and rows events of the captured tables.
	events eventBuffer
	// ignoredTables holds the ids of the transaction's tables that are not captured.
	ignoredTables []uint64
	statements    []Statement
	savepoints    []savepoint
}

// opening describes the BEGIN or XA START event of a transaction, or else its first event.
type opening struct {
	offset      uint64
	time        uint32
	threadID    uint32
	hasThreadID bool
}

type savepoint struct {
	name string
	// bufferSize is the size of the transaction's event buffer when the savepoint was set.
	bufferSize int64
}

// reset empties p for the next transaction, and keeps its memory.
func (p *pendingTx) reset() {
	p.events.clear()
	*p = pendingTx{events: p.events, ignoredTables: p.ignoredTables[:0]}
}

func (p *pendingTx) setSavepoint(name string) {
	p.savepoints = append(p.savepoints, savepoint{name: name, bufferSize: p.events.size()})
}

// rollBackTo drops the events since a savepoint.
func (p *pendingTx) rollBackTo(name string) {
	for i, savepoint := range slices.Backward(p.savepoints) {
		if strings.EqualFold(savepoint.name, name) {
			p.events.truncate(savepoint.bufferSize)
			p.savepoints = p.savepoints[:i+1]
			return
		}
	}
	p.events.clear() // the server does not log a savepoint that was set before the first write
}

// begin starts a transaction at its first event.
func (s *Stream) begin(first *event, id gtid) {
	pending := &s.pending
	pending.reset()
	pending.open = true
	pending.gtid = id
	pending.offset = first.offset
	pending.opening = opening{offset: first.offset, time: first.time}
	pending.serverID = first.serverID
	s.read.coordinates.Offset = first.offset
}

// alreadyEmitted reports whether an earlier stream has emitted an event of the pending transaction.
func (s *Stream) alreadyEmitted(e *event) bool {
	switch {
	case s.emittedGTIDs != nil && s.pending.gtid.in(s.emittedGTIDs):
		return true
	case s.emitted == nil:
		return false
	case s.emitted.gtids != nil:
		return s.pending.gtid.in(s.emitted.gtids)
	default:
		return Point{File: s.file(), Offset: e.offset}.Compare(s.emitted.coordinates) < 0
	}
}

// needsRowsOf reports whether the caller would miss the changes of an event that cannot be read as rows.
func (s *Stream) needsRowsOf(e *event) bool {
	return !s.statementsOnly && !s.alreadyEmitted(e)
}

// commitPending commits the pending transaction with its own rows. end is its last event.
func (s *Stream) commitPending(end *event) error {
	return s.commit(end, &s.pending.events, s.file())
}

// commit emits the pending transaction, unless an earlier stream has, and moves the position past it.
// Its rows are in events, and were read from file. For XA COMMIT, these are the prepared transaction's.
func (s *Stream) commit(end *event, events *eventBuffer, file string) error {
	pending := &s.pending
	hasStatements := len(pending.statements) > 0
	if hasStatements {
		s.setStatementEnds()
		if s.definitions != nil {
			s.definitions.observe(pending.statements)
		}
	}
	if !s.alreadyEmitted(end) {
		if hasStatements {
			clear(s.tables) // DDL can change what Options.Complete fills in, and leave the TABLE_MAP as it was
		}
		if err := s.emit(s.fillTx(end, events, file)); err != nil {
			return err
		}
		if s.emitted != nil && s.emitted.gtids != nil {
			pending.gtid.addTo(s.emitted.gtids)
		}
		// A time in the future comes from a wrong clock, or from SET TIMESTAMP.
		if committedAt := time.Unix(int64(end.time), 0); committedAt.After(s.currentAt) && committedAt.Before(time.Now()) {
			s.currentAt = committedAt
		}
	}
	if s.read.gtids != nil {
		pending.gtid.addTo(s.read.gtids)
	}
	pending.reset()
	return nil
}

// setStatementEnds sets [Statement.End], in each of the pending statements, to the point after their transaction.
func (s *Stream) setStatementEnds() {
	end := pointTracker{coordinates: s.read.coordinates}
	end.coordinates.Offset = s.offset
	if s.read.gtids != nil {
		end.gtids = s.read.gtids.Clone()
		s.pending.gtid.addTo(end.gtids)
	}
	for i := range s.pending.statements {
		s.pending.statements[i].End = end.point()
	}
}
