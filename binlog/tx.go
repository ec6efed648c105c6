package binlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/binlog/row"
)

// Op is what happened to a row.
type Op byte

// The three things that can happen to a row.
const (
	Insert Op = iota + 1
	Update
	Delete
)

// Tx is a committed transaction. It is valid during the call that receives it.
type Tx struct {
	// Statements are its DDL and the like. They come before its rows.
	Statements []Statement
	// File holds its rows.
	File     string
	ServerID uint32
	// XID is the server's number for it. XA and MyISAM transactions have none.
	XID    uint64
	HasXID bool
	// ThreadID is the connection that ran it. MariaDB does not log that.
	ThreadID    uint32
	HasThreadID bool

	stream *Stream
	events *buffer
	// from is the offset of the first event that an earlier reader has not dealt with.
	from uint64

	// The rest is scratch space for Each.
	event         event
	change        Change
	before, after row.Image
	mapped        []mapping
}

type mapping struct {
	id    uint64
	table *Table
}

// Change is one changed row. It is valid during the call that receives it.
type Change struct {
	Table *Table
	Op    Op
	// Before is nil for an insert, and After for a delete.
	Before, After *row.Image
	// Time, in Unix seconds, and Offset are those of the event that holds the row.
	Time   uint32
	Offset uint64
	// Query is the statement that made the change, under [Options.Queries].
	Query []byte
	// ID tells the change from the transaction's others.
	ID RowID
}

// RowID is a row's place in its transaction.
type RowID struct {
	// event counts the rows events from 1, and rest the bytes that follow the row in its own.
	event, rest int
}

// LastOfEvent returns the spot of the last row in the same rows event. The rows
// of one event have the same table and operation.
func (s RowID) LastOfEvent() RowID { return RowID{event: s.event} }

// ErrSkipEvent, from the function given to [Tx.Each], passes over the rest of a rows event.
var ErrSkipEvent = errors.New("skip the rest of the rows event")

func (s *Stream) newTx(end *event, events *buffer, file string) *Tx {
	tx, g := &s.tx, &s.group
	tx.stream, tx.events, tx.File, tx.Statements = s, events, file, g.statements
	tx.ServerID, tx.ThreadID, tx.HasThreadID = g.serverID, g.threadID, g.threaded
	tx.XID, tx.HasXID, tx.from = 0, end.kind == replication.XID_EVENT, 0
	if tx.HasXID {
		tx.XID = binary.LittleEndian.Uint64(end.body)
	}
	if s.emitted != nil && s.emitted.set == nil && s.emitted.place.File == file && events == &g.events {
		tx.from = s.emitted.place.Offset
	}
	return tx
}

// GTID returns the transaction's GTID, or "" if it has none.
func (tx *Tx) GTID() string { return tx.stream.group.gtid.String() }

// ID tells the transaction from any other, also when it is read again.
func (tx *Tx) ID() string {
	if id := tx.GTID(); id != "" {
		return id
	}
	return fmt.Sprintf("%s:%d", tx.stream.read.place.File, tx.stream.group.offset)
}

// Each calls use with every changed row of a captured table, in order. It may be called again.
func (tx *Tx) Each(use func(*Change) error) error {
	tx.mapped, tx.change.Query, tx.change.ID = tx.mapped[:0], nil, RowID{}
	e := &tx.event
	return tx.events.each(e, func() error {
		switch e.kind {
		case replication.TABLE_MAP_EVENT:
			id := tableID(e.body)
			tx.mapped = append(slices.DeleteFunc(tx.mapped, func(m mapping) bool { return m.id == id }), mapping{id, tx.stream.shape(e.body)})
		case replication.ROWS_QUERY_EVENT:
			tx.change.Query = slices.Clone(e.body[min(1, len(e.body)):]) // the first byte is a length, cut to 255
		case replication.MARIADB_ANNOTATE_ROWS_EVENT:
			tx.change.Query = slices.Clone(e.body)
		default:
			if e.offset >= tx.from {
				return tx.eachRow(e, use)
			}
		}
		return nil
	})
}

// layout says how a kind of rows event is laid out.
type layout struct {
	op                         Op
	extra, compressed, partial bool
}

func layoutOf(kind replication.EventType) layout {
	switch kind {
	case replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2:
		return layout{op: Insert + Op(kind-replication.WRITE_ROWS_EVENTv2), extra: true}
	case replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv1:
		return layout{op: Insert + Op(kind-replication.WRITE_ROWS_EVENTv1)}
	case replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1, replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1,
		replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1:
		return layout{op: Insert + Op(kind-replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1), compressed: true}
	case replication.PARTIAL_UPDATE_ROWS_EVENT:
		return layout{op: Update, extra: true, partial: true}
	default:
		return layout{}
	}
}

var errShortEvent = errors.New("the rows event is cut short")

// split returns a rows event's column bitmaps and its row images.
func (l layout) split(body []byte) (columns int, first, second, images []byte, err error) {
	skip := tableIDSize + flagsSize
	if l.extra && len(body) >= skip+2 {
		skip += int(binary.LittleEndian.Uint16(body[skip:])) // this length counts itself
	}
	count, rest, ok := packedInt(body[min(skip, len(body)):])
	size, bitmaps := (count+7)/8, uint64(1)
	if l.op == Update {
		bitmaps = 2
	}
	if !ok || size*bitmaps > uint64(len(rest)) {
		return 0, nil, nil, nil, errShortEvent
	}
	first, second, images = rest[:size], rest[size*(bitmaps-1):size*bitmaps], rest[size*bitmaps:]
	if l.compressed {
		images, err = gomysql.DecompressMariadbData(images)
	}
	return int(count), first, second, images, err
}

func (tx *Tx) eachRow(e *event, use func(*Change) error) error {
	l := layoutOf(e.kind)
	columns, first, second, data, err := l.split(e.body)
	if err == nil && len(data) == 0 {
		return nil // the server ends some statements with an empty event
	}
	id := tableID(e.body)
	i := slices.IndexFunc(tx.mapped, func(m mapping) bool { return m.id == id })
	if i < 0 {
		return tx.stop(e, errors.New("a rows event has no TABLE_MAP before it"))
	}
	table := tx.mapped[i].table
	if table.decoder == nil {
		if err := tx.plan(table, e); err != nil {
			return err
		}
	}
	if err == nil && columns != len(table.Columns) {
		err = fmt.Errorf("the event has %d columns and its TABLE_MAP %d", columns, len(table.Columns))
	}
	c := &tx.change
	c.Table, c.Op, c.Time, c.Offset = table, l.op, e.time, e.offset
	c.ID.event++
	for err == nil && len(data) > 0 {
		if data, err = tx.readRow(l, data, first, second); err != nil {
			break
		}
		c.ID.rest = len(data)
		if err := use(c); err == ErrSkipEvent { //nolint:errorlint // it is never wrapped
			return nil
		} else if err != nil {
			return err
		}
	}
	if err != nil {
		return tx.stop(e, fmt.Errorf("a row of %s cannot be read: %w", table.name, err), table.name)
	}
	return nil
}

func (tx *Tx) readRow(l layout, data, first, second []byte) (rest []byte, err error) {
	c, decoder := &tx.change, tx.change.Table.decoder
	c.Before, c.After, rest = nil, nil, data
	if l.op != Insert {
		c.Before = &tx.before
		if rest, err = decoder.Read(c.Before, rest, first); err != nil {
			return nil, err
		}
	}
	if l.partial {
		c.After = &tx.after
		rest, err = decoder.ReadPartial(c.After, c.Before, rest, second)
	} else if l.op != Delete {
		c.After = &tx.after
		rest, err = decoder.Read(c.After, rest, second)
	}
	if err == nil && len(rest) == len(data) {
		err = errors.New("a row has no columns")
	}
	return rest, err
}

func (tx *Tx) stop(e *event, cause error, tables ...TableName) error {
	return &Error{Kind: Gap, Cause: cause, At: fmt.Sprintf("%s:%d", tx.File, e.offset), Tables: tables}
}
