package filter

import (
	"slices"
	"testing"

	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

func TestExclusionMatches(t *testing.T) {
	for _, test := range []struct {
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
		exclusions, err := ParseExclusions([]string{test.entry})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := exclusions[0].Matches(test.database, test.table, test.column); got != test.want || err != nil {
			t.Errorf("%s on %s.%s.%s gives %t, %v", test.entry, test.database, test.table, test.column, got, err)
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

func TestHide(t *testing.T) {
	table := rowtest.ShopTable("staff", []int{0}, rowtest.IntColumn("id"), rowtest.TextColumn("name"), rowtest.TextColumn("password"))
	hide := func(entries ...string) *row.Table {
		t.Helper()
		exclusions, err := ParseExclusions(entries)
		if err != nil {
			t.Fatal(err)
		}
		visible, err := exclusions.Hide(table)
		if err != nil {
			t.Fatal(err)
		}
		return visible
	}

	visible := hide("id", "shop.staff.password")
	if got := hiddenColumns(visible); !slices.Equal(got, []string{"id", "password"}) {
		t.Errorf("the hidden columns are %q", got)
	}
	if len(visible.Columns) != len(table.Columns) || !slices.Equal(visible.PrimaryKey, []int{0}) {
		t.Errorf("got %d columns and the key %v, want every column and the same key", len(visible.Columns), visible.PrimaryKey)
	}
	if got := hiddenColumns(table); got != nil {
		t.Errorf("%q became hidden in the original table", got)
	}
	if hide("shop.customer.password") != table {
		t.Error("a table with no excluded column was copied")
	}
}

func hiddenColumns(table *row.Table) []string {
	var names []string
	for _, column := range table.Columns {
		if column.Hidden {
			names = append(names, column.Name)
		}
	}
	return names
}
