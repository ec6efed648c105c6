package history

import (
	"bytes"
	"errors"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/rate"
)

// maxUnixTime is the last second of the year 9999, after which a time has no RFC 3339 form.
const maxUnixTime = 253402300799

// message is a message about the currency table, with its time and its location in Kafka.
type message struct {
	// If the message has no usable Time, it gets the time of the Kafka record.
	changes.Message

	partition int32
	offset    int64
}

// decode reads a record of the change topic. It returns nil for a record that is
// not about the currency table in the given database.
func decode(database string, record *kafka.Record) (*message, error) {
	// Most records may be about other tables, and searching is far cheaper than parsing.
	if !bytes.Contains(record.Value, []byte(`"`+rate.TableName+`"`)) {
		return nil, nil
	}
	decoded := &message{partition: record.Partition, offset: record.Offset}
	err := decoded.Decode(record, changes.Only(binlog.TableName{Database: database, Table: rate.TableName}))
	if errors.Is(err, changes.ErrUnrelated) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if decoded.Time < 0 || decoded.Time > maxUnixTime {
		decoded.Time = record.Time.Unix()
	}
	return decoded, nil
}
