package catalog

import (
	"cmp"
	"slices"
	"strings"

	"heaviside/internal/sqltext"
)

// rewriter simplifies the body of a CREATE TABLE or ALTER TABLE for the parser.
//
// The parser is TiDB's, which lacks parts of MySQL's syntax and more of MariaDB's. The rewriter removes whatever has no
// bearing on the format of a row (defaults, expressions, engine options, partitioning, most indexes), respells a few
// types, and puts the clauses that matter but would not parse straight into the edit. Whatever it does not recognise
// stays in, for the parser to accept or refuse.
//
// Each method takes part of a statement, and returns what the parser should see in its place, which may be nothing.
type rewriter struct {
	dialect sqltext.Dialect
	// charsetSpellings maps the canonical name of each character set to the name that the statement used.
	charsetSpellings map[string]string
	// edit receives the clauses that the parser does not see.
	edit *edit
}

// createBody rewrites "(columns and constraints) options".
func (r *rewriter) createBody(body sqltext.Tokens) sqltext.Tokens {
	elements := body.Take().Inside().MapItems(r.element)
	options, _ := body.Cut("PARTITION")
	return append(elements.Parenthesized(), r.options(options)...)
}

// alterBody rewrites the clauses of an ALTER TABLE. Partitioning and ORDER BY come last, and have commas of their own.
func (r *rewriter) alterBody(body sqltext.Tokens) sqltext.Tokens {
	body, _ = body.Cut("REMOVE PARTITIONING")
	body, _, _ = cutPartitioning(body)
	body, _ = body.Cut("ORDER BY")
	return body.MapItems(r.alterClause)
}

// cutPartitioning splits the body of an ALTER TABLE at the word PARTITION. verb is the word before it in ADD PARTITION,
// DROP PARTITION and the like. It is the zero Token for PARTITION BY, and if the word does not occur.
func cutPartitioning(body sqltext.Tokens) (before sqltext.Tokens, verb sqltext.Token, partitioning sqltext.Tokens) {
	before, partitioning = body.Cut("PARTITION")
	if partitioning == nil || partitioning.StartsWith("PARTITION BY") || len(before) == 0 {
		return before, sqltext.Token{}, partitioning
	}
	return before[:len(before)-1], before[len(before)-1], partitioning
}

func (r *rewriter) alterClause(clause sqltext.Tokens) sqltext.Tokens {
	rest := clause
	consumed := func() sqltext.Tokens { return slices.Clone(clause[:len(clause)-len(rest)]) }
	switch {
	case rest.Accept("ALTER", "DROP FOREIGN KEY", "DROP CHECK"): // these are about defaults, visibility and constraints
		return nil
	case rest.Accept("ADD SYSTEM VERSIONING"):
		r.edit.addVersioning = true
		return rest
	case rest.Accept("DROP SYSTEM VERSIONING"):
		r.edit.dropVersioning = true
		return rest
	case rest.Accept("ADD"):
		return r.addClause(rest)
	case rest.Accept("MODIFY COLUMN", "MODIFY"):
		rest.Accept("IF EXISTS")
		return append(consumed(), r.column(rest)...)
	case rest.Accept("CHANGE COLUMN", "CHANGE"):
		rest.Accept("IF EXISTS")
		rewritten := consumed()
		rewritten = append(rewritten, rest.TakeName())
		return append(rewritten, r.column(rest)...)
	case rest.Accept("DROP CONSTRAINT IF EXISTS", "DROP CONSTRAINT"):
		if strings.EqualFold(rest.At(0).Text, primaryIndex) {
			return sqltext.Fragment("DROP PRIMARY KEY")
		}
		// The constraint may be an index. Keeping that by mistake only lets a TABLE_MAP have one more hidden column.
		return nil
	case rest.StartsWith("DROP PRIMARY"):
		return clause
	case rest.Accept("DROP PERIOD FOR", "DROP PERIOD IF EXISTS"):
		return nil
	case rest.Accept("DROP COLUMN", "DROP INDEX", "DROP KEY", "DROP"):
		rest.Accept("IF EXISTS")
		rewritten := consumed()
		return append(rewritten, rest.TakeName()) // RESTRICT or CASCADE may follow, and means nothing
	case rest.Accept("RENAME COLUMN"):
		r.edit.renameColumns = append(r.edit.renameColumns, takeRename(&rest))
		return rest
	case rest.Accept("RENAME INDEX", "RENAME KEY"):
		r.edit.renameIndexes = append(r.edit.renameIndexes, takeRename(&rest))
		return rest
	default:
		return r.options(clause)
	}
}

// takeRename consumes "[IF EXISTS] old TO new".
func takeRename(rest *sqltext.Tokens) rename {
	conditional := rest.Accept("IF EXISTS")
	from := rest.TakeName().Text
	rest.Accept("TO")
	to := strings.Clone(rest.TakeName().Text) // a stored name must not keep the whole statement in memory
	return rename{from: from, to: to, conditional: conditional}
}

// addClause rewrites an ADD clause, of which it is given what follows the ADD.
func (r *rewriter) addClause(rest sqltext.Tokens) sqltext.Tokens {
	saysColumn := rest.Accept("COLUMN")
	if !saysColumn && isConstraint(rest) {
		constraint := r.constraint(rest)
		if constraint == nil {
			return nil
		}
		return append(sqltext.Fragment("ADD"), constraint...)
	}
	add := sqltext.Fragment("ADD COLUMN")
	if rest.Accept("IF NOT EXISTS") {
		add = sqltext.Fragment("ADD COLUMN IF NOT EXISTS")
	}
	if !rest.StartsWith("(") {
		return append(add, r.column(rest)...)
	}
	elements := rest.Take().Inside().MapItems(r.element)
	if elements == nil {
		return rest
	}
	return slices.Concat(add, elements.Parenthesized(), rest)
}

// isConstraint reports whether an element of a table's definition is anything other than a column.
func isConstraint(element sqltext.Tokens) bool {
	return element.StartsWith("CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK",
		"VECTOR INDEX", "VECTOR KEY", "PERIOD FOR", "PERIOD IF")
}

// element rewrites a column or a constraint.
func (r *rewriter) element(element sqltext.Tokens) sqltext.Tokens {
	if isConstraint(element) {
		return r.constraint(element)
	}
	return r.column(element)
}

// constraint keeps the primary key and the indexes that may have hidden columns. It records periods and JSON checks in the edit.
func (r *rewriter) constraint(rest sqltext.Tokens) sqltext.Tokens {
	skipConstraintName(&rest)
	if rest.Accept("PERIOD IF NOT EXISTS FOR", "PERIOD FOR") {
		name := rest.TakeName().Text
		bounds := rest.Take().Inside()
		if len(bounds) == 3 { // start, a comma and end
			r.edit.periods = append(r.edit.periods, period{name: name, start: bounds[0].Text, end: bounds[2].Text})
		}
		return nil
	}
	if rest.Accept("CHECK") && r.dialect.MariaDB {
		expression := rest.Take().Inside()
		if column := jsonValidColumn(expression); column != "" {
			r.edit.jsonChecks = append(r.edit.jsonChecks, column)
		}
	}
	if !rest.StartsWith("PRIMARY", "UNIQUE", "KEY", "INDEX") {
		return nil
	}
	return r.index(rest)
}

// skipConstraintName consumes "CONSTRAINT [name]", if that comes next.
func skipConstraintName(rest *sqltext.Tokens) {
	if rest.Accept("CONSTRAINT IF NOT EXISTS", "CONSTRAINT") && !rest.StartsWith("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
		rest.Take()
	}
}

// index reduces a primary key or an index to its name and its parts. Two kinds of index can add a hidden column to a
// row: one on an expression, and MariaDB's UNIQUE index. It drops all others.
func (r *rewriter) index(index sqltext.Tokens) sqltext.Tokens {
	isPrimary := index.StartsWith("PRIMARY")
	head, rest := index.Cut("(")
	hasExpression := false
	parts := rest.Take().Inside().MapItems(func(part sqltext.Tokens) sqltext.Tokens {
		if part.StartsWith("(") {
			hasExpression = true
			return sqltext.Fragment("(0)")
		}
		name := part.TakeName()
		if isPrimary && part.StartsWith("WITHOUT OVERLAPS") {
			r.edit.primaryKeyPeriod = name.Text
			return nil
		}
		return sqltext.Tokens{name}
	})
	if isPrimary {
		r.edit.primaryKeyConditional = head.Contains("IF NOT EXISTS")
		return append(sqltext.Fragment("PRIMARY KEY"), parts.Parenthesized()...)
	}
	mayBeHashed := r.dialect.MariaDB && index.StartsWith("UNIQUE")
	if !hasExpression && !mayBeHashed {
		return nil
	}

	head.Accept("UNIQUE")
	head.Accept("KEY", "INDEX")
	head.Accept("IF NOT EXISTS")
	rewritten := sqltext.Fragment("INDEX")
	if name := head.At(0); name.IsName() && !name.Is("USING") {
		rewritten = append(rewritten, name.Quoted())
	}
	rewritten = append(rewritten, parts.Parenthesized()...)
	if index.Contains("HASH") {
		rewritten = append(rewritten, sqltext.Fragment("USING HASH")...)
	}
	return rewritten
}

// ignoredOptions are the table options that take a value, with or without "=", and have no bearing on a row's format.
var ignoredOptions = []string{
	"ALGORITHM", "AUTOEXTEND_SIZE", "AUTO_INCREMENT", "AVG_ROW_LENGTH", "CHECKSUM", "COMMENT", "COMPRESSION", "CONNECTION",
	"DATA DIRECTORY", "DELAY_KEY_WRITE", "ENCRYPTION", "ENGINE", "ENGINE_ATTRIBUTE", "INDEX DIRECTORY", "INSERT_METHOD",
	"KEY_BLOCK_SIZE", "LOCK", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM", "PASSWORD", "ROW_FORMAT", "SECONDARY_ENGINE",
	"SECONDARY_ENGINE_ATTRIBUTE", "SEQUENCE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "STORAGE",
	"TABLESPACE", "TABLE_CHECKSUM", "TRANSACTIONAL", "UNION",
}

// options records a table's character sets and versioning in the edit, and returns the options that it does not recognise.
func (r *rewriter) options(rest sqltext.Tokens) sqltext.Tokens {
	var unrecognised sqltext.Tokens
	for len(rest) > 0 {
		if !r.acceptOption(&rest) {
			unrecognised = append(unrecognised, rest.Take()...)
		}
	}
	return unrecognised
}

// acceptOption consumes one table option, if it recognises it.
func (r *rewriter) acceptOption(rest *sqltext.Tokens) bool {
	switch {
	case r.acceptTableCharset(rest):
		return true
	case rest.Accept(",", "START TRANSACTION", "DISCARD TABLESPACE", "IMPORT TABLESPACE", "UPGRADE PARTITIONING"):
		return true
	case rest.Accept("WITH SYSTEM VERSIONING"):
		r.edit.addVersioning = true
		return true
	case rest.Accept(ignoredOptions...):
		rest.Accept("=")
		rest.Take()
		return true
	default:
		return acceptEngineOption(rest)
	}
}

// acceptEngineOption consumes "name = value", the form in which MariaDB's storage engines add options of their own.
func acceptEngineOption(rest *sqltext.Tokens) bool {
	if !rest.At(0).IsName() || !rest.At(1).Is("=") {
		return false
	}
	*rest = (*rest)[2:]
	rest.Take()
	return true
}

// acceptTableCharset consumes a clause that sets a table's default character set, or converts its columns.
// A collation decides the character set only where the statement names none, or names DEFAULT.
func (r *rewriter) acceptTableCharset(rest *sqltext.Tokens) bool {
	if rest.Accept("CONVERT TO") {
		r.edit.convertTo, _ = acceptCharset(rest)
		ofCollation, _ := acceptCollation(rest)
		if strings.EqualFold(r.edit.convertTo, defaultCharset) {
			r.edit.convertTo = cmp.Or(ofCollation, defaultCharset)
		}
		return true
	}
	if charset, ok := acceptCharset(rest); ok {
		r.charsetSpellings[canonicalCharset(charset)] = charset
		r.edit.charset = charset
		return true
	}
	ofCollation, ok := acceptCollation(rest)
	if r.edit.charset == "" || strings.EqualFold(r.edit.charset, defaultCharset) {
		r.edit.charset = cmp.Or(canonicalCharset(ofCollation), r.edit.charset)
	}
	return ok
}
