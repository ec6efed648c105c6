package sqltext

// The bits of sql_mode that change how a statement is read. They have the values that a binlog's QUERY event uses.
const (
	ModeRealAsFloat        = 1 << 0  // REAL means FLOAT, and not DOUBLE
	ModeANSIQuotes         = 1 << 2  // "a" is a name, and not a string
	ModeOracle             = 1 << 9  // MariaDB accepts Oracle's types and procedural syntax
	ModeMSSQL              = 1 << 10 // MariaDB reads [a] as a name
	ModeMaxDB              = 1 << 12 // TIMESTAMP means DATETIME
	ModeNoBackslashEscapes = 1 << 20 // a backslash in a string is an ordinary character
)

// Dialect is what decides the meaning of a statement's text. The zero value is MySQL with an empty sql_mode.
type Dialect struct {
	// Mode is the session's sql_mode.
	Mode    uint64
	MariaDB bool
}

// HasMode reports whether sql_mode has any of the given bits.
func (d Dialect) HasMode(bits uint64) bool { return d.Mode&bits != 0 }
