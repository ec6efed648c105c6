// Package marks defines the Kafka header that the tailer puts on each message of
// the change topic, and the rules that a consumer derives from that header.
//
// Maxwell's message format does not say whether a message was sent before, where
// a transaction's changes to one table end, or whether a snapshot covered the
// whole table. A [Mark] adds those facts without changing the message itself.
//
// The tailer writes marks with a [Writer]. A consumer reads them with [Parse]
// and passes them to a [Tracker], which tells it what to do with each message.
package marks

import (
	"bytes"
	"fmt"
	"strconv"

	"heaviside/internal/digits"
)

// Header is the name of the Kafka header that holds a [Mark].
const Header = "heaviside"

// endSuffix ends the text of a [Mark] or an [Order] whose End is set.
const endSuffix = " end"

// Mark identifies a message within the tailer's output. Its text is
// "c EPOCH TX ROW" for a row change and "s EPOCH SNAPSHOT" for a message of a
// snapshot, followed by " end" if End is set.
//
// The zero Mark stands for a message without the header, such as one from Maxwell.
// Consumers store marks as JSON, so the tags must not change.
type Mark struct {
	// Epoch changes when the tailer is reset or rewound, or moves to another
	// server. Marks from different epochs cannot be compared.
	Epoch uint64 `json:"epoch,omitempty"`
	// Tx counts transactions, and Row counts rows within a transaction. Together
	// they order an epoch's changes. A change that is sent again keeps both numbers.
	Tx  uint64 `json:"tx,omitempty"`
	Row uint64 `json:"row,omitempty"`
	// Snapshot is the id of the message's snapshot, or 0 for a row change.
	Snapshot uint64 `json:"snapshot,omitempty"`
	// End is set on a transaction's last change to a table, and on the
	// bootstrap-complete message of a snapshot that sent the whole table.
	End bool `json:"end,omitempty"`
}

// Repeats reports whether m marks a row change that the consumer has already
// seen, given the mark of the latest change on the same partition. Snapshot
// messages and unmarked messages are never repeats.
func (m Mark) Repeats(latest Mark) bool {
	if !m.isChange() || m.Epoch != latest.Epoch {
		return false
	}
	if m.Tx != latest.Tx {
		return m.Tx < latest.Tx
	}
	return m.Row <= latest.Row
}

// isChange reports whether m marks a row change from the binlog.
func (m Mark) isChange() bool { return m.Epoch != 0 && m.Snapshot == 0 }

// appendPrefix appends the part of the text that all messages of one transaction or snapshot share.
func (m Mark) appendPrefix(dst []byte) []byte {
	kind, number := "c ", m.Tx
	if m.Snapshot != 0 {
		kind, number = "s ", m.Snapshot
	}
	dst = digits.AppendUint(append(dst, kind...), m.Epoch)
	return digits.AppendUint(append(dst, ' '), number)
}

// appendSuffix appends the rest of the text.
func (m Mark) appendSuffix(dst []byte) []byte {
	if m.Snapshot == 0 {
		dst = digits.AppendUint(append(dst, ' '), m.Row)
	}
	if m.End {
		dst = append(dst, endSuffix...)
	}
	return dst
}

// Parse reads the value of the header. A nil value, which means that the record
// has no such header, gives the zero Mark.
func Parse(text []byte) (Mark, error) {
	if text == nil {
		return Mark{}, nil
	}
	body, end := bytes.CutSuffix(text, []byte(endSuffix))
	letter, rest, _ := bytes.Cut(body, []byte(" "))
	var numbers [3]uint64
	switch {
	case string(letter) == "c" && parseNumbers(rest, numbers[:3]):
		return Mark{Epoch: numbers[0], Tx: numbers[1], Row: numbers[2], End: end}, nil
	case string(letter) == "s" && parseNumbers(rest, numbers[:2]):
		return Mark{Epoch: numbers[0], Snapshot: numbers[1], End: end}, nil
	default:
		return Mark{}, fmt.Errorf("the %s header %.60q is malformed", Header, text)
	}
}

// parseNumbers fills numbers from text. It reports whether text is exactly that
// many decimal numbers, separated by single spaces.
func parseNumbers(text []byte, numbers []uint64) bool {
	for i := range numbers {
		field, rest, hasMore := bytes.Cut(text, []byte(" "))
		number, err := strconv.ParseUint(string(field), 10, 64)
		wantsMore := i < len(numbers)-1
		if err != nil || hasMore != wantsMore {
			return false
		}
		numbers[i] = number
		text = rest
	}
	return true
}
