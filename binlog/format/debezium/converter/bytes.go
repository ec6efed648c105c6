package converter

import (
	"fmt"

	"heaviside/binlog/format/debezium/connect"
)

// bytesConverter writes bytes as they are. It is Connect's ByteArrayConverter and, with a delegate, Debezium's BinaryDataConverter.
type bytesConverter struct {
	// delegate converts every other type. If it is nil, remedy says what the user can do about one.
	delegate connect.Converter
	remedy   string
}

func (c bytesConverter) Compile(topic string, node *connect.Node) (connect.Writer, error) {
	switch {
	case node == nil:
		return writeNull, nil
	case node.Type == connect.Bytes && !isDecimal(node):
		return wholeWriter(node, appendBytes), nil
	case c.delegate != nil:
		return c.delegate.Compile(topic, node)
	}
	// Plans are also made for messages that may never come, such as heartbeats, so only a message fails.
	err := fmt.Errorf("a message for the topic %s has a %s where the converter takes only bytes; %s", topic, node.Type, c.remedy)
	return func([]byte) ([]byte, error) { return nil, err }, nil
}
