package catalog

import (
	"cmp"
	"slices"

	"heaviside/binlog/catalog/schema"
)

const (
	// maxUnstored bounds the definitions that are kept in memory for tables that are not followed.
	maxUnstored = 256
	// maxListedNames keeps a database's record well below Kafka's default limit on the size of a message.
	maxListedNames = 5000
)

// databaseEntry is what the catalogue knows of a database. An entry is replaced and never changed, so that undoing
// a statement only has to put the old pointer back.
type databaseEntry struct {
	// Charset is the default character set, or "" if that is not known.
	Charset string `json:"charset,omitempty"`
	// OtherTables has the sorted names of the tables that have no stored entry. It shows whether a
	// CREATE TABLE IF NOT EXISTS created anything, and which tables a wider filter adds.
	OtherTables []string `json:"others,omitempty"`
	// Views has the sorted names of the views.
	Views []string `json:"views,omitempty"`
	// Unlisted says that the two lists are not kept, so that any table or view may exist.
	Unlisted bool `json:"unlisted,omitempty"`
}

// tableEntry is what the catalogue knows of a table. Like a databaseEntry, it is replaced and never changed.
type tableEntry struct {
	// Definition is nil if the table is unknown. Cause then says why, and Statement has the DDL to blame, if any.
	Definition *schema.Table `json:"definition,omitempty"`
	Cause      string        `json:"cause,omitempty"`
	Statement  string        `json:"statement,omitempty"`
	// Derived marks a table that was created LIKE a followed table, or renamed from one. It is followed too.
	Derived bool `json:"shadow,omitempty"`
	// CheckPending says that the check against the server was postponed until the table's next row.
	CheckPending bool `json:"due,omitempty"`
	// UncheckedEscapes says that a label was written with a backslash, and has not been checked against the server.
	UncheckedEscapes bool `json:"escaped,omitempty"`
	// Superseded is the definition that a check replaced with the server's. If the two differed because of DDL that
	// is not in the binlog, it still holds for the rows that were written before that DDL.
	Superseded *schema.Table `json:"superseded,omitempty"`
}

// isKnown reports whether there is an entry, and it has a definition.
func (e *tableEntry) isKnown() bool { return e != nil && e.Definition != nil }

// unknownTable returns the entry for a table whose definition is not known. The statement may be empty.
func unknownTable(cause, statement string) *tableEntry {
	return &tableEntry{Cause: cause, Statement: shorten(statement, maxQuotedSQL)}
}

// lookUp returns a table's entry, or nil.
func (c *Catalog) lookUp(name schema.Name) *tableEntry {
	return cmp.Or(c.tables[name], c.unstored[name])
}

// mayExist is false only for a table that certainly does not exist.
func (c *Catalog) mayExist(name schema.Name) bool {
	db := c.databases[name.Database]
	if db == nil || db.Unlisted || c.tables[name] != nil {
		return true
	}
	return containsSorted(db.OtherTables, name.Table)
}

// putTable records that a table exists. It stores the entry if the table is followed, and otherwise only the name.
func (c *Catalog) putTable(name schema.Name, entry *tableEntry) {
	if entry != nil && c.quotable(entry.Statement) != entry.Statement {
		discreet := *entry
		discreet.Statement = c.quotable(entry.Statement)
		entry = &discreet
	}
	switch {
	case c.shouldStore(name, entry):
		c.setEntries(name, c.markUnchecked(name, entry), nil)
	case entry.isKnown():
		c.makeRoomForUnstored()
		c.setEntries(name, nil, entry)
	default:
		c.setEntries(name, nil, nil)
	}
	if c.tables[name] == nil {
		c.addOtherTable(name)
	} else {
		c.removeOtherTable(name)
	}
	c.removeView(name)
}

// removeTable records that a table does not exist.
func (c *Catalog) removeTable(name schema.Name) {
	c.setEntries(name, nil, nil)
	c.removeOtherTable(name)
}

// shouldStore is true of every captured table, and of the other followed tables while their definitions are known.
func (c *Catalog) shouldStore(name schema.Name, entry *tableEntry) bool {
	if c.isCaptured(name) {
		return true
	}
	return entry.isKnown() && (entry.Derived || c.isFollowed(name) || c.isOnlyDescribed(name))
}

// setEntries sets a table's stored and unstored entries, of which at least one is nil.
func (c *Catalog) setEntries(name schema.Name, stored, unstored *tableEntry) {
	if c.tables[name] != stored {
		c.dirty[name] = true
	}
	setWithUndo(c, c.tables, name, stored)
	setWithUndo(c, c.unstored, name, unstored)
}

// makeRoomForUnstored evicts arbitrary entries. If an evicted table is needed after all, the server is asked for it.
func (c *Catalog) makeRoomForUnstored() {
	for name := range c.unstored {
		if len(c.unstored) < maxUnstored {
			return
		}
		delete(c.unstored, name)
	}
}

// tablesIn returns the tables of a database that have an entry, stored or not.
func (c *Catalog) tablesIn(database string) []schema.Name {
	var names []schema.Name
	for _, entries := range []map[schema.Name]*tableEntry{c.tables, c.unstored} {
		for name := range entries {
			if name.Database == database {
				names = append(names, name)
			}
		}
	}
	return names
}

// database returns a copy of a database's entry. A system database, or one that the account cannot see, has no entry,
// and gets one which says that nothing is known.
func (c *Catalog) database(name string) databaseEntry {
	if db := c.databases[name]; db != nil {
		return *db
	}
	return databaseEntry{Unlisted: true}
}

// putDatabase replaces a database's entry, or with nil removes it. It drops lists that have grown too long to store.
func (c *Catalog) putDatabase(name string, db *databaseEntry) {
	if db != nil && (db.Unlisted || len(db.OtherTables)+len(db.Views) > maxListedNames) {
		db = &databaseEntry{Charset: db.Charset, Unlisted: true}
	}
	c.dirty[schema.Name{Database: name}] = true
	setWithUndo(c, c.databases, name, db)
}

func (c *Catalog) addOtherTable(name schema.Name) {
	db := c.database(name.Database)
	if !db.Unlisted && !containsSorted(db.OtherTables, name.Table) {
		db.OtherTables = withName(db.OtherTables, name.Table)
		c.putDatabase(name.Database, &db)
	}
}

func (c *Catalog) removeOtherTable(name schema.Name) {
	db := c.database(name.Database)
	if !db.Unlisted && containsSorted(db.OtherTables, name.Table) {
		db.OtherTables = withoutName(db.OtherTables, name.Table)
		c.putDatabase(name.Database, &db)
	}
}

func containsSorted(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}

// withName returns a copy of a sorted list, with a name that it did not have.
func withName(names []string, name string) []string {
	i, _ := slices.BinarySearch(names, name)
	return slices.Concat(names[:i], []string{name}, names[i:])
}

// withoutName returns a copy of a sorted list, without a name that it had.
func withoutName(names []string, name string) []string {
	i, _ := slices.BinarySearch(names, name)
	return slices.Concat(names[:i], names[i+1:])
}
