package binlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"heaviside/binlog/row"
)

// The body of a TABLE_MAP or rows event starts with these two fields.
const (
	tableIDSize = 6
	flagsSize   = 2
)

// Table is a table's definition at the time of a change: its name, columns and primary key.
//
// The stream gives the same pointer for every row with that definition, until the next statement that is not a write
// to rows. So a caller can keep whatever it derives from a definition in a map that is keyed by the pointer,
// and clear that map when a transaction has [Tx.Statements].
type Table struct {
	*row.Table

	name TableName
	// captured is set if the table's rows are wanted, and auxiliary if only [Options.Auxiliary] wants them.
	captured, auxiliary bool
	// tableMap is the body of the TABLE_MAP event, without the table id and the flags.
	tableMap []byte
	// decoder, like the embedded table, is nil until the first row is decoded.
	decoder *row.Decoder
}

// tableID reads the id at the start of a TABLE_MAP or rows event's body.
func tableID(body []byte) uint64 {
	return uint64(binary.LittleEndian.Uint32(body)) | uint64(binary.LittleEndian.Uint16(body[4:]))<<32
}

// tableOf returns the table that a TABLE_MAP event's body describes, or nil if the body is malformed.
// It reads only the name, so that the columns of a table that is not captured cannot stop the stream.
func (s *Stream) tableOf(body []byte) *Table {
	tableMap := body[min(tableIDSize+flagsSize, len(body)):]
	if table := s.tables[string(tableMap)]; table != nil {
		return table
	}
	database, rest, ok := readMappedName(tableMap)
	if !ok {
		return nil
	}
	name, _, ok := readMappedName(rest)
	if !ok {
		return nil
	}
	captured := s.opts.Captured(database, name)
	auxiliary := !captured && s.opts.Auxiliary != nil && s.opts.Auxiliary(database, name)
	table := &Table{name: TableName{database, name}, captured: captured || auxiliary, auxiliary: auxiliary, tableMap: bytes.Clone(tableMap)}
	s.tables[string(tableMap)] = table
	return table
}

// readMappedName reads a name in a TABLE_MAP event, which is a length, the name and a zero byte.
func readMappedName(data []byte) (name string, rest []byte, ok bool) {
	size, rest, ok := readLengthEncodedInt(data)
	if !ok || size >= uint64(len(rest)) {
		return "", nil, false
	}
	return string(rest[:size]), rest[size+1:], true
}

// buildDecoder works out how to decode a table's rows. It is put off until the first rows event,
// because by then the caller has seen every statement that [Options.Complete] has to take into account.
func (tx *Tx) buildDecoder(table *Table, e *event) error {
	stream := tx.stream
	definition, err := row.ParseTableMap(table.tableMap, stream.server.MariaDB)
	if err != nil {
		return tx.undecodable(e, table, fmt.Errorf("the TABLE_MAP of %s cannot be read: %w", table.name, err))
	}
	table.Table = definition
	if complete := stream.opts.Complete; complete != nil {
		at := stream.read.point()
		if count := len(tx.Statements); count > 0 {
			at = tx.Statements[count-1].End
		}
		err := complete(stream.Context(), definition, at)
		if errors.Is(err, ErrSkipEvent) {
			return ErrSkipEvent
		}
		if err != nil {
			return fmt.Errorf("at %s: %w", fileOffset(tx.File, e.offset), err)
		}
	} else if !definition.Named {
		cause := fmt.Errorf("rows of %s were logged without column names, which need binlog_row_metadata=FULL", table.name)
		return tx.undecodable(e, table, cause)
	}
	table.decoder, err = row.NewDecoder(definition)
	if err != nil {
		return tx.undecodable(e, table, fmt.Errorf("rows of %s cannot be read: %w", table.name, err))
	}
	table.decoder.OmitUnpatchable = table.auxiliary
	return nil
}
