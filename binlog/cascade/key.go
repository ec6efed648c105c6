package cascade

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// key is a cascading foreign key in a graph.
type key struct {
	*binlog.ForeignKey
	child, parent          *table
	columns, parentColumns []int
	// collations has an element for each column. It is nil where values are equal only if their bytes are.
	collations []*collation
	// chain is the number of the key's hash table in the child's index.
	chain int
	// onDelete and onUpdate are nil for a rule that changes no row.
	onDelete, onUpdate *firing
	// mismatch is set if the columns on the two sides differ so much that the engine cannot compare their values.
	mismatch string
}

func newKey(declared *binlog.ForeignKey, child, parent *table, definitions *definitions) *key {
	k := &key{ForeignKey: declared, child: child, parent: parent, chain: firstKeyChain + len(child.keys)}
	for i, name := range declared.Columns {
		k.columns = append(k.columns, child.keep(name))
		k.parentColumns = append(k.parentColumns, parent.keep(declared.ParentColumns[i]))
		own, referenced := k.sides(i)
		k.collations = append(k.collations, definitions.collationOf(own, referenced))
		if !areComparable(own, referenced) {
			k.mismatch = fmt.Sprintf("foreign key %s has the column %s, whose values cannot be compared with its parent's", k, own.Name)
		}
	}
	if declared.OnDelete != "" {
		k.onDelete = &firing{key: k, rule: declared.OnDelete, deletes: declared.OnDelete == binlog.Cascade}
	}
	if declared.OnUpdate != "" {
		k.onUpdate = &firing{key: k, rule: declared.OnUpdate}
	}
	return k
}

// sides returns the key's column i in the child and in the parent.
func (k *key) sides(i int) (own, referenced *column) {
	return k.child.kept[k.columns[i]], k.parent.kept[k.parentColumns[i]]
}

// areComparable reports whether equal values of two columns have the same stored form, apart from what a collation ignores.
// InnoDB compares that form, so it would take one ENUM's label for another's, or one DECIMAL's digits for another's.
func areComparable(a, b *column) bool {
	if a.Kind() != b.Kind() {
		return false
	}
	switch a.Kind() {
	case row.KindUnknown, row.KindFloat, row.KindDouble: // zero has two forms
		return false
	case row.KindText:
		return a.collation == b.collation
	case row.KindBytes:
		return a.SQLType == b.SQLType && (a.SQLType == "varbinary" || a.Meta == b.Meta)
	default:
		return a.Type == b.Type && a.Meta == b.Meta && slices.Equal(a.Labels, b.Labels)
	}
}

// isCollated reports whether rows can refer to one parent in different spellings.
func (k *key) isCollated() bool {
	return slices.ContainsFunc(k.collations, func(c *collation) bool { return c != nil })
}

// paddingMatters reports whether the spaces with which InnoDB pads a CHAR can decide what a cascade does to a VARCHAR,
// or the other way round. old and updated are the parent's row, and updated is nil unless its values are copied.
func (k *key) paddingMatters(old, updated record) bool {
	for i, parentColumn := range k.parentColumns {
		own, referenced := k.sides(i)
		if own.Kind() != row.KindText || own.SQLType == referenced.SQLType {
			continue
		}
		text := old.at(parentColumn).canonical()
		if !padsSpaces(own.collation) && (own.pads(text) || referenced.pads(text)) {
			return true
		}
		if updated != nil && referenced.pads(updated.at(parentColumn).canonical()) {
			return true
		}
	}
	return false
}

// pads reports whether the column stores a text with spaces at its end. text is nil for NULL.
func (c *column) pads(text []byte) bool {
	width := minCharacterBytes(c.Charset)
	isShort := text != nil && c.SQLType == "char" && len(text) < c.characters*width
	return isShort || bytes.IndexByte(text[max(len(text)-width, 0):], ' ') >= 0
}

var hashSeed = maphash.MakeSeed()

// mix adds one column to a hash.
func mix(hash uint64, data []byte) uint64 {
	const oddMultiplier = 0x9e3779b97f4a7c15
	return hash*oddMultiplier + maphash.Bytes(hashSeed, data)
}

// hash is the same for any two of the child's records that refer to the same parent. It is unlinked if a column is NULL.
// buffer is scratch space.
func (k *key) hash(ctx context.Context, r record, buffer *[]byte) (uint32, error) {
	var hash uint64
	for i, column := range k.columns {
		data := r.at(column).canonical()
		if data == nil {
			return unlinked, nil
		}
		if collation := k.collations[i]; collation != nil {
			var err error
			data, err = collation.appendWeights(ctx, (*buffer)[:0], data)
			if err != nil {
				return 0, err
			}
			*buffer = data
		}
		hash = mix(hash, data)
	}
	return linkedHash(hash), nil
}

// prepare readies the key's collations for the hashes of up to textsPerQuery records.
func (k *key) prepare(ctx context.Context, records []record) error {
	for i, collation := range k.collations {
		if collation == nil {
			continue
		}
		texts := make([][]byte, len(records))
		for j, r := range records {
			texts[j] = r.at(k.columns[i]).canonical()
		}
		if err := collation.prepare(ctx, texts); err != nil {
			return err
		}
	}
	return nil
}

// matches reports whether two of the child's records, neither with a NULL in the key, refer to the same parent.
func (k *key) matches(ctx context.Context, a, b record) (bool, error) {
	for i, column := range k.columns {
		first, second := a.at(column), b.at(column)
		if bytes.Equal(first, second) {
			continue
		}
		if k.collations[i] == nil {
			return false, nil
		}
		if equal, err := k.collations[i].equal(ctx, first.canonical(), second.canonical()); !equal {
			return false, err
		}
	}
	return true, nil
}
