package debezium

import (
	"cmp"
	"fmt"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
)

// compiledRecord writes one message.
type compiledRecord struct {
	topic                string
	key, value           connect.Writer
	headers              []compiledHeader
	partition, timestamp connect.Reader
	// fixedHeaders is set in place of headers if none of them ever changes.
	fixedHeaders []format.Header

	// choose is set in place of the fields above if the record depends on the row. chosen has its answers so far.
	choose func() (*connect.Record, error)
	chosen chosenRecords
}

type compiledHeader struct {
	name  string
	write connect.Writer
}

// dropped stands for a record that a transform drops, whatever the row.
var dropped = &connect.Record{Choose: func() (*connect.Record, error) { return nil, nil }}

// newPlan passes a record through the transforms, and compiles the result.
func (f *Format) newPlan(record *connect.Record) (*compiledRecord, error) {
	return f.compile(cmp.Or(f.opts.transform(record), dropped))
}

func (f *Format) compile(record *connect.Record) (compiled *compiledRecord, err error) {
	if record.Choose != nil {
		return &compiledRecord{choose: record.Choose}, nil
	}
	compiled = &compiledRecord{topic: record.Topic}
	compiled.key, err = f.opts.Converters.Key.Compile(record.Topic, record.Key)
	if err != nil {
		return nil, fmt.Errorf("key.converter: %w", err)
	}
	compiled.value, err = f.opts.Converters.Value.Compile(record.Topic, record.Value)
	if err != nil {
		return nil, fmt.Errorf("value.converter: %w", err)
	}
	if record.Partition != nil {
		compiled.partition = record.Partition.Reader()
	}
	if record.Timestamp != nil {
		compiled.timestamp = record.Timestamp.Reader()
	}
	if err := f.compileHeaders(compiled, record); err != nil {
		return nil, fmt.Errorf("header.converter: %w", err)
	}
	return compiled, nil
}

func (f *Format) compileHeaders(compiled *compiledRecord, record *connect.Record) (err error) {
	allAreFixed := true
	for _, header := range record.Headers {
		write, err := f.opts.Converters.Header.Compile(record.Topic, header.Node)
		if err != nil {
			return err
		}
		compiled.headers = append(compiled.headers, compiledHeader{header.Name, write})
		allAreFixed = allAreFixed && (header.Node == nil || header.Constant != nil)
	}
	if allAreFixed {
		compiled.fixedHeaders, err = new(outbox).writeHeaders(compiled)
		compiled.headers = nil
	}
	return err
}

// resolve returns the record that is to be written for the current row, or nil.
func (f *Format) resolve(compiled *compiledRecord) (*compiledRecord, error) {
	for compiled.choose != nil {
		record, err := compiled.choose()
		if record == nil || err != nil {
			return nil, err
		}
		next := compiled.chosen.compiled[record]
		if next == nil {
			next, err = f.compile(record)
			if err != nil {
				return nil, err
			}
			compiled.chosen.add(record, next)
		}
		compiled = next
	}
	return compiled, nil
}

// outbox holds the messages of one change until all are written, so that an error leaves none of them emitted.
type outbox struct {
	messages []format.Message
	// bytes and headers are the memory of those messages.
	bytes   []byte
	headers []format.Header
	// millis, unless it is 0, is the time now. As a message's timestamp, it saves the destination from reading the clock again.
	millis int64
}

// maxKeptBytes keeps one huge row from holding its memory for good.
const maxKeptBytes = 1 << 20

func (o *outbox) reset() {
	if cap(o.bytes) > maxKeptBytes {
		*o = outbox{}
	}
	o.messages, o.bytes, o.headers = o.messages[:0], o.bytes[:0], o.headers[:0]
	o.millis = 0
}

// write adds a plan's message, with the values that its readers have now, to the outbox.
func (f *Format) write(planned *compiledRecord) error {
	compiled, err := f.resolve(planned)
	if compiled == nil {
		return err
	}
	return f.out.add(compiled)
}

// send writes and emits the message of a single plan.
func (f *Format) send(planned *compiledRecord, emit format.Emit) error {
	f.out.reset()
	if err := f.write(planned); err != nil {
		return err
	}
	return f.out.emit(emit)
}

func (o *outbox) add(compiled *compiledRecord) (err error) {
	o.messages = append(o.messages, format.Message{Topic: compiled.topic, Headers: compiled.fixedHeaders, Timestamp: o.millis, PartitionByKey: true})
	message := &o.messages[len(o.messages)-1]
	message.Key, err = o.writeBytes(compiled.key)
	if err != nil {
		return err
	}
	message.Value, err = o.writeBytes(compiled.value)
	if err != nil {
		return err
	}
	if compiled.headers != nil {
		message.Headers, err = o.writeHeaders(compiled)
		if err != nil {
			return err
		}
	}
	if compiled.partition != nil {
		partition, err := compiled.partition()
		if err != nil {
			return err
		}
		message.PartitionByKey, message.Hash = partition.Null, int32(partition.Int)
	}
	if compiled.timestamp != nil {
		timestamp, err := compiled.timestamp()
		if err != nil || timestamp.Null {
			return err
		}
		message.Timestamp = timestamp.Int
	}
	return nil
}

func (o *outbox) writeHeaders(compiled *compiledRecord) ([]format.Header, error) {
	first := len(o.headers)
	for _, header := range compiled.headers {
		value, err := o.writeBytes(header.write)
		if err != nil {
			return nil, fmt.Errorf("the header %s: %w", header.name, err)
		}
		o.headers = append(o.headers, format.Header{Name: header.name, Value: value})
	}
	return o.headers[first:], nil
}

// writeBytes returns what a writer writes, or nil for a null.
func (o *outbox) writeBytes(write connect.Writer) ([]byte, error) {
	start := len(o.bytes)
	grown, err := write(o.bytes)
	if grown == nil || err != nil {
		return nil, err
	}
	o.bytes = grown
	return grown[start:], nil
}

func (o *outbox) emit(emit format.Emit) error {
	for i := range o.messages {
		if err := emit(&o.messages[i]); err != nil {
			return err
		}
	}
	return nil
}
