package catalog

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// The parser is TiDB's, which lacks parts of MySQL and more of MariaDB. The
// rewriter takes out what has no bearing on a row's shape (defaults,
// expressions, engine options, partitioning, most indexes) and respells a few
// types. Whatever it does not recognise stays, for the parser to accept or refuse.
type rewriter struct {
	dialect dialect
	// spelling has each character set as the statement wrote it, by canonical name.
	spelling map[string]string
	// edit takes the clauses that the parser is not shown.
	edit *edit
	err  error
}

func (r *rewriter) createBody(body tokens) tokens {
	if body.has("SELECT") || !body.at(0).is("(") {
		r.err = errors.New("its columns come from a query")
	}
	elements := rewriteList(body.take().inside(), r.element)
	options, _ := body.cut("PARTITION")
	return append(parenthesize(elements), r.options(options)...)
}

func (r *rewriter) alterBody(body tokens) tokens {
	body, _ = body.cut("REMOVE PARTITIONING")
	body, partitioning := body.cut("PARTITION")
	if partitioning != nil && !partitioning.startsWith("PARTITION BY") && len(body) > 0 {
		body = body[:len(body)-1] // the verb of ADD PARTITION and its like
	}
	body, _ = body.cut("ORDER BY")
	return rewriteList(body, r.alterClause)
}

func (r *rewriter) alterClause(clause tokens) tokens {
	rest := clause
	opening := func() tokens { return slices.Clone(clause[:len(clause)-len(rest)]) }
	switch {
	case rest.accept("ALTER", "DROP FOREIGN KEY", "DROP CHECK"): // defaults, visibility and constraints
		return nil
	case rest.accept("ADD SYSTEM VERSIONING"):
		r.edit.addVersioning = true
		return rest
	case rest.accept("DROP SYSTEM VERSIONING"):
		r.edit.dropVersioning = true
		return rest
	case rest.accept("ADD"):
		return r.add(rest)
	case rest.accept("MODIFY COLUMN", "MODIFY"):
		rest.accept("IF EXISTS")
		return append(opening(), r.column(rest)...)
	case rest.accept("CHANGE COLUMN", "CHANGE"):
		rest.accept("IF EXISTS")
		return slices.Concat(opening(), tokens{rest.takeName()}, r.column(rest))
	case rest.accept("DROP CONSTRAINT IF EXISTS", "DROP CONSTRAINT"):
		// It may be an index. One that is kept in error only loosens a check.
		if strings.EqualFold(rest.at(0).value, primaryIndex) {
			return sqlOf("DROP PRIMARY KEY")
		}
		return nil
	case rest.startsWith("DROP PRIMARY"):
		return clause
	case rest.accept("DROP PERIOD FOR", "DROP PERIOD IF EXISTS"):
		return nil
	case rest.accept("DROP COLUMN", "DROP INDEX", "DROP KEY", "DROP"):
		rest.accept("IF EXISTS")
		return append(opening(), rest.takeName()) // RESTRICT or CASCADE may follow, and means nothing
	case rest.accept("RENAME COLUMN"):
		r.edit.renames = append(r.edit.renames, takeRename(&rest))
		return rest
	case rest.accept("RENAME INDEX", "RENAME KEY"):
		r.edit.renameIndexes = append(r.edit.renameIndexes, takeRename(&rest))
		return rest
	}
	return r.options(clause)
}

func takeRename(rest *tokens) rename {
	r := rename{conditional: rest.accept("IF EXISTS")}
	r.from = rest.takeName().value
	rest.accept("TO")
	r.to = strings.Clone(rest.takeName().value)
	return r
}

func (r *rewriter) add(rest tokens) tokens {
	opening := "ADD COLUMN"
	if !rest.accept("COLUMN") && isConstraint(rest) {
		if constraint := r.constraint(rest); constraint != nil {
			return append(sqlOf("ADD"), constraint...)
		}
		return nil
	}
	if rest.accept("IF NOT EXISTS") {
		opening += " IF NOT EXISTS"
	}
	if rest.at(0).is("(") {
		elements := rewriteList(rest.take().inside(), r.element)
		if elements == nil {
			return rest
		}
		return slices.Concat(sqlOf(opening), parenthesize(elements), rest)
	}
	return append(sqlOf(opening), r.column(rest)...)
}

func isConstraint(element tokens) bool {
	return element.accept("CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK",
		"VECTOR INDEX", "VECTOR KEY", "PERIOD FOR", "PERIOD IF")
}

func (r *rewriter) element(element tokens) tokens {
	if isConstraint(element) {
		return r.constraint(element)
	}
	return r.column(element)
}

// constraint keeps the primary key, and the indexes that may have hidden columns.
func (r *rewriter) constraint(rest tokens) tokens {
	if rest.accept("CONSTRAINT IF NOT EXISTS", "CONSTRAINT") && !rest.at(0).is("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
		rest.take()
	}
	if rest.accept("PERIOD IF NOT EXISTS FOR", "PERIOD FOR") {
		name := rest.takeName().value
		if bounds := rest.take().inside(); len(bounds) == 3 {
			r.edit.periods = append(r.edit.periods, period{name: name, start: bounds[0].value, end: bounds[2].value})
		}
		return nil
	}
	if rest.accept("CHECK") && r.dialect.mariaDB {
		if column := jsonCheckOf(rest.take().inside()); column != "" {
			r.edit.jsonChecks = append(r.edit.jsonChecks, column)
		}
	}
	if !rest.at(0).is("PRIMARY", "UNIQUE", "KEY", "INDEX") {
		return nil
	}
	return r.index(rest)
}

func (r *rewriter) index(rest tokens) tokens {
	head, options := rest.cut("(")
	functional := false
	parts := rewriteList(options.take().inside(), func(part tokens) tokens {
		if part.at(0).is("(") {
			functional = true
			return sqlOf("(0)")
		}
		name := part.takeName()
		if part.startsWith("WITHOUT OVERLAPS") && rest.startsWith("PRIMARY") {
			r.edit.keyPeriod = name.value
			return nil
		}
		return tokens{name}
	})
	if rest.startsWith("PRIMARY") {
		r.edit.conditionalKey = head.has("IF NOT EXISTS")
		return append(sqlOf("PRIMARY KEY"), parenthesize(parts)...)
	}
	if !functional && (!r.dialect.mariaDB || !rest.startsWith("UNIQUE")) {
		return nil
	}
	head.accept("UNIQUE")
	head.accept("KEY", "INDEX")
	head.accept("IF NOT EXISTS")
	index := sqlOf("INDEX")
	if head.at(0).isName() && !head.at(0).is("USING") {
		index = append(index, head[0].quoted())
	}
	if index = append(index, parenthesize(parts)...); rest.has("HASH") {
		index = append(index, sqlOf("USING HASH")...)
	}
	return index
}

// ignoredOptions are the table options that take a value, with or without "=".
var ignoredOptions = []string{
	"ALGORITHM", "AUTOEXTEND_SIZE", "AUTO_INCREMENT", "AVG_ROW_LENGTH", "CHECKSUM", "COMMENT", "COMPRESSION", "CONNECTION",
	"DATA DIRECTORY", "DELAY_KEY_WRITE", "ENCRYPTION", "ENGINE", "ENGINE_ATTRIBUTE", "INDEX DIRECTORY", "INSERT_METHOD",
	"KEY_BLOCK_SIZE", "LOCK", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM", "PASSWORD", "ROW_FORMAT", "SECONDARY_ENGINE",
	"SECONDARY_ENGINE_ATTRIBUTE", "SEQUENCE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "STORAGE",
	"TABLESPACE", "TABLE_CHECKSUM", "TRANSACTIONAL", "UNION",
}

// options takes the character sets from a table's options, and returns what it does not recognise.
func (r *rewriter) options(rest tokens) tokens {
	var out tokens
	for len(rest) > 0 {
		switch {
		case r.tableCharset(&rest):
		case rest.accept(",", "START TRANSACTION", "DISCARD TABLESPACE", "IMPORT TABLESPACE", "UPGRADE PARTITIONING"):
		case rest.accept("WITH SYSTEM VERSIONING"):
			r.edit.addVersioning = true
		case rest.accept(ignoredOptions...):
			rest.accept("=")
			rest.take()
		case !rest.skipAssignment():
			out = append(out, rest.take()...)
		}
	}
	return out
}

// tableCharset takes a clause that sets a table's default character set or converts its columns.
func (r *rewriter) tableCharset(rest *tokens) bool {
	if rest.accept("CONVERT TO") {
		r.edit.convertTo, _ = rest.acceptCharset()
		if charset, _ := rest.acceptCollation(); strings.EqualFold(r.edit.convertTo, databaseCharset) {
			r.edit.convertTo = cmp.Or(charset, databaseCharset)
		}
		return true
	}
	if charset, ok := rest.acceptCharset(); ok {
		r.spelling[canonical(charset)], r.edit.charset = charset, charset
		return true
	}
	charset, ok := rest.acceptCollation()
	if r.edit.charset == "" || strings.EqualFold(r.edit.charset, databaseCharset) {
		r.edit.charset = cmp.Or(canonical(charset), r.edit.charset)
	}
	return ok
}
