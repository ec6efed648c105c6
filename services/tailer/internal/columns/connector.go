package columns

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/internal/retry"
)

// Protect returns a table as a format is to see it, and the table from which Debezium's keys are planned.
// Both are the argument itself if no rule applies. The protection is nil unless some values are kept out.
func (ts *Trackers) Protect(table *row.Table) (protection *Protection, visible, keySource *row.Table) {
	keySource = table
	protection = ts.own.Protect(table)
	if protection != nil {
		keySource = protection.Table
	}
	if len(ts.connectorRules) == 0 {
		return protection, keySource, keySource
	}

	masks := &connectorMasks{table: keySource.Clone()}
	var changesAny, hidesAny bool
	for i := range masks.table.Columns {
		column := &masks.table.Columns[i]
		if column.Hidden {
			continue
		}
		ts.planColumn(masks, i)
		hidesAny = hidesAny || column.Hidden || column.Replacement.Masked
		changesAny = changesAny || hidesAny || column.Replacement.Truncated
	}
	if !changesAny {
		return protection, keySource, keySource
	}
	if hidesAny {
		protection = cmp.Or(protection, new(Protection))
		protection.Table, protection.masks = masks.table, masks
	}
	return protection, masks.table, keySource
}

// planColumn applies the connector's rules to column i of the masks' table.
func (ts *Trackers) planColumn(masks *connectorMasks, i int) {
	t, column := ts.connector, &masks.table.Columns[i]
	name := columnName{t.nameOf(masks.table), column.Name}
	treatment, rule := t.decide(name)
	// MariaDB's JSON is a LONGTEXT.
	isText := slices.Contains([]row.Kind{row.KindText, row.KindEnum, row.KindSet}, column.Kind()) ||
		column.Kind() == row.KindJSON && t.cfg.Server.MariaDB
	switch {
	case treatment == filter.Exclude || ts.isUnlisted(name):
		column.Hidden = true
	case treatment == filter.Keep:
		if rule := ts.truncationOf(name); rule != nil {
			column.Replacement = row.Replacement{Truncated: true, TruncatedTo: rule.Property.Length}
		}
	case isText:
		masks.columns = append(masks.columns, newMaskedColumn(i, rule.Property))
		column.Replacement, column.Masked = row.Replacement{Masked: true, Hashed: treatment == filter.Hash}, false
	case name.isMatchedBy(rule):
		column.Hidden = true
		masks.err = retry.Stopf("%s", unmaskable(name, rule))
	default:
		// The column has the rule from another name, so there is no entry that the user could correct.
		column.Hidden = true
		t.cfg.Log.Warn("a column that has inherited a mask is not text, so it is left out", "column", name.String(), "rule", rule.String())
	}
}

// truncationOf returns the rule that truncates a column, or nil. It hides no secret, so it does not follow a rename.
func (ts *Trackers) truncationOf(column columnName) *filter.ColumnRule {
	for _, rule := range slices.Backward(ts.connectorRules) {
		if rule.Truncates() && column.isMatchedBy(rule) {
			return rule
		}
	}
	return nil
}

// connectorMasks replaces the values that a connector masks or hashes, in one shape of a table.
// Cutting them is left to the format, since Debezium cuts a value only once it has converted it.
type connectorMasks struct {
	table   *row.Table
	columns []maskedColumn
	// err is set if no row may be sent, since a column cannot be masked.
	err error

	// These hold the result of apply.
	change format.Change
	images [2]row.Image
}

type maskedColumn struct {
	index int
	// hasher is nil if every value becomes the asterisks, even NULL.
	asterisks []byte
	hasher    *saltedHasher
	// hashes has the column's value for each of the two images.
	hashes [2][]byte
}

func newMaskedColumn(index int, property *filter.ColumnProperty) maskedColumn {
	if property.Treatment == filter.Hash {
		return maskedColumn{index: index, hasher: &saltedHasher{property: property, digest: property.NewHash()}}
	}
	return maskedColumn{index: index, asterisks: bytes.Repeat([]byte("*"), property.Length)}
}

// apply is [Protection.Apply]. The key's images are those that it is given.
func (m *connectorMasks) apply(change *format.Change) (*format.Change, error) {
	isMarker := change.Before == nil && change.After == nil
	if m.err != nil && !isMarker {
		return nil, m.err
	}
	if len(m.columns) == 0 {
		return change, nil
	}
	m.change = *change
	m.change.KeyBefore, m.change.KeyAfter = change.Before, change.After
	var err error
	m.change.Before, err = m.replace(0, change.Before)
	if err != nil {
		return nil, err
	}
	m.change.After, err = m.replace(1, change.After)
	return &m.change, err
}

// replace puts its result into image n.
func (m *connectorMasks) replace(n int, source *row.Image) (image *row.Image, err error) {
	if source == nil {
		return nil, nil
	}
	image = &m.images[n]
	image.CopyFrom(source, m.table)
	for i := range m.columns {
		column := &m.columns[i]
		switch {
		case !source.Has(column.index):
			// The server did not log it.
		case column.hasher == nil:
			image.SetText(column.index, column.asterisks)
		case !source.HasValue(column.index):
			image.SetNull(column.index)
		default:
			column.hashes[n], err = column.hasher.appendHash(column.hashes[n][:0], source, column.index)
			if err != nil {
				return nil, fmt.Errorf("a value cannot be hashed: %w", err)
			}
			image.SetText(column.index, column.hashes[n])
		}
	}
	return image, nil
}
