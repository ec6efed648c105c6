package ratefile

// evidence is the first cell of a file that shows a format, because it can be read in only one way.
// For example, 0,9 shows a decimal comma, and 31/01/2024 shows that the day comes first.
// The cell is kept so that an error can quote it if the file also shows the opposite format.
type evidence struct {
	line int
	cell string
}

func (e *evidence) found() bool { return e.line != 0 }

// record keeps the cell, unless there is an earlier one.
func (e *evidence) record(line int, cell string) {
	if !e.found() {
		*e = evidence{line: line, cell: cell}
	}
}
