package converter

import (
	"encoding/binary"
	"fmt"
	"math"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/converter/registry"
	"heaviside/binlog/format/debezium/settings"
)

// The strategies by which Confluent's converter names a schema's subject.
const (
	topicStrategy       = "io.confluent.kafka.serializers.subject.TopicNameStrategy"
	recordStrategy      = "io.confluent.kafka.serializers.subject.RecordNameStrategy"
	topicRecordStrategy = "io.confluent.kafka.serializers.subject.TopicRecordNameStrategy"
)

// avroConverter is Confluent's AvroConverter. A message is a zero byte, the id of its schema in four bytes, and Avro's binary encoding.
type avroConverter struct {
	planner  planner
	style    avroStyle
	registry *registry.Registry
	// part is "key" or "value".
	part                       string
	strategy, strategyProperty string
}

func readAvro(properties settings.Settings, part string) *avroConverter {
	// These size caches that we do not need, or concern only schemas that began as Avro, which Debezium's do not.
	properties.Number("schemas.cache.config", 0, 0, math.MaxInt32)
	properties.Number("schemas.cache.size", 0, 0, math.MaxInt32)
	properties.Number("max.schemas.per.subject", 0, 0, math.MaxInt32)
	properties.Bool("enhanced.avro.schema.support", false)
	properties.Choice("use.latest.version", "false")
	properties.Bool("latest.compatibility.strict", true) // It counts only with the latest version.

	c := &avroConverter{
		planner:  planner{encoding: avroEncoding{}, useDefaults: !properties.Bool("ignore.default.for.nullables", false)},
		style:    avroStyle{metadata: properties.Bool("connect.meta.data", true), scrub: properties.Bool("scrub.invalid.names", false)},
		registry: registry.Read(properties),
		part:     part,
	}
	// Each converter accepts the strategies of both parts, and uses its own.
	for _, each := range []string{"key", "value"} {
		name := each + ".subject.name.strategy"
		if strategy := properties.Choice(name, topicStrategy, recordStrategy, topicRecordStrategy); each == part {
			c.strategy, c.strategyProperty = strategy, properties.FullName(name)
		}
	}
	return c
}

func (c *avroConverter) Compile(topic string, node *connect.Node) (connect.Writer, error) {
	if node == nil || node.Optional && node.Constant != nil && node.Constant.Null {
		return writeNull, nil
	}
	text, recordName, err := c.style.schema(node)
	if err != nil {
		return nil, fmt.Errorf("the %s of the topic %s cannot be written as Avro: %w", c.part, topic, err)
	}
	subject, err := c.subject(topic, recordName)
	if err != nil {
		return nil, err
	}
	writeBody, err := c.body(node)
	if err != nil {
		return nil, err
	}
	schema := c.registry.Note(subject, text)
	return func(dst []byte) ([]byte, error) {
		if schema.ID == 0 {
			return nil, format.ErrUnprepared
		}
		return writeBody(binary.BigEndian.AppendUint32(append(dst, 0), schema.ID))
	}, nil
}

func (c *avroConverter) subject(topic, recordName string) (string, error) {
	switch {
	case c.strategy == topicStrategy:
		return topic + "-" + c.part, nil
	case recordName == "":
		return "", fmt.Errorf("%s needs a record's name, but the %s of the topic %s is not a struct; use %s", c.strategyProperty, c.part, topic, topicStrategy)
	case c.strategy == recordStrategy:
		return recordName, nil
	default:
		return topic + "-" + recordName, nil
	}
}

// body returns the writer of what follows a schema's id. If the whole value is null, so is the message.
func (c *avroConverter) body(node *connect.Node) (connect.Writer, error) {
	if node.Constant == nil && node.Read == nil {
		return c.planner.writer(nil, node, nil)
	}
	slot, err := c.planner.slot(node, "")
	if err != nil {
		return nil, err
	}
	slot.required = true // Only the fields of a struct take their defaults.
	if node.Type == connect.Bytes && !node.Optional {
		slot.write = appendBytes // Confluent leaves out the length of a message that is nothing but bytes.
	}
	if node.Optional {
		return wholeWriter(node, slot.append), nil
	}
	steps := []step{{slot: *slot, read: node.Reader()}}
	return func(dst []byte) ([]byte, error) { return appendSteps(dst, steps) }, nil
}

// avroEncoding is Avro's binary encoding.
type avroEncoding struct{}

// nullMarks gives the index of each branch of an optional node's union.
func (avroEncoding) nullMarks(node *connect.Node) (null, present []byte) {
	first, second := binary.AppendVarint(nil, 0), binary.AppendVarint(nil, 1)
	switch {
	case !node.Optional:
		return nil, nil
	case nullComesLast(node):
		return second, first
	default:
		return first, second
	}
}

// nullComesLast reports whether an optional node's union has its null last. Avro wants a default to be of the first branch's type.
func nullComesLast(node *connect.Node) bool { return hasDefault(node) && node.Type != connect.Struct }

func (avroEncoding) structMarks(node *connect.Node) ([][]byte, []byte) {
	return make([][]byte, len(node.Fields)), nil
}

func (avroEncoding) scalar(node *connect.Node) appender {
	switch node.Type {
	case connect.String, connect.Bytes:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return append(binary.AppendVarint(dst, int64(len(value.Bytes))), value.Bytes...), nil
		}
	case connect.Float32:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value.Float))), nil
		}
	case connect.Float64:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value.Float)), nil
		}
	case connect.Boolean:
		return func(dst []byte, value *connect.Value) ([]byte, error) { return append(dst, byte(value.Int)), nil }
	default:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return binary.AppendVarint(dst, value.Int), nil
		}
	}
}

// collection writes all the entries as one block, which starts with their count. An empty block ends the collection.
func (avroEncoding) collection(_ *connect.Node, keys, items *slot) appender {
	entry := []*slot{items}
	if keys != nil {
		entry = []*slot{keys, items}
	}
	writeEntries := listMarks{end: "\x00"}.appender(entry...)
	return func(dst []byte, value *connect.Value) ([]byte, error) {
		if len(value.Items) > 0 {
			dst = binary.AppendVarint(dst, int64(len(value.Items)/len(entry)))
		}
		return writeEntries(dst, value)
	}
}
