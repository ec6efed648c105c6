package filter

import (
	"strings"
	"testing"

	"heaviside/binlog/catalog/schema"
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

// tableRules maps a filter to tables that it includes (+database/table) and excludes (-database/table).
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
		filter := mustParse(t, text)
		for entry := range strings.FieldsSeq(tables) {
			slash := strings.LastIndexByte(entry, '/')
			database, table := entry[1:slash], entry[slash+1:]
			want := entry[0] == '+'
			if got := filter.MayInclude(database, table); got != want {
				t.Errorf("%q on %s: got %v", text, entry, got)
			}
		}
	}
}

func TestDDLAndBlacklist(t *testing.T) {
	filter := mustParse(t, "exclude: a.*, include: a.t.id = 1, blacklist: b.*, blacklist: c.t, include: b.*, blacklist: d./.*/")
	for _, test := range []struct {
		database, table  string
		ddl, blacklisted bool
	}{
		{"a", "t", false, false}, {"a", "", false, false},
		{"b", "t", false, true}, {"b", "", false, true},
		{"c", "t", false, true}, {"c", "", true, false},
		{"d", "t", false, true}, {"d", "", false, false},
	} {
		ddl := filter.includesDDL(test.database, test.table)
		blacklisted := filter.Blacklisted(test.database, test.table)
		if ddl != test.ddl || blacklisted != test.blacklisted {
			t.Errorf("%+v: got %v, %v", test, ddl, blacklisted)
		}
	}
}

func TestARenameNeedsBothNamesIncluded(t *testing.T) {
	filter := mustParse(t, "exclude: shop.secret")
	open := schema.Name{Database: "shop", Table: "open"}
	secret := schema.Name{Database: "shop", Table: "secret"}
	for change, want := range map[schema.Change]bool{
		{Name: open, NewName: open}:   true,
		{Name: open, NewName: secret}: false,
		{Name: secret, NewName: open}: false,
	} {
		if got := filter.IncludesChange(change); got != want {
			t.Errorf("%s to %s: got %t", change.Name, change.NewName, got)
		}
	}
}

func TestIncludesNothing(t *testing.T) {
	for rules, want := range map[string]bool{
		"":                                  false,
		"exclude: *.*":                      true,
		"include: a.t, exclude: *.*":        true,
		"blacklist: *.*, include: a.t":      true,
		"exclude: *.*, blacklist: a.t":      true,
		"exclude: a.*":                      false,
		"exclude: *.*.id = 1":               false,
		"exclude: *.*, include: a.t":        false,
		"exclude: *.*, include: *.*.id = 1": false,
	} {
		if got := mustParse(t, rules).IncludesNothing(); got != want {
			t.Errorf("%q: got %t, want %t", rules, got, want)
		}
	}
}
