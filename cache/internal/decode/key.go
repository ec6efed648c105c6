package decode

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"heaviside/binlog/row"
)

// maxKeyColumns is the most columns that an index can have, on MariaDB. MySQL allows 16.
const maxKeyColumns = 32

// keyType lists the parts of a Go type that holds a primary key.
type keyType struct {
	*rowType
	typ reflect.Type
	// byName marks a struct, whose fields match the key's columns by name. Other parts match by position.
	byName bool
}

func newKeyType(t reflect.Type) (*keyType, error) {
	if part := addressPart(t); part != nil {
		return nil, fmt.Errorf("it contains a %s, which == does not compare by value; for a DECIMAL, use a string", part)
	}
	k := &keyType{typ: t, byName: isPlainStruct(t)}
	var err error
	if k.byName {
		k.rowType, err = newRowType(t, columnTag)
	} else {
		k.rowType, err = positionalParts(t)
	}
	if err != nil {
		return nil, err
	}
	if len(k.fields) == 0 || len(k.fields) > maxKeyColumns {
		return nil, fmt.Errorf("it has %d parts, and a primary key has 1 to %d columns", len(k.fields), maxKeyColumns)
	}
	return k, nil
}

// addressPart returns a type within t that would make two keys differ although their columns are equal, or nil.
func addressPart(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Chan, reflect.UnsafePointer:
		return t
	case reflect.Array:
		return addressPart(t.Elem())
	case reflect.Struct:
		if t.ConvertibleTo(timeType) || t == reflect.TypeFor[netip.Addr]() {
			return nil // equal values of these, as decoded, have the same pointer
		}
		for structField := range t.Fields() {
			if part := addressPart(structField.Type); part != nil {
				return part
			}
		}
	}
	return nil
}

// positionalParts returns the elements of an array, or else t as the only part.
func positionalParts(t reflect.Type) (*rowType, error) {
	parts := emptyRowType()
	if t.Kind() != reflect.Array || isBytes(t, reflect.Array) || implements(t, scannerType) || isUnmarshaler(t) {
		return parts, parts.addField(field{path: "the key", typ: t})
	}
	for i := range t.Len() {
		element := field{path: fmt.Sprintf("the key's element %d", i), typ: t.Elem(), offset: uintptr(i) * t.Elem().Size()}
		if err := parts.addField(element); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

var errNoPrimaryKey = errors.New("the table has no primary key")

// plan matches the key's parts to the columns of the shape's primary key.
func (k *keyType) plan(shape *row.Table) ([]imageBinding, error) {
	columns := slices.DeleteFunc(slices.Clone(shape.PrimaryKey), func(i int) bool { return shape.Columns[i].RowEnd })
	if len(columns) == 0 {
		return nil, errNoPrimaryKey
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = shape.Columns[column].Name
	}
	bound, err := k.bindAll(names)
	if err != nil {
		return nil, fmt.Errorf("key type %s does not fit the primary key %s: %w", k.typ, listNames(names), err)
	}
	for i := range bound {
		b := &bound[i]
		b.column = columns[b.column]
		if kind := shape.Columns[b.column].Kind(); rounds(b.field.typ.Kind(), kind) {
			return nil, fmt.Errorf("column %q, of type %s, does not fit %s: rounding could give two rows the same key", b.name, kind, b.field)
		}
	}
	return withReaders(bound, shape)
}

func rounds(goKind reflect.Kind, columnKind row.Kind) bool {
	switch goKind {
	case reflect.Float32:
		return columnKind != row.KindFloat
	case reflect.Float64:
		return columnKind != row.KindFloat && columnKind != row.KindDouble
	default:
		return false
	}
}

// bindAll gives each of the key's columns a part of its own.
func (k *keyType) bindAll(names []string) ([]binding, error) {
	if len(names) != len(k.fields) {
		return nil, errors.New("use a struct with an exported field for each of those columns, and no Scan or Unmarshal method")
	}
	if !k.byName {
		bound := make([]binding, len(names))
		for i, name := range names {
			bound[i] = binding{field: k.fields[i], column: i, name: name}
		}
		return bound, nil
	}
	bound, unbound, err := k.bind(names)
	if err != nil {
		return nil, err
	}
	if len(unbound) > 0 {
		return nil, fmt.Errorf("none of those columns matches field %s", unbound[0].path)
	}
	for i, name := range names {
		if !slices.ContainsFunc(bound, func(b binding) bool { return b.column == i }) {
			return nil, fmt.Errorf("no field matches column %q", name)
		}
	}
	return bound, nil
}
