// Package notices decides which schema-change notices Debezium would send, and what DDL text each has.
// statement.go does that for a statement in the binlog, and first.go for the start of an initial snapshot.
package notices

import (
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/internal/sqltext"
)

// Notice is one notice of a statement. Until [Notice.Finish], it has the names and the definitions of the table
// that it is about, even if it is bare.
type Notice struct {
	format.SchemaChange
	// Bare says that the notice has only the whole statement and the session's database.
	Bare bool
	// ForIndex says that the statement is about an index or a sequence.
	ForIndex bool
}

// MakeBare gives the notice the whole statement.
func (n *Notice) MakeBare(statement binlog.Statement) {
	n.Bare, n.SQL = true, strings.TrimSpace(statement.SQL)
}

// Finish returns the notice as it is sent.
func (n *Notice) Finish(statement binlog.Statement) format.SchemaChange {
	change := n.SchemaChange
	if n.Bare {
		database := schema.Name{Database: statement.Database}
		if n.NewName.Table == "" {
			database = n.NewName
		}
		change.Change = schema.Change{Name: database, NewName: database}
	}
	return change
}

// WithPlainIndex turns the CREATE of a FULLTEXT, SPATIAL or VECTOR index, which the catalogue passes over,
// into one whose table it can tell. It returns any other statement unchanged.
func WithPlainIndex(statement binlog.Statement, mariaDB bool) binlog.Statement {
	if words := wordsOf(statement, mariaDB); len(words) > 2 && words[0].Is("CREATE") && words[1].Is("FULLTEXT", "SPATIAL", "VECTOR") {
		statement.SQL = "CREATE " + statement.SQL[words[1].End:]
	}
	return statement
}

// wordsOf returns a statement's tokens, without MariaDB's prefix SET STATEMENT settings FOR.
func wordsOf(statement binlog.Statement, mariaDB bool) []sqltext.Placed {
	words := sqltext.Place(statement.SQL, sqltext.Dialect{Mode: statement.SQLMode, MariaDB: mariaDB})
	for len(words) > 1 && words[0].Is("SET") && words[1].Is("STATEMENT") {
		end := slices.IndexFunc(words, func(word sqltext.Placed) bool { return word.Is("FOR") })
		if end < 0 {
			break
		}
		words = words[end+1:]
	}
	return words
}

// text is a statement with the tokens that Debezium's parser sees.
type text struct {
	sql     string
	words   []sqltext.Placed
	mariaDB bool
}

func textOf(statement binlog.Statement, mariaDB bool) text {
	words := wordsOf(statement, mariaDB)
	if mariaDB { // that connector reads a version comment as any other
		words = slices.DeleteFunc(words, func(word sqltext.Placed) bool { return word.InVersionComment })
	}
	return text{statement.SQL, words, mariaDB}
}

// quote returns the text from the first of some words to the last, with any comments between them.
// The connector for MySQL puts strings in single quotes.
func (t text) quote(words []sqltext.Placed) string {
	var quoted strings.Builder
	from := words[0].Start
	for _, word := range words {
		if word.Kind == sqltext.String && !t.mariaDB {
			quoted.WriteString(t.sql[from:word.Start] + sqltext.SingleQuoted(word.Text))
			from = word.End
		}
	}
	return quoted.String() + t.sql[from:words[len(words)-1].End]
}

func (t text) has(i int, keyword string) bool { return i < len(t.words) && t.words[i].Is(keyword) }

// renamings returns a statement for each pair of names in a RENAME TABLE that has several.
func (t text) renamings() (statements []string) {
	if !t.has(0, "RENAME") || len(t.words) < 3 {
		return nil
	}
	rest := t.words[2:]
	for {
		end := slices.IndexFunc(rest, func(word sqltext.Placed) bool { return word.Is(",") })
		if end <= 0 || end == len(rest)-1 {
			return append(statements, "RENAME TABLE "+t.quote(rest))
		}
		statements = append(statements, "RENAME TABLE "+t.quote(rest[:end]))
		rest = rest[end+1:]
	}
}

// Of returns the notices of a statement. targets are from before the catalogue applied it,
// and definitionOf answers for the point after it.
func Of(statement binlog.Statement, mariaDB bool, targets []catalog.Target, definitionOf func(binlog.TableName) *schema.Table) []Notice {
	text := textOf(statement, mariaDB)
	renamings := text.renamings()
	var notices []Notice
	for i, target := range targets {
		isSecondOfOne := i > 0 && (target.Implied || target.Verb == sqltext.CreateDatabase) // CONVERT PARTITION, or OR REPLACE
		if isSecondOfOne || target.Verb == sqltext.CreateView || target.Verb == sqltext.DropView {
			continue
		}
		notice := Notice{ForIndex: target.Implied}
		notice.Change = schema.Change{
			Name: schema.Name(target.Name), NewName: schema.Name(target.NewName),
			Old: target.Old, New: definitionOf(binlog.TableName(target.NewName)),
		}
		notice.Kind = notice.kindOf(target, text, mariaDB)
		switch {
		case notice.Kind == "":
			notice.MakeBare(statement)
		case notice.Kind == schema.TableDrop:
			notice.SQL, notice.New = dropTable(notice.Name, target.Conditional), nil
		case len(targets) > 1 && len(renamings) == len(targets):
			notice.SQL = renamings[i]
		case notice.ForIndex && !mariaDB:
			notice.SQL = text.quote(text.words[1:]) // that connector loses the word CREATE
		default:
			notice.SQL = text.quote(text.words)
		}
		notices = append(notices, notice)
	}
	return notices
}

// kindOf returns "" for a bare notice.
func (n *Notice) kindOf(target catalog.Target, text text, mariaDB bool) schema.Kind {
	if len(text.words) == 0 {
		return ""
	}
	if target.Implied {
		// Of all statements about indexes, only one that gives a table its key counts as a change of the table.
		hadNoKey := n.Old != nil && len(n.Old.Declared.Key) == 0
		if text.has(0, "CREATE") && hadNoKey && n.New != nil && len(n.New.Declared.Key) > 0 {
			return schema.TableAlter
		}
		return ""
	}
	switch verb := target.Verb; {
	case verb == sqltext.CreateDatabase:
		return schema.DatabaseCreate
	case verb == sqltext.DropDatabase && text.has(0, "DROP"):
		return schema.DatabaseDrop
	case verb == sqltext.CreateTable && (mariaDB || !target.Conditional || !target.WasTaken): // MariaDB logs no CREATE that does nothing
		return schema.TableCreate
	case verb == sqltext.AlterTable:
		return schema.TableAlter
	case verb == sqltext.DropTable:
		return schema.TableDrop
	default:
		return ""
	}
}

func dropTable(name schema.Name, ifExists bool) string {
	if ifExists {
		return "DROP TABLE IF EXISTS " + binlog.TableName(name).SQL()
	}
	return "DROP TABLE " + binlog.TableName(name).SQL()
}

// Group sets Together in the notices of one statement.
func Group(notices []Notice) {
	for len(notices) > 0 {
		database := notices[0].NewName.Database
		count := slices.IndexFunc(notices, func(n Notice) bool { return n.NewName.Database != database })
		if count < 0 {
			count = len(notices)
		}
		var tables []string
		seen := map[string]bool{}
		for _, notice := range notices[:count] {
			if table := notice.NewName.Table; !notice.Bare && table != "" && !seen[table] {
				tables, seen[table] = append(tables, table), true
			}
		}
		for i := range count {
			if !notices[i].Bare {
				notices[i].Together = tables
			}
		}
		notices = notices[count:]
	}
}
