package schema

// Declaration is what DDL says of a column beyond what decodes its values.
// A catalogue keeps declarations only on request, for a format whose messages have schemas.
type Declaration struct {
	// TypeName is the type as the statement spelled it, in upper case and without lengths, such as "BOOL", "INTEGER UNSIGNED"
	// or "NATIONAL VARCHAR". A table that was learnt from the server has the server's spelling, in which BOOL is TINYINT(1).
	TypeName string `json:"type_name"`
	// Length and Scale are the numbers in parentheses after the type. Each is nil if it is not written.
	Length *int `json:"length,omitempty"`
	Scale  *int `json:"scale,omitempty"`

	Nullable bool `json:"nullable,omitempty"`
	// Default is nil if the column has none, or DEFAULT NULL.
	Default       *Default `json:"default,omitempty"`
	AutoIncrement bool     `json:"auto_increment,omitempty"`
	Comment       string   `json:"comment,omitempty"`
}

// Default is a column's DEFAULT clause.
type Default struct {
	Kind DefaultKind `json:"kind"`
	// Text is a string without its quotes and escapes, a number as it is written, or the digits of a bit or hexadecimal literal.
	// TRUE and FALSE are the numbers 1 and 0.
	Text string `json:"text,omitempty"`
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
	Key     []string `json:"key,omitempty"`
	Comment string   `json:"comment,omitempty"`
}
