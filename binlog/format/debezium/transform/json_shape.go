package transform

import (
	"errors"
	"slices"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
)

var (
	errMixedTypes  = errors.New("the items of an array have different types")
	errUntypedItem = errors.New("the type of an array's items cannot be told")
	errEmptyName   = errors.New("a member of an object has an empty name")
)

// inference has the rules by which a JSON payload gets its schema.
type inference struct {
	// A null or an empty array shows no type. Its field is left out, unless it is taken for bytes or for an array of strings.
	nullAsBytes, emptyAsStrings bool
	names                       connect.NameAdjuster
}

func readInference(own settings.Settings) *inference {
	return &inference{
		nullAsBytes:    own.Choice("table.json.payload.null.behavior", "ignore", "optional_bytes") != "ignore",
		emptyAsStrings: own.Choice("table.json.payload.empty.array.behavior", "ignore", "optional_string") != "ignore",
		names:          connect.NameAdjuster(own.Choice("field.name.adjustment.mode", connect.NameAdjusters...)),
	}
}

// shape is the type of a JSON value.
type shape struct {
	kind connect.Type
	// required is set only for the objects of an array in which they differ.
	required bool
	// items is an array's. The rest is a struct's: places has the index of each name in fields.
	items  *shape
	fields []member
	places map[string]int
}

type member struct {
	name string
	*shape
}

// shapeOf returns the shape of a document's token, or nil if that shows no type.
func (r *inference) shapeOf(d *document, at int) (*shape, error) {
	switch kind := d.tokens[at].kind; {
	case kind == connect.Struct:
		return r.objectShape(d, at)
	case kind == connect.Array:
		return r.arrayShape(d, at)
	case kind != 0:
		return &shape{kind: kind}, nil
	case r.nullAsBytes:
		return &shape{kind: connect.Bytes}, nil
	}
	return nil, nil
}

// objectShape gives a repeated name its first place and its last value.
func (r *inference) objectShape(d *document, at int) (*shape, error) {
	last := map[string]int{}
	for i := range d.children(at) {
		last[string(d.tokens[i].name)] = i
	}
	object := &shape{kind: connect.Struct, places: map[string]int{}}
	for i := range d.children(at) {
		name := string(d.tokens[i].name)
		value, isFirst := last[name]
		if !isFirst {
			continue
		}
		delete(last, name)
		field, err := r.shapeOf(d, value)
		if err != nil {
			return nil, err
		}
		if field == nil {
			continue
		}
		if name == "" {
			return nil, errEmptyName
		}
		object.add(member{r.names.Field(name), field})
	}
	return object, nil
}

// add adds a field unless the struct has one of that name.
func (s *shape) add(field member) {
	if _, taken := s.places[field.name]; !taken {
		s.places[field.name] = len(s.fields)
		s.fields = append(s.fields, field)
	}
}

// arrayShape takes the type of the items from the first that is not null. Only objects all contribute to it.
func (r *inference) arrayShape(d *document, at int) (*shape, error) {
	sample := at + 1
	if sample == d.tokens[at].end {
		if r.emptyAsStrings {
			return &shape{kind: connect.Array, items: &shape{kind: connect.String}}, nil
		}
		return nil, nil
	}
	for i := range d.children(at) {
		if d.tokens[sample].kind == 0 {
			sample = i
		} else if kind := d.tokens[i].kind; kind != 0 && kind != d.tokens[sample].kind {
			return nil, errMixedTypes
		}
	}
	items, err := r.shapeOf(d, sample)
	if err != nil {
		return nil, err
	}
	if items == nil {
		return nil, errUntypedItem
	}
	for i := range d.children(at) {
		if i > sample && d.tokens[i].kind == connect.Struct {
			other, err := r.objectShape(d, i)
			if err != nil {
				return nil, err
			}
			if items.required || !items.equal(other) {
				items = merged(items, other)
				items.required = true
			}
		}
	}
	return &shape{kind: connect.Array, items: items}, nil
}

func (s *shape) equal(other *shape) bool {
	return s.kind == other.kind && s.required == other.required && (s.items == nil || s.items.equal(other.items)) &&
		slices.EqualFunc(s.fields, other.fields, func(a, b member) bool { return a.name == b.name && a.equal(b.shape) })
}

// merged returns a shape with the fields of both, at every depth. It uses up its arguments.
// Where types differ, the first stands unless it is a null's, and the document then turns out not to fit.
func merged(first, second *shape) *shape {
	switch {
	case first.kind == connect.Bytes:
		return second
	case first.kind != second.kind:
		return first
	case first.kind == connect.Array:
		first.items = merged(first.items, second.items)
	}
	for _, field := range second.fields {
		if i, known := first.places[field.name]; known {
			first.fields[i].shape = merged(first.fields[i].shape, field.shape)
		} else {
			first.add(field)
		}
	}
	return first
}
