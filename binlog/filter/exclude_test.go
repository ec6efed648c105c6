package filter

import (
	"testing"

	"pgregory.net/rapid"
)

func TestExclusionMatches(t *testing.T) {
	for _, c := range []struct {
		entry, database, table, column string
		want                           bool
	}{
		{"password", "s", "staff", "Password", true},
		{"GRÖSSE", "s", "staff", "grösse", true},
		{"/pass.*/", "s", "staff", "PASSWORD_hash", true},
		{"/pass/", "s", "staff", "password", false},
		{"/(?-i)t.*/", "s", "staff", "Title", false},
		{"s.staff.password", "S", "Staff", "password", true},
		{"s.staff.password", "s", "customer", "password", false},
		{"s.staff.password", "other", "staff", "password", false},
		{"staff.password", "other", "staff", "password", true},
		{"*.*.password", "s", "staff", "password", true},
		{"s.*.password", "s", "staff", "email", false},
		{"s.staff.*", "s", "staff", "email", true},
		{"s.u./tok.*/", "s", "u", "Token", true},
		{"s.u./tok.*/", "s", "v", "token", false},
		{"`my.db`.`a.b`.`c.d`", "my.db", "a.b", "c.d", true},
		{"a.b", "s", "staff", "a.b", true},
		{"a.b.c.d", "s", "staff", "a.b.c.d", true},
		{"s.staff.password", "s", "_staff_gho", "password", true},
		{"s.staff.password", "s", "__staff_new", "password", true},
		{"s.staff.password", "s", "staff_new", "password", true},
		{"s.staff.password", "s", "staff_roles", "password", false},
	} {
		exclusions, err := ParseExclusions([]string{c.entry})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := exclusions[0].Matches(c.database, c.table, c.column); got != c.want || err != nil {
			t.Errorf("%s on %s.%s.%s gives %t, %v", c.entry, c.database, c.table, c.column, got, err)
		}
	}
}

func TestMayQuote(t *testing.T) {
	exclusions, err := ParseExclusions([]string{"shop.staff.password", "/.*_token/", "credit card", "shop.vault.*"})
	if err != nil {
		t.Fatal(err)
	}
	for statement, want := range map[string]bool{
		"INSERT INTO item VALUES (1, 2)":                                      true,
		"/* app: 7 */ insert ignore into `shop`.`item`(id) values (1)":        true,
		"-- note\nUPDATE LOW_PRIORITY shop.item SET qty = 1":                  true,
		`DELETE FROM "item"`:                                                  true,
		"INSERT INTO staff VALUES (1, 'secret', 'item')":                      false, // a trigger wrote to item
		"INSERT INTO other.item VALUES (1, 'secret')":                         false,
		"/* INSERT INTO item */ INSERT INTO staff VALUES (1, 'secret')":       false,
		"/*!INSERT INTO staff VALUES ('secret') -- */ INSERT INTO item \n":    false,
		"INSERT INTO item . staff VALUES (1, 'secret')":                       false,
		"UPDATE item, staff SET qty = 1, staff.PASSWORD = 'secret'":           false,
		"DELETE FROM item WHERE id IN (SELECT id FROM u WHERE api_token='x')": false,
		"UPDATE item, u SET qty = '`', `credit card` = '4111'":                false,
		"UPDATE item JOIN vault SET qty = 1, pin = 1234":                      false,
		"CALL hire('secret')":                                                 false,
	} {
		if got := MayQuote([]byte(statement), itemTable, nil, exclusions); got != want {
			t.Errorf("MayQuote(%q) is %t", statement, got)
		}
	}
}

func TestMayQuoteUnderAFilter(t *testing.T) {
	filter, err := Parse("blacklist: shop.secret, exclude: hr.*, exclude: shop.customer.store = 2, exclude: *.*.deleted = 1")
	if err != nil {
		t.Fatal(err)
	}
	for statement, want := range map[string]bool{
		"INSERT INTO item VALUES (1, 2)":          true,
		"INSERT INTO orders VALUES (1)":           true,
		"LOAD DATA INFILE 'x' INTO TABLE item":    true,
		"INSERT INTO secret VALUES ('x')":         false,
		"UPDATE `hr`.`pay` SET amount = 1":        false,
		"INSERT INTO customer VALUES (1, 2, 'x')": false,
	} {
		if got := MayQuote([]byte(statement), itemTable, filter, nil); got != want {
			t.Errorf("MayQuote(%q) is %t", statement, got)
		}
	}
}

func TestExclusionsThatCanNeverMatchAreRefused(t *testing.T) {
	for _, entry := range []string{"/", "/a", "s.u./tok", "s./u.*/.token", "/s/.u.token", "s.u./(/", "/a)(b/"} {
		if _, err := ParseExclusions([]string{entry}); err == nil {
			t.Errorf("%s is accepted", entry)
		}
	}
}

func TestExcludeRuleExcludesItsTableAlone(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune("aZ9_-. `\\'*/,é")), 1, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		database, table := name.Draw(t, "database"), name.Draw(t, "table")
		f, err := Parse(ExcludeRule(database, table))
		if err != nil || f.MayInclude(database, table) || !f.MayInclude(database, table+"x") {
			t.Fatalf("%s: %v", ExcludeRule(database, table), err)
		}
	})
}
