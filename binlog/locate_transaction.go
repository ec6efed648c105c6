package binlog

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/binlog/row"
)

// examination compares the first transaction after a position with a [Cursor].
type examination struct {
	stream *Stream
	cursor Cursor
	events eventCount

	// before and after are the positions around the transaction, and start and end their files and offsets.
	// If there is no transaction, progress is nil, and before and start are the end of the binlog.
	before, after Position
	start, end    Point
	preparedXA    []string
	progress      *Progress
}

// eventCount follows the events of one transaction.
type eventCount struct {
	// count is the number of events so far, from the one that begins the transaction. A statement that stands alone has none.
	count int
	// beginsAtCursor says that this first event is at the cursor, and hasEventAtCursor that any is.
	beginsAtCursor, hasEventAtCursor bool
	// lastOffset is where the latest event starts. All the events of a compressed transaction have the same offset,
	// so rowsEvents counts the captured rows events that are there.
	lastOffset uint64
	rowsEvents int
	// next is the place of the event that follows those that the cursor counts, and nextHasRows says that it is a rows event.
	next        eventPlace
	nextHasRows bool
}

// eventPlace orders the captured rows events of a transaction.
type eventPlace struct {
	offset uint64
	// earlier counts the captured rows events before this one that have the same offset.
	earlier int
}

func (s *Server) examine(ctx context.Context, from Position, cursor Cursor, opts Options) (*examination, error) {
	end, err := s.End(ctx)
	if err != nil {
		return nil, err
	}
	opts.Complete = completeForCounting
	stream, err := s.openStream(ctx, from, opts, temporaryReplicaID())
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	x := &examination{stream: stream, cursor: cursor}
	stream.observe = func(e event) { x.countEvent(&e) }
	for x.progress == nil && !stream.Reached(end) {
		if _, err := stream.Next(time.Second, x.countRows); err != nil {
			return nil, err
		}
	}
	if x.progress == nil {
		x.noteStart(stream.preparedXA)
	}
	x.after, x.end = stream.Position(), stream.Coordinates()
	return x, nil
}

// completeForCounting is an [Options.Complete] for rows whose values are not read. The TABLE_MAP is enough to tell where each row ends.
func completeForCounting(_ context.Context, table *row.Table, _ Point) error {
	for i := range table.Columns {
		table.Columns[i].Charset = "latin1"
	}
	table.Named = true
	return nil
}

// noteStart is called while the stream is still before the transaction.
func (x *examination) noteStart(prepared []*preparedXA) {
	x.before, x.start = x.stream.Position(), x.stream.Coordinates()
	if len(prepared) == 0 {
		x.before.Reread = x.before.Emitted
	}
	for _, xa := range prepared {
		x.preparedXA = append(x.preparedXA, xa.id)
	}
}

func (x *examination) countEvent(e *event) {
	c := &x.events
	begins := false
	switch e.kind {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT:
		*c = eventCount{}
	case replication.MARIADB_GTID_EVENT:
		*c = eventCount{}
		begins = len(e.body) >= mariadbGTIDSize && e.body[mariadbGTIDFlagsAt]&replication.BINLOG_MARIADB_FL_STANDALONE == 0
	case replication.QUERY_EVENT:
		query, _ := parseQueryEvent(e)
		begins = c.count == 0 && (string(query.text) == "BEGIN" || bytes.HasPrefix(query.text, []byte("XA START ")))
	case replication.MARIADB_ANNOTATE_ROWS_EVENT:
		if !x.cursor.Annotated {
			return
		}
	}
	isAtCursor := e.offset == x.cursor.Offset && x.stream.file() == x.cursor.File
	c.hasEventAtCursor = c.hasEventAtCursor || isAtCursor
	if begins {
		c.beginsAtCursor = isAtCursor
	} else if c.count == 0 {
		return
	}

	if e.offset != c.lastOffset {
		c.lastOffset, c.rowsEvents = e.offset, 0
	}
	if c.count == x.cursor.Events {
		c.next, c.nextHasRows = eventPlace{e.offset, c.rowsEvents}, isRowsEvent(e.kind)
	}
	c.count++
	var rows rowsEvent
	if isRowsEvent(e.kind) && rows.parse(e) == nil && len(rows.images) > 0 && !slices.Contains(x.stream.pending.ignoredTables, tableID(e.body)) {
		c.rowsEvents++
	}
}

// isExact reports whether the cursor's counts are those of this transaction's events.
// Another server can log the same rows in other events, and so can make no use of the counts.
func (x *examination) isExact() bool {
	c := &x.events
	return c.beginsAtCursor && x.cursor.Events < c.count && (x.cursor.Rows == 0 || c.nextHasRows)
}

// isDone reports whether the reader had come to the event that ends the transaction.
func (x *examination) isDone() bool {
	return x.progress != nil && x.isExact() && x.cursor.Events == x.events.count-1
}

// mayPrecedeCursor reports whether the transaction is a statement that stands alone, and that the cursor's file and offset may have passed.
func (x *examination) mayPrecedeCursor() bool {
	order := x.cursor.point().Compare(x.end)
	return x.progress != nil && x.events.count == 0 && (order == 0 || (order > 0 && x.cursor.File != x.end.File))
}

// straddlesCursor reports whether the cursor's offset is in the middle of one of the transaction's events.
func (x *examination) straddlesCursor() bool {
	return x.progress != nil && x.start.Compare(x.cursor.point()) < 0 && !x.events.hasEventAtCursor
}

func (x *examination) located() Located {
	return Located{Position: x.before, Next: x.progress, PreparedXA: x.preparedXA}
}

func (x *examination) countRows(tx *Tx) error {
	progress := &Progress{ID: tx.ID(), Rows: map[TableName]uint64{}}
	x.progress = progress
	prepared := x.stream.preparedXA
	if last := len(prepared) - 1; last >= 0 && x.events.count > 0 && prepared[last].id == x.stream.pending.xaID {
		progress.XA, tx.events = prepared[last].id, &prepared[last].events
		prepared = prepared[:last]
	}
	x.noteStart(prepared)
	if x.events.count == 0 {
		return nil
	}
	isExact := x.isExact()
	// Without exact counts, the cursor's rows are the fewest that can be done. A transaction from another server cannot be the cursor's.
	var certainRows int
	if tx.ServerID == x.cursor.ServerID {
		certainRows = x.cursor.Rows
	}
	progress.Entered = (isExact && (x.cursor.Events > 0 || len(tx.Statements) == 0)) || certainRows > 0
	if progress.Entered {
		progress.Statements = tx.Statements
	}
	if x.cursor.Events == 0 && x.cursor.Rows == 0 {
		return nil
	}

	var place eventPlace
	var event, rowsOfEvent, rowsOfTx int
	return tx.Each(func(change *Change) error {
		if change.ID.event != event {
			place.earlier++
			if change.Offset != place.offset {
				place = eventPlace{offset: change.Offset}
			}
			event, rowsOfEvent = change.ID.event, 0
		}
		rowsOfEvent++
		rowsOfTx++
		isDone := rowsOfTx <= certainRows
		if next := x.events.next; isExact {
			isEarlier := place.offset < next.offset || (place.offset == next.offset && place.earlier < next.earlier)
			isDone = isEarlier || (place == next && rowsOfEvent <= x.cursor.Rows)
		}
		if isDone {
			progress.Rows[change.Table.name]++
			progress.Last = change.Table.name
		} else if !isExact {
			progress.Doubtful++
		}
		return nil
	})
}
