package converter

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

// avroStyle has the properties that change the text of an Avro schema.
type avroStyle struct {
	// metadata adds the connect.* members, from which a sink connector rebuilds Connect's schema.
	metadata bool
	// scrub replaces the characters that Avro does not allow in a name.
	scrub bool
}

// schema returns the text that Confluent's converter registers for a node, and the record's full name if the node is a struct.
// A registry gives the same id only to the same schema, and the id is part of each key, so every member and its place matter.
func (s avroStyle) schema(node *connect.Node) (text []byte, recordName string, err error) {
	w := &avroSchemaWriter{avroStyle: s}
	w.union(node, "")
	if w.err == nil && node.Type == connect.Struct {
		recordName = w.records[0].name.full()
	}
	return w.text, recordName, w.err
}

type avroSchemaWriter struct {
	avroStyle
	text []byte
	// records are those that the text has defined. Avro allows one definition of each, and then its name stands for it.
	records []avroRecord
	unnamed int
	err     error
}

type avroRecord struct {
	name avroName
	node *connect.Node
}

func (w *avroSchemaWriter) raw(text string)    { w.text = append(w.text, text...) }
func (w *avroSchemaWriter) quoted(text string) { w.text = appendAvroString(w.text, text) }
func (w *avroSchemaWriter) member(name string) { w.raw(`,"` + name + `":`) }
func (w *avroSchemaWriter) fail(err error)     { w.err = cmp.Or(w.err, err) }

// textMember writes a member of an object, unless its text is empty.
func (w *avroSchemaWriter) textMember(name, text string) {
	if text != "" {
		w.member(name)
		w.quoted(text)
	}
}

func (w *avroSchemaWriter) numberMember(name string, number int) {
	w.member(name)
	w.raw(strconv.Itoa(number))
}

// union writes a node's type, together with null if the node is optional. space is the namespace of the record around it.
func (w *avroSchemaWriter) union(node *connect.Node, space string) {
	switch {
	case !node.Optional:
		w.plain(node, space)
	case nullComesLast(node):
		w.raw("[")
		w.plain(node, space)
		w.raw(`,"null"]`)
	default:
		w.raw(`["null",`)
		w.plain(node, space)
		w.raw("]")
	}
}

var avroPrimitives = [...]string{
	connect.Int8: "int", connect.Int16: "int", connect.Int32: "int", connect.Int64: "long", connect.Float32: "float",
	connect.Float64: "double", connect.Boolean: "boolean", connect.String: "string", connect.Bytes: "bytes",
}

// plain writes a node's type as if the node were not optional.
func (w *avroSchemaWriter) plain(node *connect.Node, space string) {
	switch {
	case node.Type == connect.Struct:
		w.record(node, space, w.properties)
		return
	case node.Type == connect.Array:
		w.raw(`{"type":"array","items":`)
		w.union(node.Items, space)
	case node.Type == connect.Map && node.Keys.Type == connect.String && !node.Keys.Optional:
		w.raw(`{"type":"map","values":`)
		w.union(node.Items, space)
	case node.Type == connect.Map:
		w.raw(`{"type":"array","items":`)
		w.mapEntry(node, space)
	default:
		w.primitive(node)
		return
	}
	w.properties(node)
	w.raw("}")
}

// primitive writes a type's bare name, or an object if the type has properties.
func (w *avroSchemaWriter) primitive(node *connect.Node) {
	start := len(w.text)
	w.raw(`{"type":`)
	w.quoted(avroPrimitives[node.Type])
	bare := len(w.text)
	w.properties(node)
	if len(w.text) > bare {
		w.raw("}")
		return
	}
	w.text = w.text[:start]
	w.quoted(avroPrimitives[node.Type])
}

// mapEntry writes the record that stands for an entry of a map whose keys Avro's maps cannot have.
func (w *avroSchemaWriter) mapEntry(node *connect.Node, space string) {
	entry := &connect.Node{
		Type: connect.Struct, Name: cmp.Or(node.Name, confluentSpace+".MapEntry"),
		Fields: []connect.Field{{Name: "key", Node: node.Keys}, {Name: "value", Node: node.Items}},
	}
	w.record(entry, space, func(*connect.Node) {
		if node.Name != "" {
			w.textMember("connect.internal.type", "MapEntry")
		}
	})
}

func (w *avroSchemaWriter) record(node *connect.Node, space string, properties func(*connect.Node)) {
	name, isDefined := w.recordName(node)
	if isDefined {
		w.quoted(name.within(space))
		return
	}
	w.records = append(w.records, avroRecord{name: name, node: node})
	w.raw(`{"type":"record"`)
	w.textMember("name", name.local)
	if name.space != space {
		w.member("namespace")
		w.quoted(name.space)
	}
	w.raw(`,"fields":[`)
	taken := make(map[string]bool, len(node.Fields))
	for i, field := range node.Fields {
		fieldName, err := w.fieldName(field.Name)
		w.fail(err)
		if taken[fieldName] {
			w.fail(fmt.Errorf("two fields of %s have the name %q; set field.name.adjustment.mode=avro_unicode", name.full(), fieldName))
		}
		taken[fieldName] = true
		if i > 0 {
			w.raw(",")
		}
		w.field(fieldName, field.Node, name.space)
	}
	w.raw("]")
	properties(node)
	w.raw("}")
}

// recordName returns a struct's name in Avro, and whether the text already defines it. Structs that have no name are numbered.
func (w *avroSchemaWriter) recordName(node *connect.Node) (name avroName, isDefined bool) {
	if i := slices.IndexFunc(w.records, func(r avroRecord) bool { return sameLayout(r.node, node) }); i >= 0 {
		return w.records[i].name, true
	}
	if node.Name == "" {
		w.unnamed++
		return defaultName(w.unnamed), false
	}
	name, err := w.schemaName(node.Name)
	w.fail(err)
	if slices.ContainsFunc(w.records, func(r avroRecord) bool { return r.name == name }) {
		w.fail(fmt.Errorf("two different structs have the name %s; check the transforms", name.full()))
	}
	return name, false
}

// sameLayout reports whether one Avro type can stand for both nodes, apart from whether they themselves are optional.
func sameLayout(a, b *connect.Node) bool {
	sameInner := func(a, b *connect.Node) bool {
		return a == b || a.Optional == b.Optional && hasDefault(a) == hasDefault(b) && sameLayout(a, b)
	}
	return a.Type == b.Type && a.Name == b.Name && sameInner(a.Items, b.Items) && sameInner(a.Keys, b.Keys) &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b connect.Field) bool { return a.Name == b.Name && sameInner(a.Node, b.Node) })
}

func (w *avroSchemaWriter) field(name string, node *connect.Node, space string) {
	w.raw(`{"name":`)
	w.quoted(name)
	w.member("type")
	w.union(node, space)
	switch {
	case hasDefault(node):
		w.member("default")
		w.defaultValue(node)
	case node.Optional:
		w.raw(`,"default":null`)
	}
	w.raw("}")
}

var avroLogicalTypes = map[string]string{
	connect.DecimalName: "decimal", connect.DateName: "date", connect.TimeName: "time-millis", connect.TimestampName: "timestamp-millis",
}

// properties writes the members that follow those which Avro itself defines.
func (w *avroSchemaWriter) properties(node *connect.Node) {
	if isDecimal(node) {
		w.numberMember("scale", numberParameter(node, "scale", 0))
		w.numberMember("precision", numberParameter(node, "connect.decimal.precision", 64))
	}
	if w.metadata {
		w.connectProperties(node)
	}
	w.textMember("logicalType", avroLogicalTypes[node.Name])
}

func (w *avroSchemaWriter) connectProperties(node *connect.Node) {
	w.textMember("connect.doc", node.Doc)
	if node.Version != 0 {
		w.numberMember("connect.version", node.Version)
	}
	if len(node.Parameters) > 0 {
		w.member("connect.parameters")
		w.text = appendParameters(w.text, node.Parameters, appendAvroString)
	}
	if hasDefault(node) {
		w.member("connect.default")
		w.defaultValue(node)
	}
	w.textMember("connect.name", node.Name)
	if node.Type == connect.Int8 || node.Type == connect.Int16 {
		w.textMember("connect.type", node.Type.String())
	}
}

func (w *avroSchemaWriter) defaultValue(node *connect.Node) {
	write, err := (&planner{encoding: avroDefaults{}, useDefaults: true}).appender(node, "")
	if err == nil {
		var text []byte
		text, err = write(nil, node.Default)
		w.text = append(w.text, text...)
	}
	w.fail(err)
}

// avroDefaults writes a default as it stands in an Avro schema.
type avroDefaults struct{ jsonEncoding }

func (e avroDefaults) scalar(node *connect.Node) appender {
	switch node.Type {
	case connect.String:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return appendAvroString(dst, string(value.Bytes)), nil
		}
	case connect.Bytes:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			var latin1 []byte
			for _, char := range value.Bytes {
				latin1 = utf8.AppendRune(latin1, rune(char))
			}
			return appendAvroString(dst, string(latin1)), nil
		}
	default:
		return e.jsonEncoding.scalar(node)
	}
}

// appendAvroString writes a JSON string as Avro does. Unlike JsonConverter, it does not escape the characters above U+FFFF.
func appendAvroString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, char := range text {
		if char >= ' ' && char != '"' && char != '\\' {
			dst = utf8.AppendRune(dst, char)
			continue
		}
		escaped := row.AppendString(nil, string(char))
		dst = append(dst, escaped[1:len(escaped)-1]...)
	}
	return append(dst, '"')
}
