package catalog

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// showDeclaration writes a declaration as in "DECIMAL(5,2) required auto =number:1.5 #comment".
func showDeclaration(d *schema.Declaration) string {
	text := d.TypeName
	switch {
	case d.Scale != nil:
		text += fmt.Sprintf("(%d,%d)", *d.Length, *d.Scale)
	case d.Length != nil:
		text += fmt.Sprintf("(%d)", *d.Length)
	}
	add := func(present bool, word string) {
		if present {
			text += " " + word
		}
	}
	add(!d.Nullable, "required")
	add(d.AutoIncrement, "auto")
	if d.Default != nil {
		text += fmt.Sprintf(" =%s:%s", d.Default.Kind, d.Default.Text)
	}
	add(d.Comment != "", "#"+d.Comment)
	add(d.Estimated, "estimated")
	return text
}

// showDeclarations writes a table's key, and then each column's name and declaration.
func showDeclarations(table *schema.Table) string {
	var columns []string
	for _, column := range table.Columns {
		columns = append(columns, column.Name+" "+showDeclaration(column.Declared))
	}
	return fmt.Sprint(table.Declared.Key, " ", strings.Join(columns, ", "))
}

func historyOf(database string, texts ...string) []binlog.Statement {
	var statements []binlog.Statement
	for _, sql := range texts {
		statements = append(statements, binlog.Statement{SQL: sql, Database: database})
	}
	return statements
}

// declaredBy returns the definition of the table t after some statements. It needs no server.
func declaredBy(t *testing.T, mariaDB bool, script string) *schema.Table {
	t.Helper()
	texts := append([]string{"SET character_set_server=utf8mb4", "CREATE DATABASE d"}, strings.Split(script, "; ")...)
	c, err := replay(t.Context(), Config{Server: &binlog.Server{MariaDB: mariaDB}, Declarations: true}, historyOf("d", texts...))
	check(t, err)
	entry := c.lookUp(schema.Name{Database: "d", Table: "t"})
	if !entry.isKnown() {
		t.Fatalf("%s: the table is unknown: %+v", script, entry)
	}
	return entry.Definition
}

// declarationCase has what Debezium 3.7.1 believes. mariaDB is set if its connector for MariaDB believes something else.
type declarationCase struct{ sql, want, mariaDB string }

func (c declarationCase) run(t *testing.T, show func(mariaDB bool) string) {
	t.Helper()
	for mariaDB, want := range map[bool]string{false: c.want, true: cmp.Or(c.mariaDB, c.want)} {
		if got := show(mariaDB); got != want {
			t.Errorf("%s (MariaDB: %t)\n got %s\nwant %s", c.sql, mariaDB, got, want)
		}
	}
}

func TestColumnsAreDeclaredAsInDebezium(t *testing.T) {
	for _, c := range []declarationCase{
		{sql: "bool", want: "BOOL"},
		{sql: "TINYINT(1) NOT NULL", want: "TINYINT(1) required"},
		{sql: "INTEGER UNSIGNED", want: "INTEGER UNSIGNED"},
		{sql: "INT SIGNED", want: "INT SIGNED"},
		{sql: "INT(5) ZEROFILL", want: "INT UNSIGNED ZEROFILL(5)"},
		{sql: "DOUBLE PRECISION(8,2)", want: "DOUBLE PRECISION(8,2)"},
		{sql: "NATIONAL VARCHAR(3)", want: "NATIONAL VARCHAR(3)"},
		{sql: "CHAR(3) BINARY", want: "CHAR BINARY(3)"},
		{sql: "CHAR(2) CHARACTER SET binary", want: "CHAR(2)"},
		{sql: "LONG VARBINARY", want: "LONG VARBINARY"},
		{sql: "ENUM('1','2')", want: "ENUM"},
		{sql: "POINT NOT NULL", want: "POINT required"},
		{sql: "SERIAL", want: "BIGINT UNSIGNED required auto"},
		{sql: "INT SERIAL DEFAULT VALUE", want: "INT required auto"},
		{sql: "INT KEY", want: "INT required"},
		{sql: "INT AUTO_INCREMENT UNIQUE KEY", want: "INT auto"},
		{sql: "INT NOT NULL REFERENCES p (id) ON UPDATE SET NULL ON DELETE SET DEFAULT", want: "INT required"},
		{sql: "TIMESTAMP", want: "TIMESTAMP"},
		{sql: "TIMESTAMP NOT NULL", want: "TIMESTAMP required"},
		{sql: "INT DEFAULT NULL COMMENT 'it''s'", want: "INT #it''s"},
		{sql: `VARCHAR(9) DEFAULT 'a\'b\n'`, want: `VARCHAR(9) =string:a\'b\n`},
		{sql: "VARCHAR(9) DEFAULT 'a' 'b' NOT NULL", want: "VARCHAR(9) required =string:a''b"},
		{sql: `VARCHAR(9) DEFAULT "q" COLLATE utf8mb4_bin`, want: "VARCHAR(9) =string:q"},
		{sql: "VARCHAR(9) DEFAULT ''", want: "VARCHAR(9) =string:"},
		{sql: "VARCHAR(9) DEFAULT _utf8mb4'x'", want: "VARCHAR(9) =string:x"},
		{sql: "VARCHAR(9) DEFAULT N'n'", want: "VARCHAR(9) =string:N'n'"},
		{sql: "VARCHAR(9) DEFAULT TRUE", want: "VARCHAR(9) =string:TRUE"},
		{sql: "BOOL DEFAULT TRUE", want: "BOOL =number:1"},
		{sql: "INT DEFAULT - 2", want: "INT =number:-2"},
		{sql: "DECIMAL(5,2) DEFAULT -1.5", want: "DECIMAL(5,2) =number:-1.5"},
		{sql: "DOUBLE DEFAULT 1.0e-3", want: "DOUBLE =number:1.0e-3"},
		{sql: "DOUBLE DEFAULT .5", want: "DOUBLE =number:.5"},
		{sql: "BIT(3) DEFAULT b'101'", want: "BIT(3) =bits:101"},
		{sql: "VARBINARY(3) DEFAULT x'41'", want: "VARBINARY(3) =hex:41", mariaDB: "VARBINARY(3) =expression:"},
		{sql: "VARBINARY(3) DEFAULT 0x41", want: "VARBINARY(3) =hex:4", mariaDB: "VARBINARY(3) =expression:"},
		{sql: "INT DEFAULT _binary 0x31", want: "INT =hex:3", mariaDB: "INT =expression:"},
		{sql: "INT DEFAULT (3)", want: "INT =expression:"},
		{sql: "DATETIME ON UPDATE NOW()", want: "DATETIME auto"},
		{sql: "DATETIME(3) DEFAULT NOW(3) ON UPDATE NOW(3)", want: "DATETIME(3) auto =now:", mariaDB: "DATETIME(3) =now:"},
	} {
		c.run(t, func(mariaDB bool) string {
			return showDeclaration(declaredBy(t, mariaDB, "CREATE TABLE t (c "+c.sql+")").Columns[0].Declared)
		})
	}
}

func TestKeysAreChosenAsInDebezium(t *testing.T) {
	const plain = "CREATE TABLE t (a INT NOT NULL, b INT NOT NULL, n INT); "
	const keyed = plain + "CREATE UNIQUE INDEX i ON t (a); "
	for _, c := range []declarationCase{
		{sql: "CREATE TABLE t (n INT UNIQUE, b INT NOT NULL UNIQUE)", want: "[n]"},
		{sql: "CREATE TABLE t (n INT, a INT NOT NULL, b INT NOT NULL, UNIQUE (n), UNIQUE (B, a), UNIQUE (a))", want: "[b a]"},
		{sql: "CREATE TABLE t (UNIQUE (a), a INT NOT NULL)", want: "[]"},
		{sql: "CREATE TABLE t (a INT NOT NULL UNIQUE, b INT, PRIMARY KEY (b))", want: "[b]"},
		{sql: "CREATE TABLE t (a VARCHAR(9) NOT NULL, CONSTRAINT c UNIQUE KEY k (a(3)))", want: "[a]"},
		{sql: plain + "CREATE UNIQUE INDEX i ON t (n)", want: "[]"},
		{sql: plain + "UNIQUE INDEX i ON t (b)", want: "[b]"},
		{sql: plain + "ALTER TABLE t ADD UNIQUE (a, (b + 1))", want: "[]"},
		{sql: plain + "ALTER TABLE t ADD UNIQUE (n), MODIFY n INT NOT NULL", want: "[]"},
		{sql: plain + "ALTER TABLE t MODIFY n INT NOT NULL, ADD UNIQUE (n)", want: "[n]"},
		{sql: plain + "ALTER TABLE t MODIFY n INT UNIQUE", want: "[]", mariaDB: "[n]"},
		{sql: plain + "ALTER TABLE t ADD v INT UNIQUE", want: "[]", mariaDB: "[v]"},
		{sql: plain + "ALTER TABLE t ADD v INT PRIMARY KEY", want: "[v]"},
		{sql: plain + "ALTER TABLE t ADD (v INT PRIMARY KEY, w INT)", want: "[]", mariaDB: "[v]"},
		{sql: keyed + "ALTER TABLE t ADD UNIQUE (b)", want: "[a]"},
		{sql: keyed + "DROP INDEX i ON t", want: "[a]"},
		{sql: keyed + "ALTER TABLE t CHANGE a a2 INT; ALTER TABLE t RENAME COLUMN a2 TO a3", want: "[a3]"},
		{sql: keyed + "ALTER TABLE t DROP a", want: "[]"},
		{sql: keyed + "ALTER TABLE t DROP a, ADD UNIQUE (b)", want: "[b]"},
		{sql: keyed + "ALTER TABLE t ADD PRIMARY KEY (b)", want: "[b]"},
		{sql: keyed + "ALTER TABLE t ADD PRIMARY KEY (b); ALTER TABLE t DROP PRIMARY KEY", want: "[]"},
		{sql: plain + "ALTER TABLE t ADD PRIMARY KEY (b); DROP INDEX `PRIMARY` ON t", want: "[b]"},
		{sql: plain + "ALTER TABLE t ADD PRIMARY KEY (b); ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (a)", want: "[a]"},
		{sql: keyed + "RENAME TABLE t TO u; CREATE TABLE t LIKE u", want: "[a]"},
	} {
		c.run(t, func(mariaDB bool) string { return fmt.Sprint(declaredBy(t, mariaDB, c.sql).Declared.Key) })
	}
}

func TestColumnsAreAlteredAsInDebezium(t *testing.T) {
	const create = "CREATE TABLE t (a INT NOT NULL DEFAULT 1 COMMENT 'c', b BOOL); ALTER TABLE t "
	const a = "a INT required =number:1 #c"
	for _, c := range []declarationCase{
		{sql: "MODIFY a BIGINT", want: "[] a BIGINT, b BOOL"},
		{sql: "CHANGE a c BIGINT", want: "[] c BIGINT #c, b BOOL"},
		{sql: "RENAME COLUMN b TO c", want: "[] " + a + ", c BOOL"},
		{sql: "ALTER a DROP DEFAULT, ALTER COLUMN b SET DEFAULT -4", want: "[] a INT required #c, b BOOL =number:-4"},
		{sql: "MODIFY a INT DEFAULT 2; ALTER TABLE t ALTER a SET DEFAULT NULL", want: "[] a INT, b BOOL", mariaDB: "[] a INT =number:2, b BOOL"},
		{sql: "ADD PRIMARY KEY (b)", want: "[b] " + a + ", b BOOL required"},
		{sql: "ADD PRIMARY KEY (b); ALTER TABLE t MODIFY b INT", want: "[b] " + a + ", b INT"},
		{sql: "ADD c YEAR NOT NULL AFTER a, CONVERT TO CHARACTER SET latin1", want: "[] " + a + ", c YEAR required, b BOOL"},
		{sql: "ADD IF NOT EXISTS b TEXT, ADD IF NOT EXISTS c DATE, ADD IF NOT EXISTS c TIME", want: "[] " + a + ", b BOOL, c DATE"},
	} {
		c.run(t, func(mariaDB bool) string { return showDeclarations(declaredBy(t, mariaDB, create+c.sql)) })
	}
	equal(t, declaredBy(t, false, create+"ENGINE = InnoDB COMMENT = 'new'; ALTER TABLE t DROP b").Declared.Comment, "new")
}
