package direct

import (
	"context"
	"errors"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// defaults has the default values of a table's columns. Under binlog_row_image=MINIMAL or NOBLOB,
// the binlog has only those columns of a new row that its INSERT named.
type defaults struct {
	// values has an entry for each set of columns that inserts have left out. Its key has a byte for each column, 1 if it was left out.
	values map[string]*row.Overlay
	// readAt is where the binlog ended when the latest values were read. They do not hold for rows before any DDL up to there.
	readAt binlog.Point
	// key is scratch space.
	key []byte
}

// fillDefaults gives an inserted row the columns that its image lacks.
func (s *session) fillDefaults(t *table, shape *row.Table, inserted *row.Image) error {
	d := &t.defaults
	d.key = d.key[:0]
	for i := range shape.Columns {
		var leftOut byte
		if !inserted.Has(i) && !shape.Columns[i].Hidden {
			leftOut = 1
		}
		d.key = append(d.key, leftOut)
	}
	values := d.values[string(d.key)]
	if values == nil {
		var columns []string
		for i, leftOut := range d.key {
			if leftOut == 1 {
				columns = append(columns, shape.Columns[i].Name)
			}
		}
		var err error
		values, err = s.readDefaults(s.stream.Context(), t, columns)
		if err != nil {
			return err
		}
		if d.values == nil {
			d.values = map[string]*row.Overlay{}
		}
		d.values[string(d.key)] = values
	}
	values.ApplyTo(inserted)
	return nil
}

// readDefaults asks the server for today's defaults, and puts off publishing until the stream has shown that they held all along.
func (s *session) readDefaults(ctx context.Context, t *table, columns []string) (*row.Overlay, error) {
	chunk, err := s.readerOf(t).Defaults(ctx, columns)
	if err != nil {
		return nil, fmt.Errorf("the defaults of the others cannot be read: %w", err)
	}
	defer chunk.Release()
	if chunk.Len() == 0 {
		return nil, errors.New("the server shows no defaults while the table is empty")
	}
	t.defaults.readAt = chunk.Newest
	s.holdUntil(chunk.Newest)
	values := new(row.Overlay)
	return values, chunk.Each(func(image *row.Image) error {
		values.Add(image)
		return nil
	})
}
