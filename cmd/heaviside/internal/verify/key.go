package verify

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heaviside/binlog/row"
	"heaviside/internal/changes"
)

// keyColumns appends the indexes of the columns that are in a record's key. The end of a system-versioned row's period is not.
func keyColumns(dst []int, shape *row.Table) []int {
	for _, i := range shape.PrimaryKey {
		if !shape.Columns[i].RowEnd {
			dst = append(dst, i)
		}
	}
	return dst
}

// keyWriter spells rows' keys as a mirror does. It reuses its memory from row to row.
type keyWriter struct {
	// zeroDateIsNull is the tailer's option output_null_zerodates.
	zeroDateIsNull bool

	columns []int
	values  [][]byte
	text    []byte
}

// key returns a result that is not nil, and that is valid until the next call.
func (w *keyWriter) key(shape *row.Table, image *row.Image) (key []byte, err error) {
	w.columns = keyColumns(w.columns[:0], shape)
	w.values = slices.Grow(w.values[:0], len(w.columns))[:len(w.columns)]
	for n, i := range w.columns {
		if w.zeroDateIsNull && image.IsZeroDate(i) {
			w.values[n] = append(w.values[n][:0], "null"...)
			continue
		}
		w.values[n], err = image.AppendJSON(w.values[n][:0], i)
		if err != nil {
			return nil, err
		}
	}
	w.text = changes.AppendKey(slices.Grow(w.text[:0], 1), w.values)
	return w.text, nil
}

// tuples returns the SQL values under which the table may have the suspect's row, such as "(7, 'a')".
func (s *suspect) tuples(shape *row.Table) []string {
	keys := []string{s.key}
	if s.storedKey != nil && string(s.storedKey) != s.key {
		keys = append(keys, string(s.storedKey))
	}
	var tuples []string
	for _, key := range keys {
		if tuple, err := tupleOf(shape, key); err == nil {
			tuples = append(tuples, tuple)
		}
	}
	return tuples
}

// tupleOf turns a record's key into SQL. It fails if the key does not fit the columns' types.
func tupleOf(shape *row.Table, key string) (string, error) {
	columns := keyColumns(nil, shape)
	values, err := splitKey(key, len(columns))
	if err != nil {
		return "", err
	}
	for n, i := range columns {
		values[n], err = literal(shape.Columns[i], values[n])
		if err != nil {
			return "", err
		}
	}
	return "(" + strings.Join(values, ", ") + ")", nil
}

// splitKey returns the values in a record's key, with no quotes around strings.
func splitKey(key string, count int) ([]string, error) {
	if count == 1 {
		return []string{key}, nil
	}
	var elements []json.RawMessage
	if err := json.Unmarshal([]byte(key), &elements); err != nil || len(elements) != count {
		return nil, errors.New("the key is not an array of the primary key's values")
	}
	values := make([]string, count)
	for n, element := range elements {
		if err := json.Unmarshal(element, &values[n]); err != nil {
			values[n] = string(element) // it is not a string
		}
	}
	return values, nil
}

var smallDecimal = regexp.MustCompile(`^-?\d(\.\d+)?E-\d\d?$`)

// literal turns a value, as a key spells it, into SQL. [row.Literal] checks or encodes all that goes into the statement.
func literal(column row.Column, value string) (string, error) {
	switch column.Kind() {
	case row.KindBytes:
		decoded, err := base64.StdEncoding.DecodeString(value)
		if err != nil {
			return "", err
		}
		value = string(decoded)
	case row.KindDecimal:
		// A small DECIMAL has an exponent, with which the server would read it as a double.
		if smallDecimal.MatchString(value) {
			exact, _ := new(big.Rat).SetString(value) // it reads all that the pattern matches
			value = exact.FloatString(int(column.Meta & 0xff))
		}
	case row.KindFloat:
		// The server widens the column's value, so the literal must be the same double.
		single, err := strconv.ParseFloat(value, 32)
		if err != nil {
			return "", err
		}
		value = strconv.FormatFloat(single, 'e', -1, 64)
	case row.KindSet:
		var labels []string
		if err := json.Unmarshal([]byte(value), &labels); err != nil {
			return "", err
		}
		value = strings.Join(labels, ",")
		column = column.AsText()
	case row.KindText, row.KindEnum:
		column = column.AsText() // which is UTF-8, as the key is
	default:
	}
	return row.Literal(&column, append([]byte{}, value...))
}
