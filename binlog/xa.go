package binlog

import "slices"

// preparedXA is an XA transaction that waits for its commit or rollback.
//
// The server logs an XA transaction in two parts, and other transactions can come between them. The first part has the
// rows and ends with XA PREPARE. The second is only XA COMMIT or XA ROLLBACK. The stream emits the rows with the second.
type preparedXA struct {
	id string
	// start is the point before the first part. A new stream must reread from there to get the rows.
	start   Point
	file    string
	opening opening
	events  eventBuffer
}

// prepareXA sets the pending transaction's rows aside, and commits its first part with no rows.
func (s *Stream) prepareXA(e *event) error {
	if len(e.body) == 0 {
		return s.malformed(e)
	}
	if onePhase := e.body[0] != 0; onePhase { // XA COMMIT … ONE PHASE has no second part
		return s.commitPending(e)
	}
	s.preparedXA = append(s.preparedXA, &preparedXA{
		id: s.pending.xaID, start: s.read.point(), file: s.file(), opening: s.pending.opening, events: s.pending.events,
	})
	s.pending.commitsNothing = true
	s.pending.events = eventBuffer{spillDir: s.opts.SpillDir}
	return s.commitPending(e)
}

// commitXA emits the rows of a prepared transaction.
func (s *Stream) commitXA(e *event, id string) error {
	if i := s.findPreparedXA(id); i >= 0 {
		return s.finishXA(e, i)
	}
	if s.needsRowsOf(e) {
		return s.gapError(e, "XA transaction %s commits, but it was prepared before the stream began, so its rows were never read", id)
	}
	return s.commitPending(e)
}

// rollBackXA drops the rows of a prepared transaction.
func (s *Stream) rollBackXA(e *event, id string) error {
	i := s.findPreparedXA(id)
	if i < 0 {
		return s.commitPending(e)
	}
	s.preparedXA[i].events.clear()
	s.pending.commitsNothing = true
	return s.finishXA(e, i)
}

// FinishedXA returns the id of the prepared XA transaction that tx commits or rolls back, or "".
func (tx *Tx) FinishedXA() string { return tx.stream.pending.finishedXA }

// findPreparedXA returns an index in s.preparedXA, or -1.
func (s *Stream) findPreparedXA(id string) int {
	return slices.IndexFunc(s.preparedXA, func(prepared *preparedXA) bool { return prepared.id == id })
}

// finishXA commits the second part of s.preparedXA[i] with whatever rows it still has, and forgets the transaction.
func (s *Stream) finishXA(e *event, i int) error {
	prepared := s.preparedXA[i]
	s.pending.finishedXA = prepared.id
	s.pending.opening = prepared.opening
	if err := s.commit(e, &prepared.events, prepared.file); err != nil {
		return err
	}
	prepared.events.clear()
	s.preparedXA = slices.Delete(s.preparedXA, i, i+1)
	return nil
}
