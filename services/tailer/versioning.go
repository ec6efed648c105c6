package tailer

import (
	"cmp"
	"math"
	"slices"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// endsOfTime are the period ends that MariaDB gives a current row: the largest TIMESTAMP before version 11.5, and since.
// A table that is versioned by transaction id has the largest id instead.
var endsOfTime = []row.DateTime{
	{Year: 2038, Month: 1, Day: 19, Hour: 3, Minute: 14, Second: 7, Microsecond: 999999},
	{Year: 2106, Month: 2, Day: 7, Hour: 6, Minute: 28, Second: 15, Microsecond: 999999},
}

// versioning reads the changes of a MariaDB system-versioned table. The server keeps history rows
// in the table itself, so it logs an update as an update and an insert, and a delete as an update.
type versioning struct {
	// rowEnd is the column that holds the end of a row's period.
	rowEnd int
	// byTransactionID is set if that column holds a transaction id, and not a time.
	byTransactionID bool
}

// versioningOf returns nil for a table that is not system-versioned.
func versioningOf(t *row.Table) *versioning {
	rowEnd := slices.IndexFunc(t.Columns, func(c row.Column) bool { return c.RowEnd })
	if rowEnd < 0 {
		return nil
	}
	return &versioning{rowEnd: rowEnd, byTransactionID: t.Columns[rowEnd].Kind() == row.KindUint}
}

// translate makes the change say what happened to the table's current rows.
// It reports false for a change that touches only history.
func (v *versioning) translate(change *format.Change) bool {
	if change.Op != format.Update {
		return v.isCurrent(cmp.Or(change.After, change.Before))
	}
	wasCurrent := v.isCurrent(change.Before)
	isCurrent := wasCurrent // a partial image leaves out what did not change
	if change.After.Has(v.rowEnd) {
		isCurrent = v.isCurrent(change.After)
	}
	return narrowUpdate(change, wasCurrent, isCurrent)
}

// isCurrent reports whether an image is of a current row, and not of a history row.
func (v *versioning) isCurrent(image *row.Image) bool {
	if !image.Has(v.rowEnd) {
		return true // the server logs the period's end for every history row
	}
	// A period end that cannot be read counts as current, so that the row is never dropped in silence.
	if v.byTransactionID {
		id, err := image.Uint(v.rowEnd)
		return err != nil || id == math.MaxUint64
	}
	end, err := image.DateTime(v.rowEnd)
	return err != nil || slices.Contains(endsOfTime, end)
}
