// Package schema holds table definitions and the changes that DDL makes to
// them. It is separate from package catalog so that a program can write DDL
// messages without linking a SQL parser.
//
// The JSON names here are part of the catalogue's stored format.
package schema

// Name identifies a table. An empty Table stands for the database itself.
type Name struct {
	Database, Table string
}

// String returns the name as database.table.
func (n Name) String() string { return n.Database + "." + n.Table }

// Table is the part of a table's definition that decides how its rows are decoded.
// The catalogue never changes a Table that it has returned.
type Table struct {
	// Charset is the default character set, which a new column inherits. It is empty if it is not known.
	Charset    string   `json:"charset,omitempty"`
	Columns    []Column `json:"columns"`
	PrimaryKey []string `json:"primary_key,omitempty"`
	// Indexes has only the indexes that may add hidden columns to a logged row.
	Indexes    []Index    `json:"indexes,omitempty"`
	Versioning Versioning `json:"versioning,omitempty"`
	// Declared is nil unless the catalogue keeps declarations.
	Declared *TableDeclaration `json:"declared,omitempty"`
}

// Column is one declared column.
type Column struct {
	Name string `json:"name"`
	// Type is information_schema's DATA_TYPE, in lower case.
	Type     string `json:"type"`
	Unsigned bool   `json:"unsigned,omitempty"`
	// Charset is set for strings, ENUM and SET, and is "binary" for bytes. It is
	// spelled as it was written, so it may be "utf8" or in upper case.
	Charset string `json:"charset,omitempty"`
	// Length counts the characters of a CHAR or VARCHAR, the bytes of a BINARY or
	// VARBINARY, the bits of a BIT, the digits of a DECIMAL, or the digits in a
	// time's fraction of a second.
	Length int `json:"length,omitempty"`
	// Scale counts the digits after a DECIMAL's point.
	Scale int `json:"scale,omitempty"`
	// Labels are the values that an ENUM or SET allows, in UTF-8.
	Labels []string `json:"labels,omitempty"`
	// JSON marks MariaDB's JSON, which is text with a json_valid check.
	JSON bool `json:"json,omitempty"`
	// RowEnd marks the column of a system-versioned table that is declared AS ROW END.
	RowEnd bool `json:"row_end,omitempty"`
	// Traits play no part in decoding. They tell whether a statement that redefines the column can change a row.
	Traits Traits `json:"traits,omitempty"`
	// Declared is nil unless the catalogue keeps declarations.
	Declared *Declaration `json:"declared,omitempty"`
}

// Traits is a set of facts about a column. A fact that is not in the set is either false or not known.
type Traits uint8

// The facts. Their values are part of the stored format.
const (
	NotNull Traits = 1 << iota
	AutoIncrement
	// Standalone says that no generated column is computed from the column.
	Standalone
	// Generated says that the column is computed from an expression.
	Generated
)

// Has reports whether the set has a fact.
func (t Traits) Has(fact Traits) bool { return t&fact != 0 }

// Index is an index that may add hidden columns to a logged row. MySQL adds one for each expression in an index.
// MariaDB adds one, with a hash, for a UNIQUE index that is too long for its storage engine.
type Index struct {
	// Name is empty if the statement left it to the server.
	Name string `json:"name,omitempty"`
	// Columns is set only while a UNIQUE index is too short to need a hash.
	Columns []string `json:"columns,omitempty"`
	// Hidden is the largest number of columns that the index can add.
	Hidden int `json:"hidden,omitempty"`
}

// Versioning says whether MariaDB keeps a table's history, and in which columns.
type Versioning string

// The kinds of system versioning. The zero value means that a table is not versioned.
const (
	// Implicit adds row_start and row_end after the declared columns.
	Implicit Versioning = "implicit"
	// Explicit uses two of the declared columns.
	Explicit Versioning = "explicit"
)

// Kind is what a statement did, in the words of Maxwell's DDL messages.
type Kind string

// The kinds of [Change].
const (
	DatabaseCreate Kind = "database-create"
	DatabaseAlter  Kind = "database-alter"
	DatabaseDrop   Kind = "database-drop"
	TableCreate    Kind = "table-create"
	TableAlter     Kind = "table-alter"
	TableDrop      Kind = "table-drop"
)

// Change is what one statement did to one table or database.
type Change struct {
	Kind Kind
	// Name and NewName differ only for a table that was renamed.
	Name, NewName Name
	// Charset is the default character set that the statement gave a database.
	Charset string
	// Old and New are a table's definition before and after. Each is nil where
	// the table did not exist or its definition is not known.
	Old, New *Table
}
