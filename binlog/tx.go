package binlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/binlog/row"
)

// Op is what happened to a row.
type Op byte

// These are the three things that can happen to a row.
const (
	Insert Op = iota + 1
	Update
	Delete
)

// Tx is a committed transaction. [Tx.Each] gives its rows. A statement that stands alone, such as DDL,
// is a Tx too. The stream reuses the value, so it is valid only during the call that receives it.
type Tx struct {
	// Statements are the transaction's DDL statements and the like. They come before its rows.
	Statements []Statement
	// File is the binlog file that holds the transaction's rows.
	File string
	// ServerID is the server_id of the server on which the transaction first ran.
	ServerID uint32
	// XID is the server's number for the transaction, if HasXID is set. XA and MyISAM transactions have none.
	XID    uint64
	HasXID bool
	// ThreadID is the connection that ran the transaction, if HasThreadID is set. MariaDB does not log it.
	ThreadID    uint32
	HasThreadID bool
	// Standalone is set for a statement that has no BEGIN and no commit, as most DDL has not.
	// It is also set for an XA PREPARE and an XA ROLLBACK, which commit nothing.
	Standalone bool
	// BeginOffset is where in File the BEGIN or XA START event starts, or else the first event. BeginTime is that event's
	// timestamp and EndTime the last event's, in Unix seconds.
	BeginOffset        uint64
	BeginTime, EndTime uint32
	// CommitMicros is when the transaction committed on its first server, in Unix microseconds.
	// It is 0 unless the transaction has one of MySQL's GTIDs, or is compressed, in which case it may be in whole seconds.
	CommitMicros int64

	stream *Stream
	events *eventBuffer
	// firstNewOffset is not 0 if the stream started inside this transaction. Earlier rows events are then skipped.
	firstNewOffset uint64

	// The rest is scratch space, which saves Each and GTID from allocating.
	event         event
	change        Change
	before, after row.Image
	mappedTables  []mappedTable
	gtidTexts     gtidTexts
}

// mappedTable is a table with the id that a TABLE_MAP event has given it.
type mappedTable struct {
	id    uint64
	table *Table
}

// Change is one changed row. It is valid only during the call that receives it, and so are its images.
type Change struct {
	Table *Table
	Op    Op
	// Before and After are the row's old and new values. Before is nil for an insert, and After for a delete.
	Before, After *row.Image
	// Time is the timestamp of the event that holds the row, in Unix seconds. Offset is where that event starts in [Tx.File].
	Time   uint32
	Offset uint64
	// RowInEvent counts that event's rows from 0.
	RowInEvent int
	// Query is the text of the statement that made the change. It is set only under [Options.Queries].
	Query []byte
	// QueryTables has every table that the statement could write to, captured or not, also through a view or a trigger.
	// It is set along with Query.
	QueryTables []TableName
	// NoForeignKeyChecks says that the session had foreign_key_checks=0, so that the change set off no cascade.
	NoForeignKeyChecks bool
	// ID tells this change from the others in its transaction.
	ID RowID
}

// RowID identifies a changed row within its transaction. Compare two with ==.
// A row has the same ID in every call of [Tx.Each], so one pass can find a row for the next.
type RowID struct {
	// event counts the transaction's rows events from 1.
	event int
	// bytesAfter is how many bytes follow the row in its event, so it is 0 for the event's last row.
	bytesAfter int
}

// LastOfEvent returns the ID of the last row in the same rows event. All rows
// of one event have the same table and operation.
func (id RowID) LastOfEvent() RowID { return RowID{event: id.event} }

// ErrSkipEvent can be returned, unwrapped, by the function that is given to [Tx.Each].
// Each then skips the remaining rows of the current rows event, and continues with the next event.
// If [Options.Complete] returns it, Each skips the whole event.
var ErrSkipEvent = errors.New("skip the rest of the rows event")

// fillTx returns s.tx, set up for the pending transaction. Its arguments are those of [Stream.commit].
func (s *Stream) fillTx(end *event, events *eventBuffer, file string) *Tx {
	pending := &s.pending
	tx := &s.tx
	tx.stream = s
	tx.events = events
	tx.File = file
	tx.Statements = pending.statements
	tx.ServerID = pending.serverID
	tx.ThreadID = pending.opening.threadID
	tx.HasThreadID = pending.opening.hasThreadID
	tx.Standalone = pending.commitsNothing || !pending.endsWithCommit && events == &pending.events
	tx.BeginOffset, tx.BeginTime, tx.EndTime = pending.opening.offset, pending.opening.time, end.time
	tx.CommitMicros = pending.commitMicros

	tx.XID = 0
	tx.HasXID = end.kind == replication.XID_EVENT
	if tx.HasXID {
		tx.XID = binary.LittleEndian.Uint64(end.body)
	}

	// A position from Server.Within can be inside a transaction. The rows of a prepared XA
	// transaction are never skipped, because they are emitted at its commit, wherever they were logged.
	tx.firstNewOffset = 0
	resumedByOffset := s.emitted != nil && s.emitted.gtids == nil
	if resumedByOffset && s.emitted.coordinates.File == file && events == &pending.events {
		tx.firstNewOffset = s.emitted.coordinates.Offset
	}
	return tx
}

// GTID returns the transaction's GTID, or "" if it has none.
func (tx *Tx) GTID() string { return tx.gtidTexts.of(tx.stream.pending.gtid) }

// ID returns the transaction's GTID, or else its file and offset. The ID tells
// the transaction from any other, and is the same when the transaction is read again.
func (tx *Tx) ID() string {
	if id := tx.GTID(); id != "" {
		return id
	}
	return fileOffset(tx.stream.file(), tx.stream.pending.offset)
}

// Each calls use with every changed row of a captured table, in order. It stops at the first error other
// than [ErrSkipEvent], and returns that error. Each may be called more than once for a transaction.
func (tx *Tx) Each(use func(*Change) error) error {
	tx.mappedTables = tx.mappedTables[:0]
	tx.change.Query = nil
	tx.change.ID = RowID{}
	e := &tx.event
	return tx.events.each(e, func() error {
		switch e.kind {
		case replication.TABLE_MAP_EVENT:
			id, table := tableID(e.body), tx.stream.tableOf(e.body)
			tx.mappedTables = slices.DeleteFunc(tx.mappedTables, func(mapped mappedTable) bool { return mapped.id == id })
			tx.mappedTables = append(tx.mappedTables, mappedTable{id, table})
			if tx.change.Query != nil && table != nil {
				tx.change.QueryTables = append(tx.change.QueryTables, table.name)
			}
		case replication.ROWS_QUERY_EVENT:
			// The first byte is the text's length, which is of no use because it stops at 255.
			tx.change.Query = slices.Clone(e.body[min(1, len(e.body)):])
			tx.change.QueryTables = tx.change.QueryTables[:0]
		case replication.MARIADB_ANNOTATE_ROWS_EVENT:
			tx.change.Query = slices.Clone(e.body)
			tx.change.QueryTables = tx.change.QueryTables[:0]
		default:
			if e.offset < tx.firstNewOffset {
				return nil
			}
			if err := tx.eachRow(e, use); err != ErrSkipEvent { //nolint:errorlint // it is never wrapped
				return err
			}
		}
		return nil
	})
}

// eachRow calls use with every row of one rows event. It returns [ErrSkipEvent] if it has left some out.
func (tx *Tx) eachRow(e *event, use func(*Change) error) error {
	var rows rowsEvent
	parseErr := rows.parse(e)
	if parseErr == nil && len(rows.images) == 0 {
		return nil // the server ends some statements with an empty event
	}
	// The table is needed even for an event that cannot be parsed, so that the error can name it.
	table, err := tx.tableOfRows(e)
	if err != nil {
		return err
	}
	if parseErr != nil {
		return tx.unreadableRow(e, table, parseErr)
	}
	if rows.columnCount != len(table.Columns) {
		return tx.unreadableRow(e, table, fmt.Errorf("the event has %d columns and its TABLE_MAP %d", rows.columnCount, len(table.Columns)))
	}

	change := &tx.change
	change.Table = table
	change.Op = rows.op
	change.NoForeignKeyChecks = rows.noForeignKeyChecks
	change.Time = e.time
	change.Offset = e.offset
	change.ID.event++
	change.RowInEvent = 0
	for unread := rows.images; len(unread) > 0; change.RowInEvent++ {
		unread, err = tx.decodeRow(&rows, unread)
		if err != nil {
			return tx.unreadableRow(e, table, err)
		}
		change.ID.bytesAfter = len(unread)
		if err := use(change); err != nil {
			return err
		}
	}
	return nil
}

// tableOfRows returns the table that a rows event belongs to, ready for decoding.
func (tx *Tx) tableOfRows(e *event) (*Table, error) {
	id := tableID(e.body)
	i := slices.IndexFunc(tx.mappedTables, func(mapped mappedTable) bool { return mapped.id == id })
	if i < 0 {
		return nil, tx.gapError(e, errors.New("a rows event has no TABLE_MAP before it"))
	}
	table := tx.mappedTables[i].table
	if table.decoder == nil {
		if err := tx.buildDecoder(table, e); err != nil {
			return nil, err
		}
	}
	return table, nil
}

// decodeRow decodes the first row in images into tx.change, and returns the bytes after that row.
func (tx *Tx) decodeRow(rows *rowsEvent, images []byte) (rest []byte, err error) {
	change := &tx.change
	decoder := change.Table.decoder
	change.Before = nil
	change.After = nil
	rest = images
	if rows.op != Insert {
		change.Before = &tx.before
		rest, err = decoder.Read(change.Before, rest, rows.beforeColumns)
		if err != nil {
			return nil, err
		}
	}
	if rows.op != Delete {
		change.After = &tx.after
		if rows.partialJSON {
			rest, err = decoder.ReadPartial(change.After, change.Before, rest, rows.afterColumns)
		} else {
			rest, err = decoder.Read(change.After, rest, rows.afterColumns)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(rest) == len(images) { // the caller would loop for ever
		return nil, errors.New("a row has no columns")
	}
	return rest, nil
}

func (tx *Tx) unreadableRow(e *event, table *Table, cause error) error {
	return tx.undecodable(e, table, fmt.Errorf("a row of %s cannot be read: %w", table.name, cause))
}

// undecodable takes a table's rows event that cannot be decoded. That is a gap, unless the table is only auxiliary.
func (tx *Tx) undecodable(e *event, table *Table, cause error) error {
	if !table.auxiliary {
		return tx.gapError(e, cause, table.name)
	}
	if missed := tx.stream.opts.MissedRows; missed != nil {
		missed(table.name, cause)
	}
	return ErrSkipEvent
}

// gapError returns the error for a rows event that cannot be decoded.
func (tx *Tx) gapError(e *event, cause error, tables ...TableName) error {
	return &Error{Kind: Gap, At: fileOffset(tx.File, e.offset), Cause: cause, Tables: tables}
}
