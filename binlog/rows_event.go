package binlog

import (
	"encoding/binary"
	"errors"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// rowsFormat says how one type of rows event is laid out.
type rowsFormat struct {
	op Op
	// hasExtraData marks version 2 of the event, which has a field of variable length after its flags.
	hasExtraData bool
	// compressed marks MariaDB's events whose row images are compressed.
	compressed bool
	// partialJSON marks an update that may log a JSON column as a diff from its old value.
	partialJSON bool
}

// rowsFormatOf returns the layout of a type of rows event, or the zero value for any other type of event.
// Within each family, the types for insert, update and delete have consecutive numbers, as the values of Op do.
func rowsFormatOf(kind replication.EventType) rowsFormat {
	switch kind {
	case replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2:
		return rowsFormat{op: Insert + Op(kind-replication.WRITE_ROWS_EVENTv2), hasExtraData: true}
	case replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv1:
		return rowsFormat{op: Insert + Op(kind-replication.WRITE_ROWS_EVENTv1)}
	case replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1, replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1,
		replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1:
		return rowsFormat{op: Insert + Op(kind-replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1), compressed: true}
	case replication.PARTIAL_UPDATE_ROWS_EVENT:
		return rowsFormat{op: Update, hasExtraData: true, partialJSON: true}
	default:
		return rowsFormat{}
	}
}

func isRowsEvent(kind replication.EventType) bool { return rowsFormatOf(kind).op != 0 }

// rowsEvent is a rows event, split into its parts.
type rowsEvent struct {
	rowsFormat
	// noForeignKeyChecks marks the rows of a session that has foreign_key_checks=0.
	noForeignKeyChecks bool
	columnCount        int
	// beforeColumns and afterColumns are bitmaps of the columns that each before image and after image holds.
	// Only an update has two. In the other events, both fields are the same bitmap.
	beforeColumns, afterColumns []byte
	// images holds the rows' images, one after another.
	images []byte
}

// noForeignKeyChecksFlag is in the first byte of a rows event's flags.
const noForeignKeyChecksFlag = 2

var errShortEvent = errors.New("the rows event is cut short")

// parse fills r from e.
func (r *rowsEvent) parse(e *event) error {
	const extraLengthSize = 2
	r.rowsFormat = rowsFormatOf(e.kind)
	body := e.body
	headerSize := tableIDSize + flagsSize
	if r.hasExtraData && len(body) >= headerSize+extraLengthSize {
		headerSize += int(binary.LittleEndian.Uint16(body[headerSize:])) // this length includes its own two bytes
	}
	columnCount, rest, ok := readLengthEncodedInt(body[min(headerSize, len(body)):])
	bitmapSize := (columnCount + 7) / 8
	bitmapsEnd := bitmapSize
	if r.op == Update {
		bitmapsEnd += bitmapSize
	}
	if !ok || bitmapsEnd > uint64(len(rest)) {
		return errShortEvent
	}
	r.noForeignKeyChecks = body[tableIDSize]&noForeignKeyChecksFlag != 0
	r.columnCount = int(columnCount)
	r.beforeColumns = rest[:bitmapSize]
	r.afterColumns = rest[bitmapsEnd-bitmapSize : bitmapsEnd]
	r.images = rest[bitmapsEnd:]
	if !r.compressed {
		return nil
	}
	images, err := gomysql.DecompressMariadbData(r.images)
	r.images = images
	return err
}
