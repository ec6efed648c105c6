package binlog

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"heaviside/binlog/row"
)

// TABLE_MAP and rows events open with these two fields.
const (
	tableIDSize = 6
	flagsSize   = 2
)

// Table is one shape of a table. The stream gives the same value for every row
// of that shape, until the next statement that is not a row write. So a caller can keep
// what it works out for a shape in a map keyed by the pointer, and clear that map
// when a transaction has [Tx.Statements].
type Table struct {
	*row.Table

	name     TableName
	captured bool
	tableMap []byte
	decoder  *row.Decoder
}

func tableID(body []byte) uint64 {
	return uint64(binary.LittleEndian.Uint32(body)) | uint64(binary.LittleEndian.Uint16(body[4:]))<<32
}

// shape returns the table that a TABLE_MAP describes, or nil if it is malformed.
// Only the name is read here, so the columns of a table that is not captured cannot stop the stream.
func (s *Stream) shape(body []byte) *Table {
	tableMap := body[min(tableIDSize+flagsSize, len(body)):]
	if table := s.shapes[string(tableMap)]; table != nil {
		return table
	}
	var names [2]string
	rest := tableMap
	for i := range names { // each is a length, the name and a zero byte
		size, name, ok := packedInt(rest)
		if !ok || size >= uint64(len(name)) {
			return nil
		}
		names[i], rest = string(name[:size]), name[size+1:]
	}
	table := &Table{name: TableName{names[0], names[1]}, captured: s.opts.Captured(names[0], names[1]), tableMap: bytes.Clone(tableMap)}
	s.shapes[string(tableMap)] = table
	return table
}

// plan works out how to read a table's rows. It waits for the first row, when
// the caller has seen every statement before it.
func (tx *Tx) plan(table *Table, e *event) (err error) {
	s := tx.stream
	if table.Table, err = row.ParseTableMap(table.tableMap, s.server.MariaDB); err != nil {
		return tx.stop(e, fmt.Errorf("the TABLE_MAP of %s cannot be read: %w", table.name, err), table.name)
	}
	if s.opts.Complete != nil {
		at := s.read.point()
		if n := len(tx.Statements); n > 0 {
			at = tx.Statements[n-1].End
		}
		if err := s.opts.Complete(s.dump.ctx, table.Table, at); err != nil {
			return fmt.Errorf("at %s:%d: %w", tx.File, e.offset, err)
		}
	} else if !table.Named {
		return tx.stop(e, fmt.Errorf("rows of %s were logged without column names, which need binlog_row_metadata=FULL", table.name), table.name)
	}
	if table.decoder, err = row.NewDecoder(table.Table); err != nil {
		return tx.stop(e, fmt.Errorf("rows of %s cannot be read: %w", table.name, err), table.name)
	}
	return nil
}
