package row

import (
	"errors"
	"fmt"
	"math/bits"
)

// Decoder reads the binlog's row images of one table shape. It is safe for concurrent use.
type Decoder struct {
	// OmitUnpatchable makes [Decoder.ReadPartial] leave out a JSON column whose diffs cannot be applied, instead of failing.
	// Set it before the first use.
	OmitUnpatchable bool

	table *Table
	plans []plan
	// jsonColumns has the indexes of MySQL's JSON columns, which a partial update may patch.
	jsonColumns []int
}

// NewDecoder plans how to read the rows of a table, which must be Named and must not change afterwards.
func NewDecoder(table *Table) (*Decoder, error) {
	if !table.Named {
		return nil, fmt.Errorf("the columns of table %q are not known; set binlog_row_metadata=FULL", table.fullName())
	}
	decoder := &Decoder{table: table, plans: make([]plan, len(table.Columns))}
	for i := range table.Columns {
		columnPlan, err := binlogPlan(&table.Columns[i])
		if err != nil {
			return nil, table.columnError(i, err)
		}
		decoder.plans[i] = columnPlan
		if table.Columns[i].Type == typeJSON {
			decoder.jsonColumns = append(decoder.jsonColumns, i)
		}
	}
	return decoder, nil
}

// Read splits the row image at the front of data into img, and returns the data that follows the image.
// present is the rows event's bitmap of logged columns. An image with no column present takes no bytes.
//
// Read finds only where each cell begins and ends. A malformed value is reported when its cell is decoded.
func (d *Decoder) Read(img *Image, data, present []byte) (rest []byte, err error) {
	img.reset(d.table, d.plans)
	if len(present) < bitmapSize(len(d.plans)) {
		return nil, d.failImage(img, errors.New("the event has fewer columns than the table"))
	}
	// The image starts with a bitmap of NULLs, which has a bit for each logged column.
	offset := bitmapSize(countBits(present, len(d.plans)))
	if offset > len(data) {
		return nil, d.failImage(img, errTruncated)
	}
	nulls := data[:offset]
	logged := 0
	// These locals save the loop from loading the slices again, and checking their bounds, for each cell.
	plans := d.plans
	cells := img.cells[:len(plans)]
	for i := range plans {
		if !isBitSet(present, i) {
			cells[i] = cell{state: cellAbsent}
			continue
		}
		logged++
		if isBitSet(nulls, logged-1) {
			cells[i] = cell{state: cellNull}
			continue
		}
		plan := &plans[i]
		size := uint64(plan.size)
		if plan.lengthSize > 0 {
			if plan.lengthSize > len(data)-offset {
				return nil, d.failImage(img, errTruncated)
			}
			size = littleEndian(data[offset : offset+plan.lengthSize])
			offset += plan.lengthSize
		}
		if size > uint64(len(data)-offset) {
			return nil, d.failImage(img, errTruncated)
		}
		cells[i] = cell{data: data[offset : offset+int(size)], state: cellRaw}
		offset += int(size)
	}
	return data[offset:], nil
}

// failImage adds the table's name to err. It also empties img, which would otherwise mix the cells of two rows.
func (d *Decoder) failImage(img *Image, err error) error {
	clear(img.cells)
	return fmt.Errorf("row image of table %q: %w", d.table.fullName(), err)
}

// countBits counts the bits that are set among the first n.
func countBits(bitmap []byte, n int) (count int) {
	for _, b := range bitmap[:n/8] {
		count += bits.OnesCount8(b)
	}
	if n%8 != 0 {
		count += bits.OnesCount8(bitmap[n/8] << (8 - n%8))
	}
	return count
}

// optionPartialJSON is the only option that binlog_row_value_options has.
const optionPartialJSON = 1

var errNoDocument = errors.New("a partial JSON update needs the old document, which the before image lacks; " +
	"set binlog_row_image=FULL or binlog_row_value_options=''")

// ReadPartial is Read for the after image of a PARTIAL_UPDATE_ROWS event. It applies the logged changes
// to the documents in before, so that img is what a full image would have been.
func (d *Decoder) ReadPartial(img, before *Image, data, present []byte) (rest []byte, err error) {
	in := byteReader{data: data}
	options := in.lengthEncodedInt()
	if options > optionPartialJSON {
		return nil, d.failImage(img, fmt.Errorf("value options %#x are not supported; set binlog_row_value_options=''", options))
	}
	// This bitmap marks the cells that hold diffs. It has a bit for each JSON column of the table, logged or not.
	var hasDiffs []byte
	if options == optionPartialJSON {
		hasDiffs = in.take(uint64(bitmapSize(len(d.jsonColumns))))
	}
	if in.truncated {
		return nil, d.failImage(img, errTruncated)
	}
	rest, err = d.Read(img, in.data, present)
	if err != nil || len(hasDiffs) == 0 {
		return rest, err
	}
	img.patched = img.patched[:0]
	for bit, i := range d.jsonColumns {
		if !isBitSet(hasDiffs, bit) || img.cells[i].state != cellRaw {
			continue
		}
		switch err := img.applyDiffs(before, i); {
		case err != nil && d.OmitUnpatchable:
			img.cells[i] = cell{state: cellAbsent}
		case err != nil:
			clear(img.cells)
			return nil, d.table.columnError(i, err)
		}
	}
	return rest, nil
}

// applyDiffs replaces the diffs in cell i by the result of applying them to the document in before.
func (img *Image) applyDiffs(before *Image, i int) error {
	if !before.Has(i) || before.cells[i].state != cellRaw {
		return errNoDocument
	}
	diffs := img.cells[i].data
	if len(diffs) == 0 {
		img.cells[i] = before.cells[i]
		return nil
	}
	patched, err := appendPatchedJSON(img.patched, before.cells[i].data, diffs)
	if err != nil {
		return fmt.Errorf("partial JSON update: %w", err)
	}
	img.cells[i] = cell{data: patched[len(img.patched):], state: cellJSON}
	img.patched = patched
	return nil
}
