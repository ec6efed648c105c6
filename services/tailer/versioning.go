package tailer

import (
	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// narrowToCurrentRows makes a change of a system-versioned table say what happened to the table's current rows.
// It reports false for a change that touches only history.
func narrowToCurrentRows(change *format.Change, versioning *row.Versioning) bool {
	wasCurrent, isCurrent := versioning.Current(change.Before, change.After)
	if change.Op != format.Update {
		return wasCurrent || isCurrent
	}
	return narrowUpdate(change, wasCurrent, isCurrent)
}
