package catalog

import (
	"slices"
	"strings"
)

// typeMark opens the one label of an ENUM that stands in for a type that the
// parser lacks, and labelEnd closes each real label, whose trailing spaces the
// parser would drop. Unicode keeps these characters out of real text.
const (
	typeMark = "\uffff"
	labelEnd = "\ufffe"
)

// column rewrites a column's name, type and attributes.
func (r *rewriter) column(rest tokens) tokens {
	name := rest.takeName()
	out := append(tokens{name}, r.columnType(&rest)...)
	for len(rest) > 0 {
		out = append(out, r.attribute(&rest, name.value)...)
	}
	return out
}

func (r *rewriter) columnType(rest *tokens) tokens {
	if standard := r.foreignType(rest); standard != "" {
		rest.take()
		return sqlOf(standard)
	}
	switch t := rest.at(0); {
	case t.is("GEOMETRY", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON",
		"GEOMETRYCOLLECTION", "GEOMCOLLECTION", "UUID", "INET4", "INET6"):
		rest.take()
		return sqlOf("ENUM('" + typeMark + strings.ToLower(t.value) + "')")
	case r.edit.mysql8 && rest.accept("BLOB ( 0 )", "TEXT ( 0 )"): // the others take 0 for no length
		return sqlOf("TINY" + t.value)
	case t.is("ENUM", "SET"):
		out := slices.Concat(rest.take(), rest.take())
		for i, label := range out {
			// The text of x'41' is joined to a word.
			if last := len(label.value) - 1; label.kind == text && out.at(i-1).kind != word {
				out[i].value = label.value[:last] + labelEnd + label.value[last:]
			}
		}
		return out
	case t.is("NCHAR", "NVARCHAR", "NATIONAL"):
		// The parser reads these, but forgets that they mean utf8mb3.
		var out tokens
		for rest.at(0).is("NCHAR", "NVARCHAR", "NATIONAL", "CHAR", "CHARACTER", "VARCHAR", "VARCHARACTER", "VARYING", "(") {
			out = append(out, rest.take()...)
		}
		return append(out, sqlOf("CHARSET utf8mb3")...)
	}
	return rest.take()
}

// foreignType returns what a type's name means under sql_mode=ORACLE or MAXDB,
// or "" if it has its usual meaning. It removes a schema before the name.
func (r *rewriter) foreignType(rest *tokens) string {
	oracle := r.dialect.mariaDB && r.dialect.mode&modeOracle != 0
	oracleDates, maxDBDates := oracle, r.dialect.mode&modeMaxDB != 0
	if rest.at(1).is(".") {
		schema := rest.at(0).value
		oracleDates, maxDBDates = strings.EqualFold(schema, "oracle_schema"), strings.EqualFold(schema, "maxdb_schema")
		*rest = (*rest)[2:]
	}
	switch t, sized := rest.at(0), rest.at(1).is("("); {
	case oracleDates && t.is("DATE"), maxDBDates && t.is("TIMESTAMP"):
		return "DATETIME"
	case !oracle:
		return ""
	case t.is("NUMBER") && sized:
		return "DECIMAL"
	case t.is("BLOB") && sized:
		return ""
	default:
		return oracleTypes[strings.ToUpper(t.value)]
	}
}

var oracleTypes = map[string]string{"NUMBER": "DOUBLE", "VARCHAR2": "VARCHAR", "RAW": "VARBINARY", "CLOB": "LONGTEXT", "BLOB": "LONGBLOB"}

// attribute rewrites the next attribute of a column.
func (r *rewriter) attribute(rest *tokens, column string) tokens {
	if out, ok := r.charsetClause(rest); ok {
		return out
	}
	switch {
	case skipAttribute(rest):
	case rest.accept("WITH SYSTEM VERSIONING"):
		r.edit.addVersioning = true
	case rest.accept("AS ROW END"):
		r.edit.rowEnd = column
	case rest.accept("SERIAL DEFAULT VALUE"):
		return sqlOf("UNIQUE")
	case rest.accept("ASCII"):
		return sqlOf("CHARSET latin1")
	case rest.accept("UNICODE"):
		return sqlOf("CHARSET ucs2")
	case rest.accept("BYTE"):
		return sqlOf("CHARSET binary")
	case rest.accept("AFTER"):
		return append(sqlOf("AFTER"), rest.takeName())
	case rest.accept("CHECK"):
		// The parser passes on only whether it is the check that makes a column JSON.
		if strings.EqualFold(jsonCheckOf(rest.take().inside()), column) {
			return sqlOf("CHECK (json_valid)")
		}
		return sqlOf("CHECK (0)")
	default:
		return rest.take()
	}
	return nil
}

// skipAttribute removes an attribute that has no bearing on a row's shape.
func skipAttribute(rest *tokens) bool {
	switch {
	case rest.skipAssignment():
	case rest.accept("NULL", "NOT NULL ENABLE", "NOT NULL", "AUTO_INCREMENT", "BINARY", "COMPRESSED", "INVISIBLE", "VISIBLE",
		"GENERATED ALWAYS", "AS ROW START", "VIRTUAL", "STORED", "PERSISTENT", "WITHOUT SYSTEM VERSIONING",
		"NOT SECONDARY", "NOT ENFORCED", "ENFORCED"):
	case rest.accept("SRID", "COMMENT", "COLUMN_FORMAT", "STORAGE", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"):
		rest.take()
	case rest.startsWith("AS ("):
		rest.take()
		rest.take()
	case rest.accept("CONSTRAINT"):
		if !rest.at(0).is("CHECK", "REFERENCES") {
			rest.take()
		}
	case rest.accept("REFERENCES"):
		skipReference(rest)
	case rest.accept("DEFAULT", "ON UPDATE"):
		skipValue(rest)
	default:
		return false
	}
	return true
}

// skipReference removes a foreign key's parent and actions.
func skipReference(rest *tokens) {
	rest.takeName()
	if rest.at(0).is("(") {
		rest.take()
	}
	for rest.accept("MATCH", "ON DELETE", "ON UPDATE") {
		rest.accept("SET", "NO")
		rest.take()
	}
}

// jsonCheckOf returns the column in json_valid(column), or "" for any other expression.
func jsonCheckOf(expr tokens) string {
	for expr.at(0).is("(") && expr.at(len(expr)-1).is(")") {
		expr = expr.inside()
	}
	if len(expr) == 4 && expr.startsWith("json_valid (") {
		return expr[2].value
	}
	return ""
}

// skipValue removes a default: a literal, a name, a function call or an expression that closes itself.
func skipValue(rest *tokens) {
	switch {
	case rest.accept("NEXT VALUE FOR", "PREVIOUS VALUE FOR"):
		rest.takeName()
	case rest.startsWith("CASE"):
		skipBetween(rest, "CASE", "END")
	case rest.startsWith("{"):
		skipBetween(rest, "{", "}")
	case rest.startsWith("("):
		rest.take()
	default:
		skipLiteral(rest)
	}
}

func skipBetween(rest *tokens, opening, closing string) {
	rest.take()
	for len(*rest) > 0 && !rest.accept(closing) {
		if rest.startsWith(opening) {
			skipBetween(rest, opening, closing)
		} else {
			rest.take()
		}
	}
}

func skipLiteral(rest *tokens) {
	for rest.at(0).is("-", "+", ".", "@", `\`) {
		rest.take()
	}
	first := rest.take().at(0)
	if charset, introduces := strings.CutPrefix(first.value, "_"); introduces && first.kind == word && charBytes(charset) > 0 {
		rest.take()
	}
	for rest.at(0).joined && rest.at(0).is(".", "-", "+") { // the rest of 1.5e-3 or of shop.s.nextval
		rest.take()
		if rest.at(0).joined && rest.at(0).isName() {
			rest.take()
		}
	}
	for rest.at(0).kind == text || rest.at(0).is("(") {
		rest.take()
	}
}

// charsetClause rewrites CHARACTER SET or COLLATE. Of a collation only its
// character set matters, so each becomes one that the parser knows.
func (r *rewriter) charsetClause(rest *tokens) (tokens, bool) {
	if charset, ok := rest.acceptCharset(); ok {
		r.spelling[canonical(charset)] = charset
		return append(sqlOf("CHARSET"), token{kind: word, value: charset}), true
	}
	charset, ok := rest.acceptCollation()
	if charset == "" {
		return nil, ok
	}
	if charset != binary {
		charset += "_bin"
	}
	return append(sqlOf("COLLATE"), token{kind: quotedName, value: charset}), true
}
