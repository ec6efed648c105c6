package columns

import (
	"fmt"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/internal/infoschema"
	"heaviside/internal/onlineddl"
	"heaviside/internal/retry"
)

// requestCondition is the bootstrap table's column for a request's WHERE, which may quote protected values.
const requestCondition = "where_clause"

// Protection applies the rules to the rows of one shape of a table.
type Protection struct {
	// Table is what a format is to see. An excluded column is hidden, and a hashed or masked one is a text column.
	Table *row.Table

	replaced []replacedColumn
	// keyErr is set if no row may be sent, since part of the primary key is masked or excluded.
	keyErr error
	hasher *hasher
	// masks is nil unless a connector's rules keep values out. They apply last.
	masks *connectorMasks

	// These hold the result of Apply.
	change        format.Change
	before, after protectedImage
}

// replacedColumn is a column that is hashed or masked.
type replacedColumn struct {
	index  int
	kind   row.Kind
	masked bool
}

type protectedImage struct {
	image row.Image
	// hashes has an entry for each replaced column.
	hashes []hexHash
}

// Protect returns nil if the rules leave every column of the table as it is.
func (t *Tracker) Protect(table *row.Table) *Protection {
	if !t.HasRules() {
		return nil
	}
	name := t.nameOf(table)
	p := &Protection{Table: table.Clone(), hasher: t.hasher}
	changesAny := false
	for i := range table.Columns {
		column := &table.Columns[i]
		treatment := t.Treatment(name, column.Name)
		if name == t.cfg.RequestTable && strings.EqualFold(column.Name, requestCondition) {
			treatment = max(treatment, filter.Mask)
		}
		if column.Hidden || treatment == filter.Keep {
			continue
		}
		changesAny = true
		if treatment == filter.Exclude {
			p.Table.Columns[i].Hidden = true
			continue
		}
		p.replaced = append(p.replaced, replacedColumn{index: i, kind: column.Kind(), masked: treatment == filter.Mask})
		p.Table.Columns[i] = column.AsText()
		p.Table.Columns[i].Masked = treatment == filter.Mask
	}
	if !changesAny {
		return nil
	}
	p.before.hashes = make([]hexHash, len(p.replaced))
	p.after.hashes = make([]hexHash, len(p.replaced))

	for _, i := range table.PrimaryKey {
		problem, found := t.unusableKey(columnName{name, table.Columns[i].Name})
		if !found || table.Columns[i].RowEnd { // the end of a row's period is no part of a message's key
			continue
		}
		p.Table.PrimaryKey = nil
		if table.Declared != nil {
			p.Table.Declared = new(*table.Declared)
			p.Table.Declared.Key = nil
		}
		if t.needsKey(name) {
			p.keyErr = retry.Stopf("%s", problem)
		}
	}
	return p
}

func (t *Tracker) nameOf(table *row.Table) binlog.TableName {
	return t.cfg.Server.Name(binlog.TableName{Database: table.Database, Table: table.Name})
}

// needsKey is false for the tables that a rule takes only by the way. Their rows go without a key, and do not stop the tailer.
func (t *Tracker) needsKey(table binlog.TableName) bool {
	isCopy := strings.HasPrefix(table.Table, "_") && len(possibleOriginals(table)) > 0 || onlineddl.IsShadow(table.Table)
	return !isCopy && !t.isInternal(table.Database)
}

// isInternal reports whether a database is the server's or the tailer's own.
func (t *Tracker) isInternal(database string) bool {
	return infoschema.IsSystemSchema(database) || database == t.cfg.RequestTable.Database
}

// Apply returns a copy of the change whose values are replaced. The copy is valid until the next call.
func (p *Protection) Apply(change *format.Change) (*format.Change, error) {
	change, err := p.applyOwn(change)
	if err != nil || p.masks == nil {
		return change, err
	}
	return p.masks.apply(change)
}

// applyOwn is Apply for the option columns.
func (p *Protection) applyOwn(change *format.Change) (*format.Change, error) {
	isMarker := change.Before == nil && change.After == nil
	if p.keyErr != nil && !isMarker {
		return nil, p.keyErr
	}
	if len(p.replaced) == 0 {
		return change, nil
	}
	p.change = *change
	var err error
	p.change.After, err = p.replace(&p.after, change.After)
	if err != nil {
		return nil, err
	}
	p.change.Before, err = p.replace(&p.before, change.Before)
	return &p.change, err
}

func (p *Protection) replace(result *protectedImage, source *row.Image) (*row.Image, error) {
	if source == nil {
		return nil, nil
	}
	image := &result.image
	image.CopyFrom(source, p.Table)
	for n, column := range p.replaced {
		switch {
		case !source.Has(column.index):
			// The server did not log it.
		case source.IsNull(column.index):
			image.SetNull(column.index)
		case column.masked:
			image.SetMask(column.index)
		default:
			if err := p.hasher.hash(&result.hashes[n], source, column.index, column.kind); err != nil {
				return nil, fmt.Errorf("a value cannot be hashed: %w", err)
			}
			image.SetText(column.index, result.hashes[n][:])
		}
	}
	return image, nil
}
