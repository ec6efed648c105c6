package snapshot

import "heaviside/binlog"

// Cursor says how far a table has been read. The zero value is the start of the table.
//
// It is stored as JSON, which keeps only the progress of an index walk. A stored cursor that has no After means the start.
type Cursor struct {
	// Key names the primary key's columns.
	Key []string `json:"key,omitempty"`
	// After has the key of the last row that was read, as one SQL literal for each column.
	After []string `json:"after,omitempty"`
	// Descending says for each column whether it is walked in descending order. Nil means that all ascend.
	Descending []bool `json:"descending,omitempty"`
	// Types is a checksum of the key's types and collations, which decide its order. Zero means that they are not known.
	Types uint32 `json:"types,omitempty"`

	// scanPage is the number of the next page of a full scan, counted from 1. It is 0 in an index walk.
	scanPage int
	// finalPoint is set when every row has been read, and only an empty last chunk at this point remains. See [Chunk.markEnd].
	finalPoint *binlog.Point
}

// descends reports whether column i of the key is walked in descending order.
func (c Cursor) descends(i int) bool { return c.Descending != nil && c.Descending[i] }
