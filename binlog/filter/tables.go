package filter

import (
	"fmt"
	"regexp"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/infoschema"
	"heaviside/internal/javaregex"
	"heaviside/internal/onlineddl"
)

// Tables is a list of tables, as in --snapshot. The zero value is empty.
type Tables struct {
	// Names are the entries that name one table. None is repeated.
	Names []binlog.TableName
	// Patterns are the entries that have a * or a regex.
	Patterns []TablePattern
}

// ParseTables reads a comma-separated list of "database.table". Each part is a pattern as in [Parse], or a plain name.
//
// Unlike in a filter, a plain name needs no quotes for signs such as $, for spaces, or for dots in the table's part,
// and a backslash between backquotes is an ordinary character.
func ParseTables(text string) (Tables, error) {
	if len(text) > maxFilterLength {
		return Tables{}, fmt.Errorf("longer than %d bytes", maxFilterLength)
	}
	var tables Tables
	p := parser{text: text}
	for {
		if p.accept(',') {
			continue
		}
		if p.offset == len(text) {
			tables.Names = distinct(tables.Names)
			return tables, nil
		}
		entry, err := p.readTableEntry()
		if err != nil {
			return Tables{}, err
		}
		if entry.database.isLiteral() && entry.table.isLiteral() {
			tables.Names = append(tables.Names, binlog.TableName{Database: entry.database.literal, Table: entry.table.literal})
		} else {
			tables.Patterns = append(tables.Patterns, entry)
		}
	}
}

func distinct(names []binlog.TableName) []binlog.TableName {
	var kept []binlog.TableName
	seen := map[binlog.TableName]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			kept = append(kept, name)
		}
	}
	return kept
}

// Empty reports whether the list has no entry.
func (t Tables) Empty() bool { return len(t.Names) == 0 && len(t.Patterns) == 0 }

// Lowered returns the list for a server with lower_case_table_names=1, whose binlog has all names in lower case.
// Its names are in lower case, and its regexes ignore letter case.
func (t Tables) Lowered() Tables {
	var lowered Tables
	for _, name := range t.Names {
		lowered.Names = append(lowered.Names, binlog.TableName{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)})
	}
	lowered.Names = distinct(lowered.Names)
	for _, p := range t.Patterns {
		lowered.Patterns = append(lowered.Patterns, TablePattern{text: p.text, database: p.database.lowered(), table: p.table.lowered()})
	}
	return lowered
}

// TablePattern is "database.table" in the filter's syntax.
type TablePattern struct {
	text            string
	database, table namePattern
}

// String returns the pattern as it was written.
func (p TablePattern) String() string { return p.text }

// Matches reports whether the pattern takes a table. A * or a regex passes over the server's own databases, and over
// the shadow tables of online schema changes.
func (p TablePattern) Matches(table binlog.TableName) bool {
	return p.fits(table) && !p.takesForShadow(table)
}

// PassesOver reports whether the pattern would take a table, if its name were not like that of a shadow table.
func (p TablePattern) PassesOver(table binlog.TableName) bool {
	return p.fits(table) && p.takesForShadow(table)
}

func (p TablePattern) fits(table binlog.TableName) bool {
	if !p.database.matches(table.Database) || !p.table.matches(table.Table) {
		return false
	}
	return p.database.isLiteral() || !infoschema.IsSystemSchema(table.Database)
}

func (p TablePattern) takesForShadow(table binlog.TableName) bool {
	return !p.table.isLiteral() && onlineddl.IsShadow(table.Table)
}

// namePattern is one part of a [TablePattern].
type namePattern struct {
	pattern
	// expr is the text of the regex, if there is one.
	expr string
}

func (n namePattern) isLiteral() bool { return !n.isWildcard && n.regex == nil }

// matches counts a regex that times out as a match, so that no table is missed in silence.
func (n namePattern) matches(name string) bool {
	matched, err := n.match([]byte(name))
	return matched || err != nil
}

func (n namePattern) lowered() namePattern {
	n.literal = strings.ToLower(n.literal)
	if n.regex == nil {
		return n
	}
	// Only a regex at the limit of length can fail with the flag, and it then stays as it is.
	if folded, err := javaregex.Compile("(?i)" + n.expr); err == nil {
		n.regex = folded
	}
	return n
}

// quotedWhole is a table's full name in one pair of backquotes.
var quotedWhole = regexp.MustCompile("^`([^`.,]+)\\.([^`,]+)`\\s*(?:,|$)")

// readTableEntry reads one entry of a list of tables.
func (p *parser) readTableEntry() (TablePattern, error) {
	start := p.offset
	if found := quotedWhole.FindStringSubmatch(p.text[start:]); found != nil && !strings.Contains(found[0], "*") {
		p.offset += len(found[0])
		return TablePattern{database: literalName(found[1]), table: literalName(found[2])}, nil
	}
	database, err := p.readName("a database", ".,")
	if err != nil {
		return TablePattern{}, err
	}
	if !p.accept('.') {
		return TablePattern{}, fmt.Errorf("%q is not of the form database.table; for all of a database's tables, write database.*",
			shorten(strings.TrimSpace(p.text[start:p.offset])))
	}
	table, err := p.readName("a table", ",")
	return TablePattern{text: strings.TrimSpace(p.text[start:p.offset]), database: database, table: table}, err
}

func literalName(name string) namePattern { return namePattern{pattern: pattern{literal: name}} }

// slashedName is a plain name that starts like a regex, as in SAP's /BIC/SALES.
var slashedName = regexp.MustCompile(`^(?:/\w+){2,}$`)

// readName reads one part of an entry, up to one of the bytes in ends or to the end of the text.
// For the error message, expected says what the part stands for.
func (p *parser) readName(expected, ends string) (namePattern, error) {
	p.skipSpace()
	start := p.offset
	plain := p.text[start:]
	if end := strings.IndexAny(plain, ends); end >= 0 {
		plain = plain[:end]
	}
	plain = strings.TrimSpace(plain)

	switch first := p.peek(); {
	case first == '/' && !slashedName.MatchString(plain), first == '\'', first == '"', plain == "*":
		return p.readDelimitedName(expected, ends)
	case first == '`':
		name, _, closed := strings.Cut(p.text[start+1:], "`")
		if !closed {
			return namePattern{}, p.errorAt(start, "the closing ` is missing")
		}
		p.offset += len("``") + len(name)
		if name != "" && p.atEndOfName(ends) {
			return literalName(name), nil
		}
	}

	name := strings.ReplaceAll(plain, "`", "")
	if name == "" {
		return namePattern{}, p.errorAt(start, "expected "+expected+": a name, * or a /regex/")
	}
	if strings.Contains(name, "*") {
		return namePattern{}, p.errorAt(start, "* stands only alone; for part of a name use a regex, as in "+regexForGlob(shorten(name)))
	}
	p.offset = start + len(plain)
	return literalName(name), nil
}

// readDelimitedName reads a *, a regex, or a name in single or double quotes.
func (p *parser) readDelimitedName(expected, ends string) (namePattern, error) {
	start := p.offset
	parsed, err := p.readPattern(expected)
	if err != nil {
		return namePattern{}, err
	}
	name := namePattern{pattern: parsed}
	if parsed.regex != nil {
		name.expr = p.text[start+1 : p.offset-1]
	}
	if name.isLiteral() && name.literal == "" {
		return namePattern{}, p.errorAt(start, "expected "+expected+" between the quotes")
	}
	if !p.atEndOfName(ends) {
		return namePattern{}, p.errorAt(p.offset, fmt.Sprintf("expected '%c' after %s", ends[0], expected))
	}
	return name, nil
}

func (p *parser) atEndOfName(ends string) bool {
	p.skipSpace()
	return p.offset == len(p.text) || strings.ContainsRune(ends, p.peek())
}

// regexForGlob returns the regex that means what a name with a * in it would mean to a shell.
func regexForGlob(glob string) string {
	expr := "^" + strings.NewReplacer(`\*`, ".*", "/", `\/`).Replace(regexp.QuoteMeta(glob)) + "$"
	return "/" + strings.TrimSuffix(strings.TrimPrefix(expr, "^.*"), ".*$") + "/"
}
