package filter

import (
	"regexp"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqltext"
)

// QueryGuard decides which statements may be quoted in messages.
type QueryGuard struct {
	Filter     *Filter
	Exclusions Exclusions
	Rules      ColumnRules
}

// MayQuote reports whether a statement can go into a message about one of the rows that it changed, without revealing
// what is kept out of other tables. The caller must already know that nothing is kept out of the changed table itself.
// written has the tables that the binlog maps for the statement, which include those behind its views and triggers.
//
// The rows that a trigger writes are logged with the statement that fired the trigger, and that statement may hold
// another table's values. So the statement must clearly write to no table that the filter keeps out.
// If any column is protected, its values must all be meant for the changed table, and it must name no protected column.
func (g QueryGuard) MayQuote(statement []byte, changed *row.Table, written []binlog.TableName) bool {
	filters := g.Filter.String() != ""
	protectsColumns := len(g.Exclusions) > 0 || len(g.Rules) > 0
	if !protectsColumns && !filters {
		return true
	}
	text := string(statement)
	if filters && g.Filter.mayKeepOutTarget(text, changed.Database) {
		return false
	}
	reachesKeptOut := filters && slices.ContainsFunc(written, func(table binlog.TableName) bool {
		return !g.Filter.includesEveryRow(table.Database, table.Table)
	})
	if !protectsColumns {
		return !reachesKeptOut || hasOnlyValuesOf(changed, text, written)
	}
	// A trigger can move a value from the new row to a protected column. Of a table that is kept out, no row would show that.
	tables := written
	if own := (binlog.TableName{Database: changed.Database, Table: changed.Name}); !slices.Contains(written, own) {
		tables = append(slices.Clip(written), own)
	}
	mayBeProtected := func(name string) bool { return g.mayBeProtected(tables, name) }
	return !reachesKeptOut && hasOnlyValuesOf(changed, text, written) && !slices.ContainsFunc(possibleNames(text), mayBeProtected)
}

// possibleValue matches the start of a string, a number or a comment.
var possibleValue = regexp.MustCompile(`['"#]|--|/\*|\b\d`)

// hasOnlyValuesOf reports whether a statement writes to a table, and has no value that could be meant for another.
func hasOnlyValuesOf(table *row.Table, statement string, written []binlog.TableName) bool {
	// The session's default database is not known, so a bare name could be that of a table in another database.
	hasNamesake := slices.ContainsFunc(written, func(other binlog.TableName) bool {
		return other.Table == table.Name && other.Database != table.Database
	})
	return !hasNamesake && certainlyWritesTo(statement, table) && (isPlainWrite(statement) || !possibleValue.MatchString(statement))
}

// mayBeProtected reports whether a name may be that of a protected column, in any table.
// A connector's regex has no part for the column alone, so it is tried on the name as a column of each of the tables.
func (g QueryGuard) mayBeProtected(tables []binlog.TableName, name string) bool {
	return g.Exclusions.isExcludedAnywhere(name) || slices.ContainsFunc(g.Rules, func(rule *ColumnRule) bool {
		if rule.Treatment == Keep || rule.TakesEveryColumn() {
			return false
		}
		if rule.Property != nil {
			return slices.ContainsFunc(tables, func(table binlog.TableName) bool { return rule.Matches(table.Database, table.Table, name) })
		}
		matches, err := rule.parts[columnPart].matchAnyCase(name)
		return matches || err != nil
	})
}

// mayKeepOutTarget reports whether a statement may write to a table of which the filter keeps rows out.
// If the statement's targets are unclear, the answer is yes.
func (f *Filter) mayKeepOutTarget(statement, defaultDatabase string) bool {
	isKeptOut := func(target sqltext.Name) bool { return !f.includesEveryRow(target.Database, target.Table) }
	for _, dialect := range possibleDialects {
		reader := newTargetReader(statement, dialect, defaultDatabase)
		targets := reader.readPossibleTargets()
		if reader.unclear || slices.ContainsFunc(targets, isKeptOut) {
			return true
		}
	}
	return false
}

// certainlyWritesTo reports whether a statement is an INSERT, REPLACE, UPDATE or DELETE whose first target
// is the given table, whichever server ran the statement.
func certainlyWritesTo(statement string, table *row.Table) bool {
	// Whether a server runs the contents of a version comment depends on its flavor and version.
	// So the target, and the token that shows where its name ends, must both precede the first such comment.
	head, _, hasMySQLComment := strings.Cut(statement, "/*!")
	head, _, hasMariaDBComment := strings.Cut(head, "/*M!")
	reader := newTargetReader(head, mariaDBDialect, table.Database)
	if !reader.token.Is("INSERT", "REPLACE", "UPDATE", "DELETE") {
		return false
	}
	reader.skipVerb()
	target := reader.readTable()
	if reader.unclear || reader.token.Is(".") {
		return false
	}
	wasCut := hasMySQLComment || hasMariaDBComment
	if wasCut && reader.atEnd() {
		return false
	}
	return target == sqltext.Name{Database: table.Database, Table: table.Name}
}

// sqlWord matches a keyword, a number or an unquoted name.
var sqlWord = regexp.MustCompile(`[\w$\x{80}-\x{10FFFF}]+`)

// possibleNames returns every piece of a statement that could be a name: each word, and whatever lies between two quotes.
// It does not use a lexer, because where a string ends depends on the session's sql_mode, which is not known here.
// A lexer that guessed wrong would take an excluded column's name for part of a string.
func possibleNames(statement string) []string {
	return slices.Concat(sqlWord.FindAllString(statement, -1), strings.Split(statement, "`"), strings.Split(statement, `"`))
}

// includesEveryRow reports whether the filter passes all of a table's rows. It disregards a value rule whose table is *,
// because such a rule is only about the tables that have its column.
func (f *Filter) includesEveryRow(database, table string) bool {
	decision := f.decide(database, table)
	return decision.included && !slices.ContainsFunc(decision.valueRules, func(r *rule) bool { return !r.table.isWildcard })
}

// isExcludedAnywhere reports whether a name may be that of an excluded column, in any table.
func (xs Exclusions) isExcludedAnywhere(name string) bool {
	return slices.ContainsFunc(xs, func(exclusion Exclusion) bool {
		if exclusion.column == "*" {
			// Every column of a table is excluded. Their names are not known here, so look for the table's name.
			return matchesName(exclusion.table, name)
		}
		matches, err := exclusion.matchesColumn(name)
		timedOut := err != nil
		return matches || timedOut || strings.EqualFold(exclusion.text, name)
	})
}
