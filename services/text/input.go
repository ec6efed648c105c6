package text

import (
	"bytes"
	"errors"
	"fmt"

	"heaviside/internal/kafka"
)

// MaxMessage is the largest size of one message, in bytes. At this size every
// output still fits in a Kafka record, although upper case can triple a text's size.
const MaxMessage = 256 << 10

var errMessageTooLarge = fmt.Errorf("the message is over the limit of %d bytes", MaxMessage)

// An input says how messages, from HTTP or from a file, become records on a pipeline's first topic.
type input struct {
	// path is that of the HTTP route.
	path string
	// topic is a default name, which [Names] may change.
	topic string
	// parameter, when set, names the query or form parameter that holds the message. Otherwise the request's body is the message.
	parameter string
	// newRecord validates a message and makes its key and value. A key is reported to the sender as the message's id.
	newRecord func(message []byte) (kafka.Record, error)
}

// parse applies the rules that hold for every message, and then makes its record, which has no topic yet.
func (in *input) parse(message []byte) (kafka.Record, error) {
	if len(message) > MaxMessage {
		return kafka.Record{}, errMessageTooLarge
	}
	if err := validateUTF8(message); err != nil {
		return kafka.Record{}, err
	}
	message = trimBOM(message)
	if len(bytes.TrimSpace(message)) == 0 {
		return kafka.Record{}, errors.New("the text is missing: the message is empty")
	}
	return in.newRecord(message)
}

func newTextRecord(message []byte) (kafka.Record, error) { return kafka.Record{Value: message}, nil }

func newJSONRecord(message []byte) (kafka.Record, error) {
	_, err := parseObject(message)
	return kafka.Record{Value: message}, err
}
