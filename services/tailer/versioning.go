package tailer

import (
	"slices"

	"heaviside/binlog/format/maxwell"
	"heaviside/binlog/row"
)

// endOfTime lists, as JSON, the period ends that MariaDB gives a current row: the largest
// TIMESTAMP before and since version 11.5, and the largest transaction id.
var endOfTime = []string{`"2038-01-19 03:14:07.999999"`, `"2106-02-07 06:28:15.999999"`, "18446744073709551615"}

// versioning reads the changes of a MariaDB system-versioned table. The server keeps history rows
// in the table itself, so it logs an update as an update and an insert, and a delete as an update.
type versioning struct {
	// rowEnd is the column that holds the end of a row's period.
	rowEnd  int
	scratch []byte
}

// versioningOf returns nil for a table that is not system-versioned.
func versioningOf(t *row.Table) *versioning {
	rowEnd := slices.IndexFunc(t.Columns, func(c row.Column) bool { return c.RowEnd })
	if rowEnd < 0 {
		return nil
	}
	return &versioning{rowEnd: rowEnd}
}

// translate makes ev say what happened to the table's current rows.
// It reports false for a change that touches only history.
func (v *versioning) translate(ev *maxwell.Event) bool {
	if ev.Type != maxwell.Update {
		return v.isCurrent(ev.Data)
	}
	wasCurrent := v.isCurrent(ev.Old)
	isCurrent := wasCurrent // a partial image leaves out what did not change
	if ev.Data.Has(v.rowEnd) {
		isCurrent = v.isCurrent(ev.Data)
	}
	switch {
	case wasCurrent && !isCurrent:
		ev.Type, ev.Data, ev.Old = maxwell.Delete, ev.Old, nil
	case isCurrent && !wasCurrent:
		ev.Type, ev.Old = maxwell.Insert, nil
	}
	return wasCurrent || isCurrent
}

// isCurrent is true for an image that lacks the period's end: the server logs that column for every history row.
func (v *versioning) isCurrent(image *row.Image) bool {
	if !image.Has(v.rowEnd) {
		return true
	}
	var err error
	v.scratch, err = image.AppendJSON(v.scratch[:0], v.rowEnd)
	return err != nil || slices.Contains(endOfTime, string(v.scratch)) // the encoder reports a value that cannot be written
}
