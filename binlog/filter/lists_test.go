package filter

import (
	"slices"
	"strings"
	"testing"
)

func TestListRules(t *testing.T) {
	for _, test := range []struct {
		rules          []string
		passes, leaves string
	}{
		{[]string{ListRule(TableIncludeList, `shop\.item, SHOP.user_\d{1\,2},`)}, "shop.item Shop.ITEM shop.user_12", "shop.items myshop.item shop.user_123"},
		{[]string{ListRule(TableIncludeList, `a.b|c."d"`)}, `a.b c."d"`, "a.bc"},
		{[]string{ListRule(TableExcludeList, `shop\.(?!item).*`)}, "shop.item hr.user", "shop.user"},
		{[]string{ListRule(DatabaseIncludeList, "shop,hr"), ListRule(TableIncludeList, `.*\.user`)}, "shop.user hr.user", "shop.item crm.user"},
		{[]string{ListRule(DatabaseExcludeList, "s.*"), ListRule(TableIncludeList, `.*\.user`)}, "hr.user", "shop.user"},
		{[]string{ListRule(TableIncludeList, ".*"), ListRule(IgnoreBuiltin, "true")}, "mysql2.user", "mysql.user SYS.sys_config"},
		{[]string{"exclude: shop.a, include: hr.*", ListRule(DatabaseIncludeList, "shop")}, "shop.b", "shop.a hr.a"},
	} {
		first, err := Parse(strings.Join(test.rules, ", "))
		if err != nil {
			t.Fatal(err)
		}
		var texts []string
		for _, rule := range first.Rules() {
			texts = append(texts, rule.String())
		}
		parsedBack, err := Parse(strings.Join(texts, ", "))
		if err != nil || parsedBack.String() != first.String() {
			t.Fatalf("%s parses back to %s, %v", first, parsedBack, err)
		}
		for want, names := range map[bool]string{true: test.passes, false: test.leaves} {
			for name := range strings.FieldsSeq(names) {
				if database, table, _ := strings.Cut(name, "."); parsedBack.MayInclude(database, table) != want {
					t.Errorf("%s: %s passes: want %t", first, name, want)
				}
			}
		}
	}
}

func TestListsOfDatabasesAndTheirEntries(t *testing.T) {
	lists, err := Parse(`database.include.list: "shop,mysql,shpo", table.include.list: "shop.item,shop", table.ignore.builtin: true`)
	if err != nil {
		t.Fatal(err)
	}
	if !lists.IncludesDatabase("shop") || !lists.IncludesDatabase("mysql") || lists.IncludesDatabase("hr") {
		t.Error("more than the list of databases decides about a database")
	}
	var unmatched []string
	for _, entry := range lists.Entries() {
		if !entry.Names("shop", "", "") && !entry.Names("mysql", "", "") && !entry.Names("shop", "item", "") {
			unmatched = append(unmatched, entry.String())
		}
	}
	if want := []string{"database.include.list=shpo", "table.include.list=shop"}; !slices.Equal(unmatched, want) {
		t.Errorf("the entries that match nothing are %q, want %q", unmatched, want)
	}
}

func TestBadListRules(t *testing.T) {
	for text, want := range map[string]string{
		`table.include.list "a"`:        "expected ':'",
		`table.include.list: ","`:       "expected a list",
		`table.include.list: *`:         "expected a list",
		`table.include.list: "a("`:      `"a(" is not a regex`,
		`table.include.list: "*.item"`:  `"*.item" is not a regex`,
		`table.include.list: "a{1,2}"`:  `as \,`,
		`table.ignore.builtin: "false"`: "expected true",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
