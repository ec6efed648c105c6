// Package marks reads and writes the header that the tailer puts on each message.
// A consumer uses it to drop repeats, and to find the end of a transaction or a snapshot.
package marks

import (
	"bytes"
	"fmt"
	"strconv"

	"heaviside/internal/digits"
)

// Header is the name of the header that holds a [Mark].
const Header = "heaviside"

// Mark places a message in the tailer's output. Its text is
// "c EPOCH TX ROW" for a change and "s EPOCH SNAPSHOT" for a snapshot's
// message, with " end" after it when End is set.
type Mark struct {
	// Epoch changes when the stream is reset or rewound, or moves to another server.
	Epoch uint64 `json:"epoch,omitempty"`
	// Tx and Row order the changes of an epoch. A replayed change has the same ones.
	Tx  uint64 `json:"tx,omitempty"`
	Row uint64 `json:"row,omitempty"`
	// Snapshot is a snapshot's id, and 0 for a change.
	Snapshot uint64 `json:"snapshot,omitempty"`
	// End is set on a transaction's last change to a table, and on the
	// bootstrap-complete of a snapshot that sent the whole table.
	End bool `json:"end,omitempty"`
}

// Repeats reports whether m is a change that was already seen, given the latest one.
func (m Mark) Repeats(latest Mark) bool {
	return m.Snapshot == 0 && m.Epoch != 0 && m.Epoch == latest.Epoch && (m.Tx < latest.Tx || m.Tx == latest.Tx && m.Row <= latest.Row)
}

// Append appends the mark's text.
func (m Mark) Append(dst []byte) []byte {
	if m.Snapshot != 0 {
		dst = digits.AppendUint(append(dst, "s "...), m.Epoch)
		dst = digits.AppendUint(append(dst, ' '), m.Snapshot)
	} else {
		dst = digits.AppendUint(append(dst, "c "...), m.Epoch)
		dst = digits.AppendUint(append(dst, ' '), m.Tx)
		dst = digits.AppendUint(append(dst, ' '), m.Row)
	}
	if m.End {
		dst = append(dst, " end"...)
	}
	return dst
}

// Parse reads a header's value. No header gives the zero mark.
func Parse(text []byte) (m Mark, err error) {
	if text == nil {
		return m, nil
	}
	var rest []byte
	rest, m.End = bytes.CutSuffix(text, []byte(" end"))
	fields := bytes.Split(rest, []byte(" "))
	into := []*uint64{&m.Epoch, &m.Tx, &m.Row}
	if string(fields[0]) == "s" {
		into = []*uint64{&m.Epoch, &m.Snapshot}
	} else if string(fields[0]) != "c" {
		into = nil
	}
	ok := into != nil && len(fields) == 1+len(into)
	for i := 0; ok && i < len(into); i++ {
		*into[i], err = strconv.ParseUint(string(fields[i+1]), 10, 64)
		ok = err == nil
	}
	if !ok {
		return Mark{}, fmt.Errorf("the %s header %.60q is malformed", Header, text)
	}
	return m, nil
}
