package marks

// Writer writes the text of one mark after another. That happens for every row, so
// it keeps the part that the messages of one transaction or snapshot share. The zero value is ready to use.
type Writer struct {
	last Mark
	text []byte
	// prefixLength is the length of the shared part of text. It is 0 before the first mark.
	prefixLength int
}

// Text returns the mark's text, which is valid until the next call.
func (w *Writer) Text(m Mark) []byte {
	samePrefix := w.prefixLength > 0 && m.Epoch == w.last.Epoch && m.Tx == w.last.Tx && m.Snapshot == w.last.Snapshot
	if !samePrefix {
		w.last = m
		w.text = m.appendPrefix(w.text[:0])
		w.prefixLength = len(w.text)
	}
	w.text = m.appendSuffix(w.text[:w.prefixLength])
	return w.text
}
