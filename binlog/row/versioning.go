package row

import (
	"math"
	"slices"
)

// endsOfTime are the period ends that MariaDB gives a current row: the largest TIMESTAMP before version 11.5, and since.
// A table that is versioned by transaction id has the largest id instead.
var endsOfTime = []DateTime{
	{Year: 2038, Month: 1, Day: 19, Hour: 3, Minute: 14, Second: 7, Microsecond: 999999},
	{Year: 2106, Month: 2, Day: 7, Hour: 6, Minute: 28, Second: 15, Microsecond: 999999},
}

// Versioning reads the changes of a MariaDB system-versioned table. The server keeps history rows
// in the table itself, so it logs an update as an update and an insert, and a delete as an update.
type Versioning struct {
	// rowEnd is the column that holds the end of a row's period.
	rowEnd int
	// byTransactionID is set if that column holds a transaction id, and not a time.
	byTransactionID bool
}

// VersioningOf returns nil for a table that is not system-versioned.
func VersioningOf(t *Table) *Versioning {
	rowEnd := slices.IndexFunc(t.Columns, func(c Column) bool { return c.RowEnd })
	if rowEnd < 0 {
		return nil
	}
	return &Versioning{rowEnd: rowEnd, byTransactionID: t.Columns[rowEnd].Kind() == KindUint}
}

// Current reports which of a change's images are of a current row, and not of a history row. A nil image is not.
func (v *Versioning) Current(before, after *Image) (wasCurrent, isCurrent bool) {
	wasCurrent = before != nil && v.isCurrent(before)
	if before != nil && after != nil && !after.Has(v.rowEnd) {
		return wasCurrent, wasCurrent // a partial image leaves out what did not change
	}
	return wasCurrent, after != nil && v.isCurrent(after)
}

func (v *Versioning) isCurrent(image *Image) bool {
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
