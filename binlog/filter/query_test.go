package filter

import (
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/internal/javaregex"
)

func TestMayQuote(t *testing.T) {
	exclusions, err := ParseExclusions([]string{"shop.staff.password", "/.*_token/", "credit card", "shop.vault.*"})
	if err != nil {
		t.Fatal(err)
	}
	for statement, want := range map[string]bool{
		"INSERT INTO item VALUES (1, 2)":                                        true,
		"/* app: 7 */ insert ignore into `shop`.`item`(id) values (1)":          true,
		"-- note\nUPDATE LOW_PRIORITY shop.item SET qty = 1":                    true,
		`DELETE FROM "item"`:                                                    true,
		"INSERT INTO staff VALUES (1, 'secret', 'item')":                        false, // a trigger wrote to item
		"INSERT INTO other.item VALUES (1, 'secret')":                           false,
		"/* INSERT INTO item */ INSERT INTO staff VALUES (1, 'secret')":         false,
		"/*!INSERT INTO staff VALUES ('secret') -- */ INSERT INTO item \n":      false,
		"INSERT INTO item . staff VALUES (1, 'secret')":                         false,
		"UPDATE item, staff SET qty = 1, staff.PASSWORD = 'secret'":             false,
		"DELETE FROM item WHERE id IN (SELECT id FROM u WHERE api_token='x')":   false,
		"UPDATE item, u SET qty = '`', `credit card` = '4111'":                  false,
		"UPDATE item JOIN vault SET qty = 1, pin = 1234":                        false,
		"INSERT INTO item /* why */ VALUES (1, 2)":                              true,
		"INSERT INTO item VALUES ('/*! a licence */')":                          true,
		"/*!99999 INSERT INTO item */ INSERT INTO staff VALUES (1, 'secret')":   false,
		"/*M!999999 INSERT INTO item */ INSERT INTO staff VALUES (1, 'secret')": false,
		"INSERT INTO item /*!99999 x */ . staff VALUES (1, 'secret')":           false,
		"INSERT INTO `it``em` VALUES (1, 'secret')":                             false,
		"DELETE item.* FROM staff item WHERE pin = 1234":                        false,
		"CALL hire('secret')":                                                   false,
	} {
		if got := (QueryGuard{Exclusions: exclusions}).MayQuote([]byte(statement), itemTable, nil); got != want {
			t.Errorf("MayQuote(%q) is %t", statement, got)
		}
	}
}

func TestMayQuoteWithholdsOnlyWhatCouldBeAnotherTablesValue(t *testing.T) {
	exclusions, err := ParseExclusions([]string{"shop.staff.password"})
	if err != nil {
		t.Fatal(err)
	}
	filter, err := Parse("exclude: shop.vault, exclude: hr.*")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		statement, alsoWritten    string
		underFilter, underColumns bool
	}{
		{"UPDATE item SET due = DATE_ADD(CURDATE(), INTERVAL 3 DAY), n = CAST(@n AS DECIMAL(9))", "", true, true},
		{"INSERT INTO item SELECT * FROM draft2 WHERE ready", "", true, true},
		{"INSERT INTO item VALUES (1, 'nut')", "shop.audit", true, true},
		{"INSERT INTO item SELECT id FROM logins WHERE pass = 'secret'", "", true, false},
		{"INSERT INTO item SELECT id FROM logins WHERE pass = 0x736563", "", true, false},
		{"INSERT INTO item SELECT id FROM logins -- secret", "", true, false},
		{"UPDATE item SET ok = may_log_in('secret')", "", true, false},
		{"UPDATE item SET ok = shop.left('secret')", "", true, false},
		{"INSERT INTO item VALUES (1, 'nut')", "shop.vault", true, false},
		{"INSERT INTO item VALUES (hire('secret'))", "shop.vault", false, false},
		{"INSERT INTO view_of_vault VALUES ('secret')", "shop.vault", false, false},
		{"INSERT INTO item VALUES ('secret')", "hr.item", false, false},
	} {
		written := []binlog.TableName{{Database: "shop", Table: "item"}}
		if database, table, found := strings.Cut(test.alsoWritten, "."); found {
			written = append(written, binlog.TableName{Database: database, Table: table})
		}
		underFilter := QueryGuard{Filter: filter}.MayQuote([]byte(test.statement), itemTable, written)
		underColumns := QueryGuard{Filter: filter, Exclusions: exclusions}.MayQuote([]byte(test.statement), itemTable, written)
		if underFilter != test.underFilter || underColumns != test.underColumns {
			t.Errorf("got %t and %t for %+v", underFilter, underColumns, test)
		}
	}
}

func TestMayQuoteUnderAFilter(t *testing.T) {
	filter, err := Parse("blacklist: shop.secret, exclude: shop.quick, exclude: hr.*, exclude: shop.customer.store = 2, exclude: *.*.deleted = 1")
	if err != nil {
		t.Fatal(err)
	}
	for statement, want := range map[string]bool{
		"INSERT INTO item VALUES (1, 2)":                     true,
		"INSERT INTO orders VALUES (1)":                      true,
		"LOAD DATA INFILE 'x' INTO TABLE item":               true,
		"INSERT INTO secret /* why */ VALUES ('x')":          false,
		"/** app */ INSERT INTO secret VALUES ('x')":         false,
		"/*Mapper*/ INSERT INTO secret VALUES ('x')":         false,
		"INSERT INTO `secret`VALUES ('x')":                   false,
		"INSERT INTO hr . pay VALUES ('x')":                  false,
		"INSERT /*!50000 IGNORE */ INTO secret VALUES ('x')": false,
		"/*M!100100 INSERT INTO secret VALUES ('x') */":      false,
		"/*M!100100 x */ INSERT INTO secret VALUES ('x')":    false,
		"INSERT INTO [secret] VALUES ('x')":                  false,
		"INSERT INTO quick VALUES ('x')":                     false,
		"DELETE QUICK FROM secret WHERE pin = 1234":          false,
		"INSERT INTO secret VALUES ('x')":                    false,
		"UPDATE `hr`.`pay` SET amount = 1":                   false,
		"INSERT INTO customer VALUES (1, 2, 'x')":            false,
	} {
		if got := (QueryGuard{Filter: filter}).MayQuote([]byte(statement), itemTable, nil); got != want {
			t.Errorf("MayQuote(%q) is %t", statement, got)
		}
	}
}

// Each statement must be withheld if it names an excluded table, and quoted if it names an included one.
// The second filter excludes every other name, so it also shows that no alias or column is taken for a table.
func TestMayQuoteChecksEveryTarget(t *testing.T) {
	statements := []string{
		"WITH c AS (SELECT 1 FROM item FOR UPDATE) UPDATE TARGET SET pin = 1234",
		"WITH RECURSIVE c (n) AS (SELECT ')'), d AS (SELECT 2) DELETE FROM TARGET WHERE pin = 1234",
		"SET STATEMENT max_statement_time = 1 FOR SET STATEMENT sql_mode = '' FOR INSERT INTO TARGET VALUES (1234)",
		"LOAD DATA LOCAL INFILE 'INTO TABLE item' REPLACE INTO TABLE TARGET SET pin = 1234",
		"LOAD XML INFILE \"x\" INTO TABLE `shop`.`TARGET` ROWS IDENTIFIED BY '<a>' SET pin = 1234",
		"CREATE TABLE IF NOT EXISTS TARGET SELECT log(1234) AS pin",
		"INSERT INTO TARGET VALUES ('it\\'s')",
		"UPDATE TARGET AS t SET pin = 'it\\'s', b = 2 ORDER BY a, b",
		"UPDATE item, TARGET SET pin = 1234",
		"UPDATE item i LEFT JOIN shop.TARGET t ON (i.id = t.id AND t.a IN (1, 2)) SET pin = 1234",
		"UPDATE item i STRAIGHT_JOIN TARGET SET pin = 1234",
		"UPDATE item PARTITION (p0, p1) USE INDEX FOR ORDER BY (a, b), TARGET SET pin = 1234",
		"UPDATE ((item) JOIN (item i, TARGET)) SET pin = 1234",
		"UPDATE item JOIN item i ON i.set = CAST(' SET ' AS CHAR CHARACTER SET utf8) JOIN TARGET SET pin = 1234",
		"UPDATE item /*!50000 , TARGET */ SET pin = 1234",
		"UPDATE item /*M! , TARGET */ SET pin = 1234",
		"DELETE item.*, TARGET.* FROM item JOIN TARGET WHERE pin = 1234",
		"DELETE item FROM TARGET AS item WHERE pin = 1234",
		"DELETE FROM item USING TARGET AS item WHERE pin IN (1234, 5678)",
	}
	for _, rules := range []string{"exclude: shop.secret", "exclude: *.*, include: shop.item, include: shop.orders"} {
		filter, err := Parse(rules)
		if err != nil {
			t.Fatal(err)
		}
		for _, template := range statements {
			for table, want := range map[string]bool{"secret": false, "orders": true} {
				statement := strings.ReplaceAll(template, "TARGET", table)
				if got := (QueryGuard{Filter: filter}).MayQuote([]byte(statement), itemTable, nil); got != want {
					t.Errorf("under %q, MayQuote(%q) is %t", rules, statement, got)
				}
			}
		}
	}
}

func TestMayQuoteWithholdsAnUnclearStatementUnderAFilter(t *testing.T) {
	filter, err := Parse("exclude: shop.secret")
	if err != nil {
		t.Fatal(err)
	}
	for _, statement := range []string{
		"SELECT hire(1234)",
		"SET @id = hire(1234)",
		"WITH c AS (SELECT 1) SELECT hire(1234) FROM c",
		"ANALYZE UPDATE secret SET pin = 1234",
		"INSERT INTO .secret VALUES (1234)",
		"UPDATE { OJ item LEFT JOIN secret ON TRUE } SET pin = 1234",
		"UPDATE item JOIN (SELECT id FROM item WHERE TRUE) d JOIN secret SET pin = 1234",
		`UPDATE item JOIN orders ON a = '\' JOIN secret ON b = ' SET ' SET pin = 1234`,  // with NO_BACKSLASH_ESCAPES
		`UPDATE item JOIN orders ON a = "\" SET " JOIN secret ON b = "" SET pin = 1234`, // without ANSI_QUOTES
		"UPDATE item JOIN (",
		"LOAD DATA INFILE 'x",
	} {
		if (QueryGuard{Filter: filter}).MayQuote([]byte(statement), itemTable, nil) {
			t.Errorf("%q is quoted under a filter", statement)
		}
		if !(QueryGuard{}).MayQuote([]byte(statement), itemTable, nil) {
			t.Errorf("%q is withheld with no filter", statement)
		}
	}
}

func TestMayQuoteTriesAConnectorsRuleOnEveryWrittenTable(t *testing.T) {
	list, err := javaregex.ParseList(`shop\.audit\.pin`)
	if err != nil {
		t.Fatal(err)
	}
	guard := QueryGuard{Rules: (&ColumnProperty{Name: "column.exclude.list", Treatment: Exclude}).Rules(list)}
	for _, test := range []struct {
		statement, alsoWritten string
		want                   bool
	}{
		{"INSERT INTO item (id, pin) VALUES (1, 1234)", "audit", false}, // a trigger moves the value there
		{"INSERT INTO item (id, pin) VALUES (1, 1234)", "log", true},
		{"INSERT INTO item (id, qty) VALUES (1, 1234)", "audit", true},
	} {
		written := []binlog.TableName{{Database: "shop", Table: "item"}, {Database: "shop", Table: test.alsoWritten}}
		if got := guard.MayQuote([]byte(test.statement), itemTable, written); got != test.want {
			t.Errorf("got %t for %+v", got, test)
		}
	}
}
