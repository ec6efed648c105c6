package listener

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// rowWrites is the [mapping] for any table. A row's key is its primary key:
// the bare value of one column, or a JSON array of several. Its value is the row as a JSON object.
func rowWrites(m message, current func(key string) string) (writes []write, err error) {
	columns, err := keyColumns(m.key)
	if err != nil {
		return nil, err
	}
	var data, old map[string]json.RawMessage
	if err := json.Unmarshal(m.Data, &data); err != nil {
		return nil, fmt.Errorf("the row cannot be read: %w", err)
	}
	if m.Old != nil {
		if err := json.Unmarshal(m.Old, &old); err != nil {
			return nil, fmt.Errorf("the old row cannot be read: %w", err)
		}
	}
	key, err := rowKey(columns, data)
	if err != nil {
		return nil, err
	}
	if m.Type == "delete" {
		return []write{{key: key}}, nil
	}
	row := partialRow{Columns: map[string]json.RawMessage{}}
	if m.Type == "update" {
		before := maps.Clone(data)
		maps.Copy(before, old)
		was, _ := rowKey(columns, before) // it has every column that data has
		if was != key {
			writes = append(writes, write{key: was})
		}
		// A partial row image lacks the columns that did not change, and output_nulls=false the new nulls.
		row.read(current(was))
		for _, changed := range slices.AppendSeq(m.Omitted.Old, maps.Keys(old)) {
			row.set(changed, nil)
		}
	}
	for name, value := range data {
		row.set(name, value)
	}
	for _, name := range m.Omitted.Data {
		row.set(name, nil)
		row.Unknown = append(row.Unknown, name)
	}
	if len(row.Unknown) > 0 {
		err = fmt.Errorf("the row is too large for Kafka, and came without %s. It is left out of the mirror until it comes whole", strings.Join(row.Unknown, ", "))
	}
	return append(writes, write{key, row.String()}), err
}

// partialRow is what is known of a row.
type partialRow struct {
	Columns map[string]json.RawMessage `json:"columns"`
	// Unknown lists the columns whose values were too large to be sent.
	Unknown []string `json:"unknown"`
}

// read takes in the text that String gave, or "" for a row that is new to us.
func (r *partialRow) read(text string) {
	if rest, withheld := strings.CutPrefix(text, withheldPrefix); withheld {
		_ = json.Unmarshal([]byte(rest), r)
	} else {
		_ = json.Unmarshal([]byte(text), &r.Columns)
	}
}

// set gives a column its value. With nil, the row has no such member.
func (r *partialRow) set(name string, value json.RawMessage) {
	r.Unknown = slices.DeleteFunc(r.Unknown, func(unknown string) bool { return unknown == name })
	if value == nil {
		delete(r.Columns, name)
	} else {
		r.Columns[name] = value
	}
}

// String returns the row as a JSON object. A row with an unknown column is withheld, since the table has no such row.
func (r *partialRow) String() string {
	if len(r.Unknown) > 0 {
		return withheldPrefix + string(mustJSON(r))
	}
	return string(mustJSON(r.Columns))
}

// keyColumns reads the primary key's columns, in order and in lower case, from a Kafka key in Maxwell's hash format.
func keyColumns(kafkaKey []byte) (columns []string, err error) {
	in := json.NewDecoder(bytes.NewReader(kafkaKey))
	if open, _ := in.Token(); open != json.Delim('{') {
		return nil, errors.New("the message's key is not in kafka_key_format=hash")
	}
	for in.More() {
		name, err := in.Token()
		if err == nil {
			err = in.Decode(new(json.RawMessage))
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

func rowKey(columns []string, row map[string]json.RawMessage) (string, error) {
	values := make([]json.RawMessage, len(columns))
	for i, column := range columns {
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
	text := string(values[0])
	_ = json.Unmarshal(values[0], &text) // only a string is unquoted
	return text, nil
}
