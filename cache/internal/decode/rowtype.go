package decode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"
)

// rowType lists the fields of a Go type that holds a row.
type rowType struct {
	fields []*field
	// isMap marks a map[string]any, which gets a field for each column that it meets.
	isMap bool
	// pointers has the pointers that lead to fields, each before those that lie behind it.
	pointers []structPointer
	// bases has the address of the row that is being filled, and then the target of each of the pointers.
	bases []unsafe.Pointer
}

// structPointer is an embedded pointer to a struct, or the row itself if that is a pointer.
type structPointer struct {
	base   int
	offset uintptr
	target reflect.Type
}

var mapType = reflect.TypeFor[map[string]any]()

func emptyRowType() *rowType { return &rowType{bases: make([]unsafe.Pointer, 1)} }

func newRowType(t reflect.Type, readTag tagReader) (*rowType, error) {
	r := emptyRowType()
	if t.Kind() == reflect.Map && t.ConvertibleTo(mapType) {
		r.isMap = true
		return r, nil
	}
	root := field{typ: t}
	r.follow(&root)
	if !isPlainStruct(root.typ) && !hasColumnFields(root.typ) {
		return nil, errors.New("a row must be a struct, a pointer to a struct, or a map[string]any")
	}
	root.path = cmp.Or(root.typ.Name(), "struct")
	if err := r.addFields(root, readTag, nil); err != nil {
		return nil, err
	}
	if len(r.fields) == 0 && root.typ.NumField() > 0 {
		return nil, errors.New("it has no exported field for a column to fill")
	}
	r.removeShadowed()
	return r, nil
}

// isPlainStruct reports whether t is a struct that does not stand for a single value, as time.Time and sql.NullString do.
func isPlainStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !t.ConvertibleTo(timeType) && !implements(t, scannerType) && !isUnmarshaler(t)
}

// hasColumnFields reports whether t is a struct with exported fields. A row may have methods that serve other uses.
func hasColumnFields(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// follow moves a field that is a pointer to the place that it points to.
func (r *rowType) follow(f *field) {
	if f.typ.Kind() != reflect.Pointer {
		return
	}
	r.pointers = append(r.pointers, structPointer{base: f.base, offset: f.offset, target: f.typ.Elem()})
	r.bases = append(r.bases, nil)
	f.typ, f.base, f.offset = f.typ.Elem(), len(r.pointers), 0
}

// addFields adds the fields of the struct at parent. enclosing has the structs that embed it.
func (r *rowType) addFields(parent field, readTag tagReader, enclosing []reflect.Type) error {
	enclosing = append(enclosing, parent.typ)
	for structField := range parent.typ.Fields() {
		f := field{
			path: parent.path + "." + structField.Name, typ: structField.Type,
			base: parent.base, offset: parent.offset + structField.Offset, depth: len(enclosing),
		}
		var err error
		f.tag, err = readTag(structField)
		if err != nil {
			return fmt.Errorf("field %s: %w", f.path, err)
		}
		target := f.typ
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		switch {
		case f.skip:
		case structField.Anonymous && !f.named && slices.Contains(enclosing, target):
		case structField.Anonymous && !f.named && isEmbeddedRow(target):
			r.follow(&f)
			err = r.addFields(f, readTag, enclosing)
		case structField.IsExported():
			err = r.addField(f)
		case structField.Tag.Get("db") != "":
			err = fmt.Errorf("field %s has a db tag, but is not exported", f.path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isEmbeddedRow reports whether an embedded type is a group of columns, and not the value of one.
func isEmbeddedRow(t reflect.Type) bool {
	return isPlainStruct(t) || (hasColumnFields(t) && !implements(t, scannerType) && !implements(t, textUnmarshalerType))
}

func (r *rowType) addField(f field) (err error) {
	f.converter, err = newConverter(f.typ, f.options)
	if err != nil {
		return fmt.Errorf(`field %s: %w; add the tag db:"-" to leave it out`, f.path, err)
	}
	r.fields = append(r.fields, &f)
	return nil
}

// removeShadowed drops each embedded field whose column is also wanted by a field nearer the top.
func (r *rowType) removeShadowed() {
	all := slices.Clone(r.fields)
	r.fields = slices.DeleteFunc(r.fields, func(f *field) bool {
		return slices.ContainsFunc(all, func(other *field) bool {
			return other.depth < f.depth && equalWithoutUnderscores(other.name, f.name)
		})
	})
}

// binding pairs a field with the index of its column.
type binding struct {
	field  *field
	column int
	name   string
}

// bind matches the fields to the columns that have these names. A column whose name is empty matches nothing.
func (r *rowType) bind(names []string) (bound []binding, unbound []*field, err error) {
	if r.isMap {
		return bindMap(names), nil, nil
	}
	for _, f := range r.fields {
		column, err := f.find(names)
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("field %s: %w", f.path, err)
		case column < 0:
			unbound = append(unbound, f)
		default:
			bound = append(bound, binding{field: f, column: column, name: names[column]})
		}
	}
	return bound, unbound, nil
}

func bindMap(names []string) (bound []binding) {
	for column, name := range names {
		if name == "" {
			continue
		}
		f := &field{path: "the map", typ: mapType, converter: converter{accepts: everyColumn}}
		f.set = func(p unsafe.Pointer, v *value) (err error) {
			(*(*map[string]any)(p))[name], err = toAny(v)
			return err
		}
		f.setNull = func(p unsafe.Pointer) error { return f.set(p, &value{}) }
		bound = append(bound, binding{field: f, column: column, name: name})
	}
	return bound
}

// open prepares to fill the row at p. It copies the map or the structs that the row points to, since readers may share them.
func (r *rowType) open(p unsafe.Pointer, columns int) {
	r.bases[0] = p
	if r.isMap {
		fresh := make(map[string]any, columns)
		maps.Copy(fresh, *(*map[string]any)(p))
		*(*map[string]any)(p) = fresh
	}
	for i, pointer := range r.pointers {
		slot := (*unsafe.Pointer)(unsafe.Add(r.bases[pointer.base], pointer.offset))
		fresh := reflect.New(pointer.target)
		if *slot != nil {
			fresh.Elem().Set(reflect.NewAt(pointer.target, *slot).Elem())
		}
		*slot = fresh.UnsafePointer()
		r.bases[i+1] = *slot
	}
}

// store sets a field of the open row.
func (r *rowType) store(b *binding, v *value) error {
	if err := b.field.convert(r.bases[b.field.base], v); err != nil {
		return fmt.Errorf("column %q has the value %s, which does not fit %s: %w", b.name, v, b.field, err)
	}
	return nil
}
