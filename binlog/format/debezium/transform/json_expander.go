package transform

import (
	"fmt"

	"heaviside/binlog/format/debezium/connect"
)

// maxSchemaBytes bounds the names in an inferred schema. A struct is named by its whole path, so they can far outgrow the payload.
const maxSchemaBytes = 4 << 20

// These keep one huge payload from holding its memory for good.
const maxKeptValues, maxKeptBytes = 1 << 16, 1 << 20

var errSchemaTooLarge = fmt.Errorf("its schema would have more than %d bytes", maxSchemaBytes)

// expander turns JSON payloads into structs, for table.expand.json.payload. It allocates only for an outline that is new to it.
type expander struct {
	*inference
	rootName string

	document document
	schemas  cache[*inferred]
	// value is the current payload. The values inside it are cut from pool, and valueCount counts them.
	value      connect.Value
	pool       []connect.Value
	valueCount int
	// sources is a stack that has, for each field of the structs that are being filled, the token that gives its value.
	sources []int
}

// inferred is the schema of a payload.
type inferred struct {
	shape *shape
	node  *connect.Node
	// identity is the same for equal schemas, and only for those.
	identity []byte
}

// expand returns a payload's schema, and makes read return its value.
func (e *expander) expand(payload []byte) (*inferred, error) {
	if cap(e.document.tokens)+cap(e.pool) > maxKeptValues || cap(e.document.texts) > maxKeptBytes {
		e.document, e.pool = document{}, nil
	}
	if err := e.document.parse(payload); err != nil {
		return nil, err
	}
	schema, known := e.schemas.get(e.document.outline)
	if !known {
		root, err := e.shapeOf(&e.document, 0)
		if err != nil {
			return nil, err
		}
		schema = &inferred{shape: root}
		schema.node, err = schema.describe(root, e.rootName)
		if err != nil {
			return nil, err
		}
		e.schemas.put(e.document.outline, schema, len(schema.identity))
	}
	e.pool, e.sources, e.valueCount = e.pool[:0], e.sources[:0], 0
	return schema, e.fill(&e.value, schema.shape, 0)
}

func (e *expander) read() (*connect.Value, error) { return &e.value, nil }

// describe returns the schema of a shape, and adds it to the identity. A struct's name is its path, which restarts in an array of arrays.
func (s *inferred) describe(of *shape, path string) (node *connect.Node, err error) {
	node = &connect.Node{Type: of.kind, Optional: !of.required}
	if of.kind == connect.Struct {
		node.Name = path
	}
	s.identity = fmt.Appendf(s.identity, "%d %t %d;", of.kind, of.required, len(of.fields))
	s.identity = appendSized(s.identity, node.Name)
	if len(s.identity) > maxSchemaBytes {
		return nil, errSchemaTooLarge
	}
	if of.items != nil {
		if of.items.kind != connect.Struct {
			path = ""
		}
		node.Items, err = s.describe(of.items, path)
		return node, err
	}
	for _, field := range of.fields {
		s.identity = appendSized(s.identity, field.name)
		fieldPath := field.name
		if (field.kind == connect.Struct || field.kind == connect.Array) && !isBlank([]byte(path)) {
			fieldPath = path + "." + field.name
		}
		child, err := s.describe(field.shape, fieldPath)
		if err != nil {
			return nil, err
		}
		node.Fields = append(node.Fields, connect.Field{Name: field.name, Node: child})
	}
	return node, nil
}

// fill sets a value from the token at an index.
func (e *expander) fill(value *connect.Value, of *shape, at int) error {
	source := &e.document.tokens[at]
	*value = source.scalar
	switch {
	case source.kind == 0 && !of.required:
		return nil
	case source.kind != of.kind:
		return errMixedTypes
	case of.kind == connect.Array:
		return e.fillArray(value, of, at)
	case of.kind == connect.Struct:
		return e.fillStruct(value, of, at)
	}
	return nil
}

func (e *expander) fillArray(value *connect.Value, of *shape, at int) (err error) {
	count := 0
	for range e.document.children(at) {
		count++
	}
	value.Items, err = e.take(count)
	if err != nil {
		return err
	}
	next := 0
	for i := range e.document.children(at) {
		if err := e.fill(&value.Items[next], of.items, i); err != nil {
			return err
		}
		next++
	}
	return nil
}

// fillStruct finds a field's value under the field's name. So, as in Debezium, a field whose name has been adjusted is null.
func (e *expander) fillStruct(value *connect.Value, of *shape, at int) (err error) {
	value.Items, err = e.take(len(of.fields))
	if err != nil {
		return err
	}
	const absent = -1
	base := len(e.sources)
	for range of.fields {
		e.sources = append(e.sources, absent)
	}
	for i := range e.document.children(at) {
		if place, known := of.places[string(e.document.tokens[i].name)]; known {
			e.sources[base+place] = i
		}
	}
	for place, field := range of.fields {
		if source := e.sources[base+place]; source == absent {
			value.Items[place] = *connect.Null
		} else if err := e.fill(&value.Items[place], field.shape, source); err != nil {
			return err
		}
	}
	e.sources = e.sources[:base]
	return nil
}

// take returns room for some values. They are counted, because every object in an array has the fields of all the others.
func (e *expander) take(count int) ([]connect.Value, error) {
	e.valueCount += count
	if e.valueCount > maxJSONValues {
		return nil, errTooManyValues
	}
	if len(e.pool)+count > cap(e.pool) {
		e.pool = make([]connect.Value, 0, 2*e.valueCount)
	}
	start := len(e.pool)
	e.pool = e.pool[:start+count]
	return e.pool[start:], nil
}
