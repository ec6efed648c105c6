package mirror

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/internal/changes"
)

// columnValues has a row's values as JSON, by column name.
type columnValues = map[string]json.RawMessage

// MapRows is the [Mapping] that mirrors the whole rows of any table with a primary
// key. A record's key is the row's primary key: the bare value of a single column,
// or a JSON array of several. Its value is the row as a JSON object.
//
// A row that came without some columns, because it is too large for Kafka, is
// deleted from the output until those columns arrive.
func MapRows(message changes.Message, current func(key string) string) ([]Write, error) {
	keyColumns, err := primaryKeyColumns(message.Key)
	if err != nil {
		return nil, err
	}
	var data, old columnValues
	if err := json.Unmarshal(message.Data, &data); err != nil {
		return nil, fmt.Errorf("the row cannot be read: %w", err)
	}
	if message.Old != nil {
		if err := json.Unmarshal(message.Old, &old); err != nil {
			return nil, fmt.Errorf("the old row cannot be read: %w", err)
		}
	}
	key, err := rowKey(keyColumns, data)
	if err != nil {
		return nil, err
	}
	if message.Type == changes.Delete {
		return []Write{{Key: key}}, nil
	}

	var writes []Write
	row := partialRow{Columns: columnValues{}}
	if message.Type == changes.Update {
		before := maps.Clone(data)
		maps.Copy(before, old)
		oldKey, _ := rowKey(keyColumns, before) // cannot fail: before has every column that data has
		if oldKey != key {
			writes = append(writes, Write{Key: oldKey})
		}
		// A partial row image lacks the columns that did not change, so start from the stored row.
		row.load(current(oldKey))
		// Under output_nulls=false, data also lacks the columns that became NULL, so drop every changed column.
		for _, changed := range slices.AppendSeq(message.Omitted.Old, maps.Keys(old)) {
			row.remove(changed)
		}
	}
	for name, value := range data {
		row.set(name, value)
	}
	for _, name := range message.Omitted.Data {
		row.setUnknown(name)
	}
	writes = append(writes, Write{Key: key, Value: row.encode()})
	if len(row.Unknown) > 0 {
		return writes, fmt.Errorf("the row is too large for Kafka, and came without %s. It is left out of the mirror until it comes whole",
			strings.Join(row.Unknown, ", "))
	}
	return writes, nil
}

// partialRow is what the mirror knows of a row.
type partialRow struct {
	Columns columnValues `json:"columns"`
	// Unknown lists the columns whose values were too large to be sent.
	Unknown []string `json:"unknown"`
}

// load reads a value that encode returned. An empty value, for a row that the
// mirror has not seen, is not JSON and so leaves r unchanged.
func (r *partialRow) load(value string) {
	if rest, unpublished := strings.CutPrefix(value, UnpublishedPrefix); unpublished {
		_ = json.Unmarshal([]byte(rest), r)
	} else {
		_ = json.Unmarshal([]byte(value), &r.Columns)
	}
}

// encode returns the row as a JSON object. A row with an unknown column is kept
// unpublished, because the table never had a row that lacks the column.
func (r *partialRow) encode() string {
	if len(r.Unknown) > 0 {
		return UnpublishedPrefix + string(mustJSON(r))
	}
	return string(mustJSON(r.Columns))
}

func (r *partialRow) set(column string, value json.RawMessage) {
	r.clearUnknown(column)
	r.Columns[column] = value
}

func (r *partialRow) remove(column string) {
	r.clearUnknown(column)
	delete(r.Columns, column)
}

func (r *partialRow) setUnknown(column string) {
	r.remove(column)
	r.Unknown = append(r.Unknown, column)
}

func (r *partialRow) clearUnknown(column string) {
	r.Unknown = slices.DeleteFunc(r.Unknown, func(unknown string) bool { return unknown == column })
}

// primaryKeyColumns returns the names of the primary key's columns, in key order and
// in lower case. It reads them from a Kafka key in Maxwell's hash format, such as
// {"database":"shop","table":"item","pk.id":1}. Decoding into a map would lose the order.
func primaryKeyColumns(kafkaKey []byte) ([]string, error) {
	decoder := json.NewDecoder(bytes.NewReader(kafkaKey))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("the message's key is not in kafka_key_format=hash")
	}
	var columns []string
	for decoder.More() {
		name, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(new(json.RawMessage)) // skips the member's value
		}
		if err != nil {
			return nil, fmt.Errorf("the message's key cannot be read: %w", err)
		}
		if column, ok := strings.CutPrefix(fmt.Sprint(name), "pk."); ok {
			columns = append(columns, column)
		}
	}
	if columns == nil {
		return nil, errors.New("the table has no primary key")
	}
	return columns, nil
}

// rowKey returns a row's key on the output topic.
func rowKey(keyColumns []string, row columnValues) (string, error) {
	values := make([]json.RawMessage, len(keyColumns))
	for i, column := range keyColumns {
		for name, value := range row {
			if strings.EqualFold(name, column) {
				values[i] = value
			}
		}
		if values[i] == nil {
			return "", fmt.Errorf("the row lacks the key column %q", column)
		}
	}
	if len(values) > 1 {
		return string(mustJSON(values)), nil
	}
	// Unmarshalling removes a string's quotes, and leaves key as it is for any other JSON value.
	key := string(values[0])
	_ = json.Unmarshal(values[0], &key)
	return key, nil
}
