package schema

// Declaration is what DDL says of a column beyond what decodes its values.
// A catalogue keeps declarations only on request, for a format whose messages have schemas.
//
// It follows the text of the statements, as Debezium does, and not what a server makes of them. For example, a column
// of the primary key is Nullable after a MODIFY that does not repeat NOT NULL.
type Declaration struct {
	// TypeName is the type as the statement spelled it, in upper case and without lengths, such as "BOOL", "INTEGER UNSIGNED",
	// "CHAR BINARY" or "NATIONAL VARCHAR". ZEROFILL is written "UNSIGNED ZEROFILL", and SERIAL "BIGINT UNSIGNED".
	// A table that was learnt from the server has the server's spelling, in which BOOL is TINYINT(1).
	TypeName string `json:"type_name"`
	// Length and Scale are the numbers in parentheses after the type. Each is nil if it is not written.
	Length *int `json:"length,omitempty"`
	Scale  *int `json:"scale,omitempty"`
	// Literals are the labels of an ENUM or a SET as they are written. It is nil if each is plain text in single quotes.
	Literals []string `json:"literals,omitempty"`

	// Nullable is true of every column that can hold NULL, and of some that cannot.
	Nullable bool `json:"nullable,omitempty"`
	// Default is nil if the column has none, or DEFAULT NULL.
	Default *Default `json:"default,omitempty"`
	// AutoIncrement is what Debezium reports as both autoIncremented and generated. ON UPDATE sets it too.
	AutoIncrement bool `json:"auto_increment,omitempty"`
	// Comment is what is between the comment's quotes, with its escapes.
	Comment string `json:"comment,omitempty"`
	// Estimated says that no DDL for the column was found. The type is then the server's name for it, and there is no default.
	Estimated bool `json:"estimated,omitempty"`
}

// Default is a column's DEFAULT clause.
type Default struct {
	Kind DefaultKind `json:"kind"`
	// Text is what Debezium converts to the column's type. It is a number as it is written, the digits of a bit or
	// hexadecimal literal, or what is between a string's outer quotes. Debezium does not undo a string's escapes.
	// TRUE and FALSE are the numbers 1 and 0, except in a column of strings.
	Text string `json:"text,omitempty"`
	// Keyword is the TRUE or FALSE, as it is written, that a number stands for.
	Keyword string `json:"keyword,omitempty"`
}

// DefaultKind says how a [Default] is written.
type DefaultKind string

// The kinds of [Default].
const (
	DefaultString DefaultKind = "string"
	DefaultNumber DefaultKind = "number"
	DefaultBits   DefaultKind = "bits"
	DefaultHex    DefaultKind = "hex"
	// DefaultNow is CURRENT_TIMESTAMP or one of its synonyms.
	DefaultNow        DefaultKind = "now"
	DefaultExpression DefaultKind = "expression"
)

// TableDeclaration is what DDL says of a table beyond what decodes its rows. See [Declaration].
type TableDeclaration struct {
	// Key has the columns by which Debezium would key the table's rows: the primary key's, or else those of a unique key.
	Key []string `json:"key,omitempty"`
	// KeyInDoubt says that the table has no primary key, and may have had a unique key that the server no longer shows.
	KeyInDoubt bool   `json:"key_in_doubt,omitempty"`
	Comment    string `json:"comment,omitempty"`
}
