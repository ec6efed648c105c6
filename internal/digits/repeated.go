package digits

// Repeated writes a number that is often the same as the last one, such as the time of a transaction's rows.
// It keeps that number's text, so that only a new number is converted. The zero value is ready to use.
type Repeated struct {
	value uint64
	text  []byte
}

// Append appends value in decimal.
func (r *Repeated) Append(dst []byte, value uint64) []byte {
	if value != r.value || r.text == nil {
		r.value = value
		r.text = AppendUint(r.text[:0], value)
	}
	return append(dst, r.text...)
}
