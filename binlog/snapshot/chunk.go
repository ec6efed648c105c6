package snapshot

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
)

// Chunk is a run of a table's rows.
type Chunk struct {
	Table *row.Table
	// At is the point in the binlog at which to send the chunk. The rows have every change before it.
	At binlog.Point
	// Next is where the next chunk starts, unless this is the Last.
	Next Cursor
	Last bool

	shape *shape
	count int
	// data holds the cells end to end. ends has each one's end, complemented for NULL.
	data []byte
	ends []int
}

func (c *Chunk) reset(s *shape) {
	*c = Chunk{Table: s.table, shape: s, data: c.data[:0], ends: c.ends[:0]}
}

func (c *Chunk) add(cells [][]byte) {
	c.count++
	for _, cell := range cells {
		c.data = append(c.data, cell...)
		if cell == nil {
			c.ends = append(c.ends, ^len(c.data))
		} else {
			c.ends = append(c.ends, len(c.data))
		}
	}
}

func (c *Chunk) row(n int, cells [][]byte) [][]byte {
	first, start := n*len(cells), 0
	if n > 0 {
		start = max(c.ends[first-1], ^c.ends[first-1])
	}
	for i, end := range c.ends[first : first+len(cells)] {
		switch {
		case end < 0:
			cells[i] = nil
		case end == start:
			cells[i] = []byte{}
		default:
			cells[i], start = c.data[start:end], end
		}
	}
	return cells
}

func (c *Chunk) full() bool { return len(c.data)+len(c.ends) >= maxChunkBytes }

// end marks the chunk as the one that has the table's last rows. If those may be as new as
// a later point, an empty chunk follows there, so that the snapshot ends on a state that the table had.
func (c *Chunk) end(newest binlog.Point) {
	if newest.Compare(c.At) > 0 {
		c.Next.endsAt = &newest
	} else {
		c.Last = true
	}
}

// Each calls use with every row, which is valid during the call.
func (c *Chunk) Each(use func(*row.Image) error) error {
	var image row.Image
	cells := make([][]byte, len(c.Table.Columns))
	for n := range c.count {
		c.shape.decoder.Read(&image, c.row(n, cells))
		if err := use(&image); err != nil {
			return err
		}
	}
	return nil
}
