package filter

import (
	"strings"
	"testing"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/test/rowtest"
)

var (
	itemTable   = rowtest.ShopTable("item", []int{0}, rowtest.IntColumn("id"), rowtest.IntColumn("qty"))
	regionTable = rowtest.ShopTable("item", []int{1, 0}, rowtest.IntColumn("id"), rowtest.TextColumn("Region"), rowtest.TextColumn("note"))
)

func mustParse(tb testing.TB, text string) *Filter {
	tb.Helper()
	f, err := Parse(text)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

// tableRules maps a filter to tables that it includes (+) and excludes (-).
var tableRules = map[string]string{
	"":                                  "+shop/item +mysql/user -mysql/ha_health_check -mysql/rds_heartbeat2",
	"include: shop.*":                   "+shop/item +other/item",
	"include: mysql.*":                  "-mysql/ha_health_check",
	"exclude: *.*, include: shop.*":     "+shop/item -shop2/item -Shop/item",
	"include: shop.*, exclude: *.*":     "-shop/item",
	"EXCLUDE : * . *\n Include:a-1.é ,": "+a-1/é -a-1/e",
	"exclude: shop./log/":               "-shop/log -shop/catalogue +shop/item",
	`exclude: /^a\/b$/./^\d+$/`:         "-a/b/12 +a/b/1x",
	"exclude: `a.b`.'c$', exclude: \"x\".'it\\'s'": "-a.b/c$ +axb/c$ +a.b/c -x/it's",
	"blacklist: shop.log, include: *.*":            "-shop/log +shop/item",
	"exclude: shop./^(?!keep_)/":                   "+shop/keep_1 -shop/item",
	`exclude: shop./(.)\1/`:                        "-shop/book +shop/item",
	`exclude: shop./(?i)^\Qa[b\E$/`:                "-shop/A[B +shop/ab",
	"exclude: shop./^a++b/":                        "-shop/aab +shop/b",
	"exclude: shop.item.qty = 1":                   "+shop/item",
	"exclude: *.*, include: shop.item.qty = 1":     "+shop/item -shop/log",
	"include: shop.item.qty = 1, exclude: *.*":     "-shop/item",
}

func TestTableRules(t *testing.T) {
	for text, tables := range tableRules {
		f := mustParse(t, text)
		for entry := range strings.FieldsSeq(tables) {
			slash := strings.LastIndexByte(entry, '/')
			if got := f.MayInclude(entry[1:slash], entry[slash+1:]); got != (entry[0] == '+') {
				t.Errorf("%q on %s: got %v", text, entry, got)
			}
		}
	}
}

func TestColumnRules(t *testing.T) {
	for _, c := range []struct {
		filter string
		note   any
		want   bool
	}{
		{"exclude: shop.item.note = x", "x", false},
		{"exclude: shop.item.note = x", "xy", true},
		{"exclude: shop.item.note = x", nil, true},
		{"exclude: shop.item.note = ''", "", false},
		{"exclude: shop.item.note = ''", nil, true},
		{"exclude: shop.item.Note = x", "x", true},
		{"exclude: shop.item.note = /y$/", "xy", false},
		{"exclude: shop.item.note = /.*/", nil, true},
		{"exclude: shop.item.note = *", nil, false},
		{"exclude: shop.item.note = *", rowtest.Absent{}, true},
		{"exclude: shop.item.note = 'Null'", nil, false},
		{"exclude: shop.item.note = null", "NULL", false},
		{"exclude: shop.item.note = Null", "Null", true},
		{"exclude: *.*.id = '-7'", "", false},
		{"exclude: *.*, include: *.*.note = x", "x", true},
		{"exclude: *.*, include: *.*.note = x", "y", false},
		{"exclude: *.*.note = x, include: shop.*", "x", true},
		{"exclude: *.*.note = x, include: *.*.Region = eu", "x", true},
		{"blacklist: shop.*, include: *.*.note = x", "x", false},
	} {
		filter := mustParse(t, c.filter).Table(regionTable)
		ev := format.Change{Op: format.Insert, After: rowtest.Image(t, regionTable, -7, "eu", c.note)}
		if got, err := filter.Match(&ev); got != c.want || err != nil {
			t.Errorf("%q on %#v: got %v, %v", c.filter, c.note, got, err)
		}
	}
}

func TestColumnRuleSeesWhatDataHolds(t *testing.T) {
	filter := mustParse(t, "exclude: *.*, include: *.*.id = 7").Table(itemTable)
	before := rowtest.Image(t, itemTable, 7, rowtest.Absent{})
	for after, want := range map[any]bool{rowtest.Absent{}: true, 8: false} {
		if got, err := filter.Match(&format.Change{Op: format.Update, After: rowtest.Image(t, itemTable, after, 1), Before: before}); got != want || err != nil {
			t.Errorf("new id %v: got %v, %v", after, got, err)
		}
	}
}

func TestDDLAndBlacklist(t *testing.T) {
	f := mustParse(t, "exclude: a.*, include: a.t.id = 1, blacklist: b.*, blacklist: c.t, include: b.*, blacklist: d./.*/")
	for _, c := range []struct {
		database, table  string
		ddl, blacklisted bool
	}{
		{"a", "t", false, false}, {"a", "", false, false},
		{"b", "t", false, true}, {"b", "", false, true},
		{"c", "t", false, true}, {"c", "", true, false},
		{"d", "t", false, true}, {"d", "", false, false},
	} {
		if ddl, listed := f.IncludesDDL(c.database, c.table), f.Blacklisted(c.database, c.table); ddl != c.ddl || listed != c.blacklisted {
			t.Errorf("%+v: got %v, %v", c, ddl, listed)
		}
	}
}

var wrongFilters = map[string]string{
	"shop.*":                       `character 1 ("shop.*"): expected include, exclude or blacklist`,
	"include shop.*":               "character 9",
	"include: shop":                "at the end: expected '.'",
	"include: é.log*":              `character 12 ("log*"): * stands only alone`,
	"include: *log.a":              "* stands only alone",
	"include: a.b, c.d":            `character 15 ("c.d")`,
	"include: a.b$c":               "needs quotes",
	"include: a.b.c = -1":          "expected a value",
	"include: a.b.c = 1.5":         "character 19",
	"include: a.b.'c' = 1":         "expected a column name",
	"include: a.b.c":               "expected '='",
	"include: 'a.b":                "closing ' is missing",
	`include: a./b\/`:              "closing / is missing",
	"include: a./(b/":              "missing closing )",
	"include: a./[a-z&&[^b]]/":     "intersections",
	`include: a./\h/`:              `\h is not supported`,
	`include: a./\p{javaDigit}/`:   "javaDigit",
	"include: a./(a{1000}){1000}/": "repeat count",
}

func TestFilterErrorsNameThePlace(t *testing.T) {
	check := func(text, want string) {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range wrongFilters {
		check(text, want)
	}
	check("include: a./"+strings.Repeat("(", 5000)+"/", "nest at most")
	check(strings.Repeat(" ", maxFilterLength+1), "longer than")
}

func FuzzParse(f *testing.F) {
	for text := range tableRules {
		f.Add(text)
	}
	for text := range wrongFilters {
		f.Add(text)
	}
	ev := format.Change{After: rowtest.Image(f, regionTable, 7, "eu", nil)}
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := Parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "filter: ") {
				t.Fatalf("the error does not name the filter: %v", err)
			}
			return
		}
		if again := mustParse(t, filter.String()); len(again.rules) != len(filter.rules) {
			t.Fatalf("%q reads back differently", filter)
		}
		if passed, _ := filter.Table(regionTable).Match(&ev); passed && !filter.MayInclude("shop", "item") {
			t.Fatal("a row passed from a table that may not be included")
		}
	})
}

func TestARenameNeedsBothNamesIncluded(t *testing.T) {
	f, err := Parse("exclude: shop.secret")
	if err != nil {
		t.Fatal(err)
	}
	open, secret := schema.Name{Database: "shop", Table: "open"}, schema.Name{Database: "shop", Table: "secret"}
	for change, want := range map[schema.Change]bool{{Name: open, NewName: open}: true, {Name: open, NewName: secret}: false, {Name: secret, NewName: open}: false} {
		if got := f.IncludesChange(change); got != want {
			t.Errorf("%s to %s: got %t", change.Name, change.NewName, got)
		}
	}
}
