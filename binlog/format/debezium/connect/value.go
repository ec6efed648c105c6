package connect

import (
	"bytes"
	"math"
	"slices"
)

// Value is a value of any [Type]. Its schema says which field holds it.
type Value struct {
	Null  bool
	Int   int64
	Float float64
	Bytes []byte
	Items []Value
}

// Null is the null of every type. It must not be changed.
var Null = &Value{Null: true}

// Text returns a value of the type [String].
func Text(text string) *Value { return &Value{Bytes: []byte(text)} }

// Integer returns a value of any of the integer types.
func Integer(number int64) *Value { return &Value{Int: number} }

// Bool returns a value of the type [Boolean].
func Bool(truth bool) *Value {
	if truth {
		return Integer(1)
	}
	return Integer(0)
}

// Composite returns a value of the type [Array], [Map] or [Struct].
func Composite(items ...*Value) *Value {
	composite := &Value{Items: make([]Value, len(items))}
	for i, item := range items {
		composite.Items[i] = *item
	}
	return composite
}

// Equal reports whether two values of one schema are the same.
func (v Value) Equal(other Value) bool {
	if v.Null || other.Null {
		return v.Null == other.Null
	}
	return v.Int == other.Int && math.Float64bits(v.Float) == math.Float64bits(other.Float) &&
		bytes.Equal(v.Bytes, other.Bytes) && slices.EqualFunc(v.Items, other.Items, Value.Equal)
}
