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

// formatVersion is the version of the stored records. A record with a higher one is refused.
const formatVersion = 1

// record is the stored form of the header, a database or a table. Exactly one of its pointers is set.
// The JSON names here, and in the types that it holds, must not change.
type record struct {
	Version  int            `json:"version"`
	Header   *header        `json:"catalog,omitempty"`
	Database *databaseEntry `json:"database,omitempty"`
	Table    *tableEntry    `json:"table,omitempty"`
}

// keyOf returns a record's key: "/" for the header, "database/" or "database/table". The names are escaped.
func keyOf(name schema.Name) string {
	return url.PathEscape(name.Database) + "/" + url.PathEscape(name.Table)
}

// nameOfKey is the inverse of keyOf.
func nameOfKey(key string) schema.Name {
	escapedDatabase, escapedTable, _ := strings.Cut(key, "/")
	database, _ := url.PathUnescape(escapedDatabase)
	table, _ := url.PathUnescape(escapedTable)
	return schema.Name{Database: database, Table: table}
}

// Dirty returns, by key, the records that have changed since the last call, with nil for one that is to be removed.
// Store them atomically with the stream's position.
func (c *Catalog) Dirty() map[string][]byte {
	if len(c.dirty) == 0 {
		return nil
	}
	records := make(map[string][]byte, len(c.dirty))
	for name := range c.dirty {
		records[keyOf(name)] = c.encodeRecord(name)
	}
	c.dirty = map[schema.Name]bool{}
	return records
}

// encodeRecord returns nil for a name that has no entry.
func (c *Catalog) encodeRecord(name schema.Name) []byte {
	var stored record
	switch {
	case name == headerName:
		stored.Header = &c.header
	case name.Table == "":
		stored.Database = c.databases[name.Database]
	default:
		stored.Table = c.tables[name]
	}
	if stored == (record{}) {
		return nil
	}
	stored.Version = formatVersion
	value, _ := json.Marshal(stored) // marshalling strings and numbers cannot fail
	return value
}

// decode fills an empty catalogue from stored records.
func (c *Catalog) decode(records map[string][]byte) error {
	for key, value := range records {
		if value == nil {
			continue
		}
		name := nameOfKey(key)
		if err := c.decodeRecord(name, value); err != nil {
			return fmt.Errorf("the stored definition of %q cannot be read: %w", strings.Trim(name.String(), "."), err)
		}
	}
	return nil
}

func (c *Catalog) decodeRecord(name schema.Name, value []byte) error {
	var stored record
	err := json.Unmarshal(value, &stored)
	switch {
	case stored.Version > formatVersion: // this explains a failure to unmarshal better than the failure itself
		return fmt.Errorf("it has format %d, from a newer Heaviside, and this one reads format %d; run the newer one",
			stored.Version, formatVersion)
	case err != nil:
		return err
	case stored.Header != nil:
		c.header = *stored.Header
	case stored.Database != nil:
		c.databases[name.Database] = stored.Database
	case stored.Table == nil:
		return errors.New("it is empty")
	case stored.Table.isKnown() && !hasValidPrimaryKey(stored.Table.Definition):
		return errors.New("its primary key names a column that it does not have")
	default:
		c.tables[name] = withRowEnd(stored.Table)
	}
	return nil
}

// hasValidPrimaryKey reports whether the table has every column that its primary key names.
func hasValidPrimaryKey(table *schema.Table) bool {
	return !slices.ContainsFunc(table.PrimaryKey, func(name string) bool { return findColumn(table.Columns, name) < 0 })
}

// withRowEnd completes the stored definition of a system-versioned table, if it does not say which of the declared
// columns is AS ROW END. The server puts that column last in the primary key.
func withRowEnd(entry *tableEntry) *tableEntry {
	table := entry.Definition
	if table == nil || table.Versioning != schema.Explicit || findRowEnd(table.Columns) >= 0 {
		return entry
	}
	if len(table.PrimaryKey) == 0 {
		return unknownTable("its stored definition does not say which column ends a row's period", "")
	}
	lastInKey := table.PrimaryKey[len(table.PrimaryKey)-1]
	table.Columns[findColumn(table.Columns, lastInKey)].RowEnd = true
	return entry
}
