package text

import (
	"bytes"
	"errors"
	"fmt"

	"heaviside/internal/kafka"
	"heaviside/services/text/jsonobject"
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
	// newRecord validates a message and makes its record. Reviews have none: see [ReviewRecord].
	newRecord func(message []byte) (kafka.Record, error)
}

// parse validates a message, and makes its record, which has no topic yet.
func (in *input) parse(message []byte) (kafka.Record, error) {
	message, err := ValidateMessage(message)
	if err != nil {
		return kafka.Record{}, err
	}
	return in.newRecord(message)
}

// ValidateMessage applies the rules that hold for every message, and returns it without a byte-order mark.
func ValidateMessage(message []byte) ([]byte, error) {
	if len(message) > MaxMessage {
		return nil, errMessageTooLarge
	}
	if err := validateUTF8(message); err != nil {
		return nil, err
	}
	message = trimBOM(message)
	if len(bytes.TrimSpace(message)) == 0 {
		return nil, errors.New("the text is missing: the message is empty")
	}
	return message, nil
}

func newTextRecord(message []byte) (kafka.Record, error) { return kafka.Record{Value: message}, nil }

func newJSONRecord(message []byte) (kafka.Record, error) {
	_, err := jsonobject.Parse(message)
	return kafka.Record{Value: message}, err
}
