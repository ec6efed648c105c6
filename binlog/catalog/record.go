package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

const formatVersion = 1

// record is the stored form of the header, a database or a table.
type record struct {
	Version  int       `json:"version"`
	Header   *header   `json:"catalog,omitempty"`
	Database *database `json:"database,omitempty"`
	Table    *entry    `json:"table,omitempty"`
}

// keyOf is "/" for the header, "database/" or "database/table", with the names escaped.
func keyOf(n schema.Name) string { return url.PathEscape(n.Database) + "/" + url.PathEscape(n.Table) }

// nameOfKey reads a key that keyOf made.
func nameOfKey(key string) (n schema.Name) {
	database, table, _ := strings.Cut(key, "/")
	n.Database, _ = url.PathUnescape(database)
	n.Table, _ = url.PathUnescape(table)
	return n
}

// Dirty returns the records that have changed since the last call, with nil for
// one that is to be removed. Store them atomically with the stream's position.
func (c *Catalog) Dirty() map[string][]byte {
	if len(c.dirty) == 0 {
		return nil
	}
	records := make(map[string][]byte, len(c.dirty))
	for name := range c.dirty {
		var r record
		switch {
		case name == schema.Name{}:
			r.Header = &c.header
		case name.Table == "":
			r.Database = c.databases[name.Database]
		default:
			r.Table = c.tables[name]
		}
		var value []byte
		if r != (record{}) {
			r.Version = formatVersion
			value, _ = json.Marshal(r) // strings and numbers cannot fail
		}
		records[keyOf(name)] = value
	}
	c.dirty = map[schema.Name]bool{}
	return records
}

func (c *Catalog) decode(records map[string][]byte) error {
	for key, value := range records {
		if value == nil {
			continue
		}
		if err := c.decodeRecord(nameOfKey(key), value); err != nil {
			return fmt.Errorf("the stored definition of %q cannot be read: %w", strings.Trim(nameOfKey(key).String(), "."), err)
		}
	}
	return nil
}

func (c *Catalog) decodeRecord(name schema.Name, value []byte) error {
	var r record
	err := json.Unmarshal(value, &r)
	switch {
	case r.Version > formatVersion:
		return fmt.Errorf("it has format %d, from a newer Heaviside, and this one reads format %d; run the newer one", r.Version, formatVersion)
	case err != nil:
		return err
	case r.Header != nil:
		c.header = *r.Header
	case r.Database != nil:
		c.databases[name.Database] = r.Database
	case r.Table == nil:
		return errors.New("it is empty")
	case r.Table.Table != nil && !keyIsSound(r.Table.Table):
		return errors.New("its primary key names a column that it does not have")
	default:
		c.tables[name] = withRowEnd(r.Table)
	}
	return nil
}

func keyIsSound(t *schema.Table) bool {
	return !slices.ContainsFunc(t.PrimaryKey, func(name string) bool { return findColumn(t.Columns, name) < 0 })
}

// withRowEnd completes a stored definition that does not say which declared column
// ends a row's period. The server puts that column last in the primary key.
func withRowEnd(e *entry) *entry {
	t := e.Table
	if t == nil || t.Versioning != schema.Explicit || slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.RowEnd }) {
		return e
	}
	if len(t.PrimaryKey) == 0 {
		return unknown("its stored definition does not say which column ends a row's period", "")
	}
	t.Columns[findColumn(t.Columns, t.PrimaryKey[len(t.PrimaryKey)-1])].RowEnd = true
	return e
}
