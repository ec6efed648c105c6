package snapshot

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
)

// Chunk is a batch of a table's rows.
type Chunk struct {
	Table *row.Table
	// At is the point in the binlog at which to send the chunk. The rows include every change before that point.
	At binlog.Point
	// Next is the cursor from which to read the next chunk, unless this one is the Last.
	Next Cursor
	Last bool

	decoder  *row.SelectDecoder
	rowCount int
	// data holds all the cells end to end, so that a row needs no allocation of its own.
	data []byte
	// cellEnds has the offset in data at which each cell ends. For NULL it has the offset's bitwise complement, which is negative.
	cellEnds []int
}

// Each calls use with every row. The image is valid only during that call.
func (c *Chunk) Each(use func(*row.Image) error) error {
	var image row.Image
	cells := make([][]byte, len(c.Table.Columns))
	for i := range c.rowCount {
		c.readRow(i, cells)
		c.decoder.Read(&image, cells)
		if err := use(&image); err != nil {
			return err
		}
	}
	return nil
}

// reset empties the chunk for rows of the given shape, and keeps its buffers.
func (c *Chunk) reset(shape *shape) {
	*c = Chunk{Table: shape.table, decoder: shape.decoder, data: c.data[:0], cellEnds: c.cellEnds[:0]}
}

// addRow copies a row, in which nil stands for NULL, into the chunk.
func (c *Chunk) addRow(cells [][]byte) {
	c.rowCount++
	for _, cell := range cells {
		c.data = append(c.data, cell...)
		if cell == nil {
			c.cellEnds = append(c.cellEnds, ^len(c.data))
		} else {
			c.cellEnds = append(c.cellEnds, len(c.data))
		}
	}
}

// readRow points cells, which has an element for each column, at the row with the given index.
func (c *Chunk) readRow(index int, cells [][]byte) {
	firstCell := index * len(cells)
	start := 0
	if index > 0 {
		previousEnd := c.cellEnds[firstCell-1]
		start = max(previousEnd, ^previousEnd) // this undoes the complement of a NULL
	}
	for i, end := range c.cellEnds[firstCell : firstCell+len(cells)] {
		switch {
		case end < 0:
			cells[i] = nil
		case end == start:
			cells[i] = []byte{} // a slice of data could be nil, which would mean NULL
		default:
			cells[i] = c.data[start:end]
			start = end
		}
	}
}

// lastRow returns the cells of the last row. The chunk must not be empty.
func (c *Chunk) lastRow() [][]byte {
	cells := make([][]byte, len(c.Table.Columns))
	c.readRow(c.rowCount-1, cells)
	return cells
}

// isFull counts an extra byte for each cell, so that NULLs and empty values also fill a chunk.
func (c *Chunk) isFull() bool { return len(c.data)+len(c.cellEnds) >= maxChunkBytes }

// markEnd records that the chunk has the table's last rows, and that those include no change after the point newest.
//
// If newest is later than the chunk's own point, the rows may be ahead of the stream. An empty last chunk then follows
// at newest, so that the snapshot ends on a state that the table really had.
func (c *Chunk) markEnd(newest binlog.Point) {
	if newest.Compare(c.At) > 0 {
		c.Next.finalPoint = &newest
	} else {
		c.Last = true
	}
}
