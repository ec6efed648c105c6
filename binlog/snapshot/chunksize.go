package snapshot

// A chunk's size bounds how long the stream is paused for it, and how long writers wait for the locks on its rows.
const (
	firstChunkRows = 1024
	maxChunkRows   = 16384
	maxChunkBytes  = 2 << 20
)

// chunkSize decides how many rows an index walk asks for.
type chunkSize struct {
	// rows is the number to ask for next. It is between 1 and maxRows.
	rows int
	// maxRows also bounds the pages of a full scan.
	maxRows int
}

func newChunkSize(maxRows int) chunkSize {
	return chunkSize{rows: min(firstChunkRows, maxRows), maxRows: maxRows}
}

// adapt sets the size of the next chunk from the rows and bytes of the last one. The size at most doubles.
// It aims a little below maxChunkBytes, because the rows that do not fit are discarded and have to be read again.
func (s *chunkSize) adapt(rows, bytes int) {
	bytesWithMargin := bytes + bytes/8 + 1
	rowsThatFit := (rows + 1) * maxChunkBytes / bytesWithMargin
	s.rows = max(min(2*s.rows, rowsThatFit, s.maxRows), 1)
}

// shrink makes the next chunk smaller, so that it is less likely to include a locked row.
func (s *chunkSize) shrink() { s.rows = max(s.rows/4, 1) }
