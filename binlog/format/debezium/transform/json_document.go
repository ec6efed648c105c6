package transform

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"heaviside/binlog/format/debezium/connect"
)

// maxJSONDepth is the limit of Debezium's parser too.
const maxJSONDepth = 1000

// maxJSONValues bounds the memory that one payload takes. Only a test changes it.
var maxJSONValues = 1 << 20

// The reasons why a payload is not expanded. They are logged, so none quotes the payload.
var (
	errNotText       = errors.New("its column does not hold text")
	errNotObject     = errors.New("it does not start with {")
	errNotJSON       = errors.New("it is not valid JSON")
	errHugeInteger   = errors.New("it has a whole number that does not fit in 64 bits")
	errTooDeep       = fmt.Errorf("it nests more than %d levels", maxJSONDepth)
	errTooManyValues = fmt.Errorf("it has more than %d values", maxJSONValues)
)

// document is a parsed JSON object. Its memory is reused for the next one.
type document struct {
	// tokens has each value, followed by those inside it.
	tokens []token
	// outline has the names and types, without the values, and with a run of like items in an array written once.
	// Documents with the same outline have the same schema.
	outline []byte

	decoder jx.Decoder
	texts   []byte
	// refusal is why valid JSON could not be read.
	refusal error
}

// token is one JSON value.
type token struct {
	// name is set for a member of an object.
	name []byte
	// kind is 0 for a null.
	kind   connect.Type
	scalar connect.Value
	// end is the index of the first token that is not inside this one.
	end int
}

// The bytes of an outline that are not a token's kind.
const outlineName, outlineEnd = ':', ';'

// parse ignores whatever follows the object, as Debezium does.
func (d *document) parse(text []byte) error {
	if !bytes.HasPrefix(text, []byte("{")) {
		return errNotObject
	}
	d.tokens, d.outline, d.texts, d.refusal = d.tokens[:0], d.outline[:0], slices.Grow(d.texts[:0], len(text)), nil
	d.decoder.ResetBytes(text)
	err := d.parseValue(nil, 0)
	switch {
	case d.refusal != nil:
		return d.refusal
	case err != nil:
		return errNotJSON
	}
	return nil
}

func (d *document) refuse(cause error) error {
	d.refusal = cause
	return cause
}

func (d *document) parseValue(name []byte, depth int) (err error) {
	at := len(d.tokens)
	if at == maxJSONValues {
		return d.refuse(errTooManyValues)
	}
	d.tokens = append(d.tokens, token{})
	parsed := token{name: name}
	switch next := d.decoder.Next(); {
	case next != jx.Object && next != jx.Array:
		parsed.kind, parsed.scalar, err = d.parseScalar(next)
		d.outline = append(d.outline, byte(parsed.kind))
	case depth == maxJSONDepth:
		err = d.refuse(errTooDeep)
	case next == jx.Object:
		parsed.kind, err = connect.Struct, d.parseObject(depth+1)
	default:
		parsed.kind, err = connect.Array, d.parseArray(depth+1)
	}
	parsed.end = len(d.tokens)
	d.tokens[at] = parsed
	return err
}

func (d *document) parseObject(depth int) error {
	d.outline = append(d.outline, byte(connect.Struct))
	err := d.decoder.ObjBytes(func(_ *jx.Decoder, name []byte) error {
		d.outline = appendSized(append(d.outline, outlineName), name)
		return d.parseValue(name, depth)
	})
	d.outline = append(d.outline, outlineEnd)
	return err
}

func (d *document) parseArray(depth int) error {
	d.outline = append(d.outline, byte(connect.Array))
	previous := len(d.outline)
	err := d.decoder.Arr(func(*jx.Decoder) error {
		start := len(d.outline)
		err := d.parseValue(nil, depth)
		if bytes.Equal(d.outline[previous:start], d.outline[start:]) {
			d.outline = d.outline[:start]
		} else {
			previous = start
		}
		return err
	})
	d.outline = append(d.outline, outlineEnd)
	return err
}

func (d *document) parseScalar(next jx.Type) (kind connect.Type, value connect.Value, err error) {
	switch next {
	case jx.String:
		start := len(d.texts)
		d.texts, err = d.decoder.StrAppend(d.texts)
		return connect.String, connect.Value{Bytes: d.texts[start:]}, err
	case jx.Bool:
		truth, err := d.decoder.Bool()
		if truth {
			value.Int = 1
		}
		return connect.Boolean, value, err
	case jx.Number:
		return d.parseNumber()
	}
	return 0, *connect.Null, d.decoder.Null()
}

// parseNumber gives a whole number the smaller of int32 and int64 that holds it.
func (d *document) parseNumber() (kind connect.Type, value connect.Value, err error) {
	digits, err := d.decoder.Raw()
	if err != nil {
		return 0, value, err
	}
	if bytes.ContainsAny(digits, ".eE") {
		value.Float, _ = strconv.ParseFloat(string(digits), 64) // one that is out of range is infinite, as in Java
		return connect.Float64, value, nil
	}
	value.Int, err = strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		return 0, value, d.refuse(errHugeInteger)
	}
	if value.Int < math.MinInt32 || value.Int > math.MaxInt32 {
		return connect.Int64, value, nil
	}
	return connect.Int32, value, nil
}

// children yields the index of each member of an object, or of each item of an array.
func (d *document) children(parent int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := parent + 1; i < d.tokens[parent].end; i = d.tokens[i].end {
			if !yield(i) {
				return
			}
		}
	}
}
