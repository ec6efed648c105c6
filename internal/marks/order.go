package marks

import (
	"bytes"
	"fmt"

	"heaviside/internal/digits"
)

// OrderHeader is the name of the Kafka header that holds an [Order].
const OrderHeader = "heaviside-order"

// Order is a message's place among all that a tailer has sent. Its text is "N", followed by " end" if End is set.
//
// Only a tailer that spreads tables over partitions or topics writes it. A consumer that merges
// the partitions by N gets the messages in the order in which they were sent, and so gets whole transactions.
//
// The zero Order stands for a message without the header.
type Order struct {
	// N rises with each message and with each copy of one, across restarts and leaders too. It can have gaps.
	N uint64
	// End is set on a transaction's last message for a table. If that message has copies, it is set on the last copy.
	End bool
}

// Append appends the value of the header.
func (o Order) Append(dst []byte) []byte {
	dst = digits.AppendUint(dst, o.N)
	if o.End {
		dst = append(dst, endSuffix...)
	}
	return dst
}

// ParseOrder reads the value of the header. A nil value gives the zero Order.
func ParseOrder(text []byte) (Order, error) {
	if text == nil {
		return Order{}, nil
	}
	body, end := bytes.CutSuffix(text, []byte(endSuffix))
	var number [1]uint64
	if !parseNumbers(body, number[:]) || number[0] == 0 {
		return Order{}, fmt.Errorf("the %s header %.60q is malformed", OrderHeader, text)
	}
	return Order{N: number[0], End: end}, nil
}
