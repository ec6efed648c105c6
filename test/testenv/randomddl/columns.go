package randomddl

import (
	"fmt"
	"strings"

	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

type column struct {
	name, dataType, charset string
	unsigned                bool
}

func (c column) isEnumOrSet() bool { return c.dataType == "enum" || c.dataType == "set" }

// columns asks the server for a table's columns. It returns nil for a table that does not exist.
func (g *Generator) columns(table string) (columns []column) {
	g.t.Helper()
	const query = `SELECT COLUMN_NAME, DATA_TYPE, COALESCE(CHARACTER_SET_NAME, ''), COLUMN_TYPE LIKE '%unsigned%'
		FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`
	err := sqlrows.Each(g.t.Context(), g.conn, query, []any{g.database, table}, func(result *sqlrows.Result) error {
		var c column
		if err := result.Scan(&c.name, &c.dataType, &c.charset, &c.unsigned); err != nil {
			return err
		}
		columns = append(columns, c)
		return nil
	})
	if err != nil {
		g.t.Fatal(err)
	}
	return columns
}

// defaultCharset returns a clause that sets the default character set of a table or a database.
func (g *Generator) defaultCharset() string {
	return " " + g.pick("DEFAULT ", "") + g.pick("CHARSET=latin1", "CHARACTER SET utf8mb4", "CHARACTER SET = 'utf8'", "COLLATE latin2_bin",
		"CHARSET cp1251 COLLATE cp1251_general_ci", "COLLATE=utf8mb4_unicode_ci")
}

// columnDefinition returns a column's type and attributes.
func (g *Generator) columnDefinition() string {
	var typ string
	switch g.rand.IntN(10) {
	case 0, 1:
		typ = g.pick("TINYINT", "smallint", "MEDIUMINT", "INT", "INTEGER(5)", "BIGINT", "INT8", "MIDDLEINT") +
			g.pick("", " UNSIGNED", " SIGNED", " ZEROFILL",
				" /*!50100 UNSIGNED */", " /*!99999 UNSIGNED */", " /*M!100100 UNSIGNED */", " /* UNSIGNED */") +
			g.pick("", "", g.integerDefault())
	case 2:
		typ = g.pick("FLOAT", "FLOAT(30)", "FLOAT(7,2)", "REAL", "DOUBLE PRECISION", "DECIMAL", "NUMERIC(12)",
			"DEC(20,6)", "FIXED(5,2) UNSIGNED") +
			g.maybe(3, " DEFAULT 1.5e-1")
	case 3, 4:
		typ = g.pick("CHAR", "CHAR(9)", "VARCHAR(30)", "CHARACTER VARYING(300)", "TINYTEXT", "TEXT", "TEXT(70)", "TEXT(30000)", "MEDIUMTEXT",
			"LONGTEXT", "LONG VARCHAR") + g.columnCharset(" CHARACTER SET binary", " BYTE")
	case 5:
		typ = g.pick("BINARY", "BINARY(4)", "VARBINARY(20)", "TINYBLOB", "BLOB", "BLOB(300)", "LONG VARBINARY", "NCHAR(5)",
			"NATIONAL VARCHAR(12)", "NVARCHAR(7)", "BOOL", "BIT", "BIT(11)")
	case 6:
		typ = g.pick("DATE", "YEAR", "TIME", "TIME(3)", "DATETIME", "DATETIME(6)", "TIMESTAMP NULL", "TIMESTAMP(2) NULL DEFAULT NULL")
	case 7, 8:
		typ = g.pick("ENUM", "SET") + "(" + g.labels() + ")" + g.columnCharset()
	case 9:
		typ = g.pick("JSON", "POINT", "GEOMETRY", "GEOMETRYCOLLECTION")
		if g.mariaDB && g.rand.IntN(2) == 0 {
			typ = g.pick("UUID", "INET4", "INET6", "TEXT COMPRESSED", "VARCHAR(40) COMPRESSED")
		}
	}
	if !g.mysql57 {
		typ += g.maybe(10, " INVISIBLE")
	}
	return typ + g.maybe(6, " COMMENT 'unsigned, first'")
}

func (g *Generator) integerDefault() string {
	values := []string{"0", "+ 1", "1.", "x'01'", "_binary 0x31", "TRUE"}
	if !g.mysql57 {
		values = append(values, "(1 + 2)")
	}
	if g.mariaDB {
		values = append(values, "NEXT VALUE FOR numbers", "PREVIOUS VALUE FOR "+g.spellTable("numbers"), "CASE WHEN 1 THEN 2 END")
	}
	return " DEFAULT " + g.pick(values...)
}

func (g *Generator) columnCharset(more ...string) string {
	return g.pick(append(more, "", "", "", "", " BINARY", " CHARACTER SET latin1", " CHARSET utf8mb4", " charset UTF8", " CHARACTER SET cp1251",
		" COLLATE latin2_general_ci", " COLLATE 'utf8mb4_bin'", " CHARACTER SET utf16 COLLATE utf16_bin",
		" ASCII", " UNICODE", " BINARY ASCII")...)
}

func (g *Generator) labels() string {
	all := []string{`'red'`, `'Green'`, `'blue  '`, `'it''s'`, `'a\\b'`, `'x\ty'`, `'é'`, `'да'`, `'(1)'`, `'/* c */'`, `'"q"'`, `'süß'`}
	g.rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return strings.Join(all[:2+g.rand.IntN(len(all)-1)], ", ")
}

// Write inserts a row, and sometimes updates or deletes the table's rows. The values are chosen
// so that a decoder with the wrong signedness, character set or labels would get a different result.
func (g *Generator) Write(table string) {
	g.t.Helper()
	columns := g.columns(table)
	if columns == nil {
		return
	}
	assignments := make([]string, len(columns))
	for i, c := range columns {
		assignments[i] = sqltext.QuoteName(c.name) + " = " + g.value(c)
	}
	g.tryExec("REPLACE INTO " + sqltext.QuoteName(table) + " SET " + strings.Join(assignments, ", "))
	updated := columns[g.rand.IntN(len(columns))]
	switch g.rand.IntN(5) {
	case 0:
		g.tryExec("UPDATE IGNORE " + sqltext.QuoteName(table) + " SET " + sqltext.QuoteName(updated.name) + " = " + g.value(updated))
	case 1:
		g.tryExec("DELETE FROM " + sqltext.QuoteName(table))
	}
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// value returns an SQL literal for the column. An integer always has its top bit set, so that its signedness matters.
func (g *Generator) value(c column) string {
	if bits, ok := integerBits[c.dataType]; ok {
		if c.unsigned {
			return fmt.Sprint((g.rand.Uint64() | 1<<63) >> (64 - bits))
		}
		return fmt.Sprint(^g.rand.Int64() >> (64 - bits))
	}
	switch c.dataType {
	case "float", "double", "decimal":
		return fmt.Sprint(g.rand.IntN(900), ".25")
	case "enum", "set":
		return g.pick("1", "2")
	case "bit":
		return "1"
	case "year":
		return "2024"
	case "date", "datetime", "timestamp":
		return fmt.Sprintf("'2024-03-%02d 08:05:00.12'", 1+g.rand.IntN(28))
	case "time":
		return "'-25:30:00.5'"
	case "json", "longtext":
		return `'{"a": [1, "x"]}'`
	case "point", "geometry":
		return "POINT(3.5, 4)"
	case "geometrycollection", "geomcollection":
		return "GEOMETRYCOLLECTION(POINT(1, 2))"
	case "uuid":
		return "'123e4567-e89b-12d3-a456-426614174000'"
	case "inet4":
		return "'192.0.2.0'"
	case "inet6":
		return "'2001:db8::'"
	case "binary":
		return "x'e9'"
	}
	return g.pick("'§'", "'°'", "'z'") // every character set in use has these, at different bytes
}
