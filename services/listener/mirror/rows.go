package mirror

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/internal/changes"
	"heaviside/internal/rowlog"
)

// rowMapper mirrors the whole rows of any table with a primary key. A record's key is the row's
// primary key, as [changes.AppendKey] spells it. Its value is the row as a JSON object, with its members sorted by name.
//
// A row that came without some columns, because it is too large for Kafka, is
// deleted from the output until those columns arrive.
//
// The fields after indexes are buffers that save an allocation for each row.
type rowMapper struct {
	// keyColumns names the primary key's columns, in key order and in lower case.
	keyColumns []string
	// keyStart is the latest Kafka key as far as its last value. A key that adds only one value to that has the same columns.
	keyStart []byte
	// isIndexDue is set while a cascade waits for a commit before it builds its index.
	isIndexDue bool
	indexes    []*rowIndex

	keyMembers, data, old []changes.Member
	dataOrder, oldOrder   columnOrder
	row                   partialRow
	keyValues             [][]byte
	key, oldKey, value    []byte
}

// errNoKey means that none of a table's rows can be mirrored.
var errNoKey = errors.New("the row has no key to be mirrored under")

func (m *rowMapper) apply(message *changes.Message, rows Rows) (err error) {
	if err := m.readKeyColumns(message.Key); err != nil {
		return fmt.Errorf("%w: %w", errNoKey, err)
	}
	if err := m.readImages(message); err != nil {
		return err
	}
	m.key, err = m.appendKey(m.key[:0], m.data, nil)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoKey, err)
	}
	if message.Type == changes.Delete {
		rows.Set(m.key, nil)
		return nil
	}

	row := &m.row
	row.load(nil)
	m.oldKey = append(m.oldKey[:0], m.key...)
	if message.Type == changes.Update {
		m.oldKey, _ = m.appendKey(m.oldKey[:0], m.data, m.old) // It cannot fail, since data has every column.
		// A partial row image lacks the columns that did not change, so start from the stored row.
		row.load(rows.Get(m.oldKey))
	}
	// Under output_nulls=false, data also lacks the columns that became NULL, so drop every changed column.
	row.overlay(m.data, m.old, message.Omitted.Old)
	row.setUnknown(message.Omitted.Data)
	m.store(rows)
	if len(row.unknown) > 0 {
		return fmt.Errorf("the row is too large for Kafka, and came without %s. It is left out of the mirror until it comes whole",
			strings.Join(row.unknown, ", "))
	}
	return nil
}

// readImages fills m.data and m.old, each sorted by name.
func (m *rowMapper) readImages(message *changes.Message) error {
	m.data = m.dataOrder.sorted(m.data[:0], message.Data)
	m.old = m.oldOrder.sorted(m.old[:0], message.Old)
	return message.RowError
}

// columnOrder is the order that last sorted a row's columns. It nearly always sorts the next row's too.
type columnOrder []int

// sorted appends a row's columns to the empty dst, sorted by name.
func (o *columnOrder) sorted(dst, row []changes.Member) []changes.Member {
	if len(*o) != len(row) {
		*o = (*o)[:0]
		for i := range row {
			*o = append(*o, i)
		}
	}
	slices.SortFunc(*o, func(a, b int) int { return cmp.Or(bytes.Compare(row[a].Name, row[b].Name), a-b) })
	for _, i := range *o {
		dst = append(dst, row[i])
	}
	return dst
}

// store writes m.row under m.key, and deletes m.oldKey if that differs.
func (m *rowMapper) store(rows Rows) {
	m.value = m.row.append(m.value[:0])
	if !bytes.Equal(m.oldKey, m.key) {
		rows.Set(m.oldKey, nil)
	}
	rows.Set(m.key, m.value)
}

// readKeyColumns takes the key's columns from a Kafka key in Maxwell's hash format, such as {"database":"shop","table":"item","pk.id":1}.
func (m *rowMapper) readKeyColumns(kafkaKey []byte) (err error) {
	if rest, isAlike := bytes.CutPrefix(kafkaKey, m.keyStart); isAlike && len(m.keyStart) > 0 && bytes.IndexByte(rest, ',') < 0 {
		return nil
	}
	m.keyStart = m.keyStart[:0]
	m.keyMembers, err = changes.Members(m.keyMembers[:0], kafkaKey)
	if err != nil || len(m.keyMembers) == 0 {
		return errors.New("the message's key is not in kafka_key_format=hash")
	}
	count := 0
	for _, member := range m.keyMembers {
		column, isColumn := bytes.CutPrefix(member.Name, []byte("pk."))
		if !isColumn {
			continue
		}
		if count == len(m.keyColumns) || m.keyColumns[count] != string(column) {
			m.keyColumns = append(m.keyColumns[:count], string(column))
		}
		count++
	}
	m.keyColumns = m.keyColumns[:count]
	if count == 0 {
		return errors.New("the table has no primary key")
	}
	if value := m.keyMembers[len(m.keyMembers)-1].Value; kafkaKey[len(kafkaKey)-1] == '}' {
		start, _ := bytes.CutSuffix(kafkaKey[:len(kafkaKey)-1], value)
		m.keyStart = append(m.keyStart, start...)
	}
	return nil
}

// appendKey appends a row's key on the output topic. A column's value in preferred wins over that in row.
func (m *rowMapper) appendKey(dst []byte, row, preferred []changes.Member) ([]byte, error) {
	m.keyValues = m.keyValues[:0]
	for _, column := range m.keyColumns {
		value := keyValue(preferred, column)
		if value == nil {
			value = keyValue(row, column)
		}
		if value == nil {
			return dst, fmt.Errorf("the row lacks the key column %q", column)
		}
		m.keyValues = append(m.keyValues, value)
	}
	return changes.AppendKey(dst, m.keyValues), nil
}

func keyValue(row []changes.Member, column string) []byte {
	for _, member := range row {
		if bytes.EqualFold(member.Name, []byte(column)) {
			return member.Value
		}
	}
	return nil
}

func byName(a, b changes.Member) int { return bytes.Compare(a.Name, b.Name) }

// valueOf returns a column's value in a sorted row, or nil.
func valueOf(row []changes.Member, name []byte) []byte {
	i, found := slices.BinarySearchFunc(row, changes.Member{Name: name}, byName)
	if !found {
		return nil
	}
	return row[i].Value
}

// partialRow is what the mirror knows of a row.
type partialRow struct {
	// columns is sorted by name. spare is the buffer for its next version.
	columns, spare []changes.Member
	// unknown lists the columns whose values were too large to be sent.
	unknown []string
}

// withheldRow is how a row with unknown columns is stored, after [rowlog.WithheldPrefix].
type withheldRow struct {
	Columns json.RawMessage `json:"columns"`
	Unknown []string        `json:"unknown"`
}

// load reads a value that append has written, or an empty one.
func (r *partialRow) load(value []byte) {
	r.unknown = nil
	if rest, isWithheld := bytes.CutPrefix(value, []byte(rowlog.WithheldPrefix)); isWithheld {
		var stored withheldRow
		_ = json.Unmarshal(rest, &stored)
		value, r.unknown = stored.Columns, stored.Unknown
	}
	r.columns, _ = changes.Members(r.columns[:0], value)
}

// overlay sets the columns in data. Of the others, it drops those in changed and in omitted. data and changed are sorted.
func (r *partialRow) overlay(data, changed []changes.Member, omitted []string) {
	isChanged := func(name []byte) bool { return valueOf(changed, name) != nil || slices.Contains(omitted, string(name)) }
	r.unknown = slices.DeleteFunc(r.unknown, func(name string) bool { return isChanged([]byte(name)) || valueOf(data, []byte(name)) != nil })

	merged := r.spare[:0]
	for _, stored := range r.columns {
		order := -1
		for len(data) > 0 && order < 0 {
			order = byName(data[0], stored)
			if order <= 0 {
				merged = append(merged, data[0])
				data = data[1:]
			}
		}
		if order != 0 && !isChanged(stored.Name) {
			merged = append(merged, stored)
		}
	}
	r.columns, r.spare = append(merged, data...), r.columns
}

func (r *partialRow) setUnknown(names []string) {
	for _, name := range names {
		r.columns = slices.DeleteFunc(r.columns, func(column changes.Member) bool { return string(column.Name) == name })
		if !slices.Contains(r.unknown, name) {
			r.unknown = append(r.unknown, name)
		}
	}
}

// append appends the row as a JSON object. A row with an unknown column is withheld, because the table never had a row that lacks it.
func (r *partialRow) append(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, '{')
	for i, column := range r.columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(changes.AppendName(dst, column.Name), ':')
		dst = changes.AppendValue(dst, column.Value)
	}
	dst = append(dst, '}')
	if len(r.unknown) == 0 {
		return dst
	}
	withheld := mustJSON(withheldRow{Columns: dst[start:], Unknown: r.unknown})
	return append(append(dst[:start], rowlog.WithheldPrefix...), withheld...)
}
