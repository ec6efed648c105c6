package columns

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/internal/javaregex"
	"heaviside/test/rowtest"
)

var (
	includeList = &filter.ColumnProperty{Name: "column.include.list"}
	excludeList = &filter.ColumnProperty{Name: "column.exclude.list", Treatment: filter.Exclude}
	fourStars   = &filter.ColumnProperty{Name: "column.mask.with.4.chars", Treatment: filter.Mask, Length: 4}
	twoChars    = &filter.ColumnProperty{Name: "column.truncate.to.2.chars", Truncates: true, Length: 2}
	hashV1      = &filter.ColumnProperty{Name: "v1", Treatment: filter.Hash, NewHash: sha256.New, Salt: []byte("pepper"), Serialized: true}
	hashV2      = &filter.ColumnProperty{Name: "v2", Treatment: filter.Hash, NewHash: sha256.New, Salt: []byte("pepper")}
)

func listing(tb testing.TB, property *filter.ColumnProperty, value string) filter.ColumnRules {
	list, err := javaregex.ParseList(value)
	must(tb, err)
	return property.Rules(list)
}

func configWithConnector(tb testing.TB, own string, rules ...filter.ColumnRules) Config {
	cfg := newTestTracker(tb, own, "key", new(State)).cfg
	cfg.ConnectorRules, cfg.Log = slices.Concat(rules...), slog.New(slog.DiscardHandler)
	return cfg
}

func newTestTrackers(tb testing.TB, state *State, own string, rules ...filter.ColumnRules) *Trackers {
	trackers, err := NewTrackers(configWithConnector(tb, own, rules...), state)
	must(tb, err)
	return trackers
}

func textAt(t *testing.T, image *row.Image, i int) string {
	if !image.HasValue(i) {
		return "NULL"
	}
	text, err := image.AppendUTF8(nil, i)
	must(t, err)
	return string(text)
}

// The expected values are from Debezium 3.7.1.
func TestAConnectorsMasks(t *testing.T) {
	table := rowtest.ShopTable("user", []int{0}, rowtest.TextColumn("name"))
	for _, test := range []struct {
		property *filter.ColumnProperty
		value    any
		want     string
	}{
		{fourStars, "a", "****"},
		{fourStars, nil, "****"},
		{hashV1, nil, "NULL"},
		{hashV1, "", "c03d43cc1b99b435eb80"},
		{hashV1, "héllo wörld", "355da317bba85180ee353d1b6069d2ccf85387b160a3cc5d7cad16f9aa7b721f"},
		{hashV1, "a\x00😀bcdefgh", "98620b381b69d875a1aba858f6ca223520d8ec0078befe6d4d35f209f3aca900"},
		{hashV2, "a\x00😀bcdefgh", "1957060dc67096eab48958040b17426ab833052914a51d7a36af4b46c0e481cb"},
	} {
		protection, visible, keySource := newTestTrackers(t, new(State), "", listing(t, test.property, "shop.user.NAME")).Protect(table)
		change := &format.Change{Before: rowtest.Image(t, table, "other"), After: rowtest.Image(t, table, test.value)}
		masked, err := protection.Apply(change)
		must(t, err)
		if got := textAt(t, masked.After, 0); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s of %q is %s, want %s", test.property.Name, test.value, got, test.want)
		}
		if keySource != table || masked.KeyAfter != change.After || masked.KeyBefore != change.Before || !visible.Columns[0].Replacement.Masked {
			t.Errorf("%s reaches the key, or not the schema", test.property.Name)
		}
		if allocations := testing.AllocsPerRun(10, func() { _, err = protection.Apply(change) }); allocations > 0 {
			t.Errorf("a row under %s takes %v allocations", test.property.Name, allocations)
		}
	}

	long := md5.Sum(appendJavaSerialized([]byte("s.é"), []byte(strings.Repeat("x", 70000))))
	if got := fmt.Sprintf("%x", long); got != "cfea3bc039f6aebea046438e23172972" {
		t.Errorf("the hash of a long string is %s", got)
	}
}

func TestOnlyOurOwnRulesReachTheKey(t *testing.T) {
	table := rowtest.ShopTable("user", []int{0}, rowtest.TextColumn("email"), rowtest.TextColumn("pin"), rowtest.TextColumn("note"))
	trackers := newTestTrackers(t, new(State), "hash: shop.user.email, exclude: shop.user.pin",
		listing(t, fourStars, "shop.user.email"), listing(t, excludeList, "shop.user.note"))
	protection, visible, keySource := trackers.Protect(table)
	masked, err := protection.Apply(&format.Change{After: rowtest.Image(t, table, "ann@example.com", "1", "n")})
	must(t, err)
	if value, key := textAt(t, masked.After, 0), textAt(t, masked.KeyAfter, 0); value != "****" || len(key) != len(hexHash{}) {
		t.Errorf("the value is %s and the key %s", value, key)
	}
	if !visible.Columns[1].Hidden || !visible.Columns[2].Hidden || !keySource.Columns[1].Hidden || keySource.Columns[2].Hidden {
		t.Errorf("the value has %+v and the key %+v", visible.Columns, keySource.Columns)
	}
}

func TestTruncationIsNoProtection(t *testing.T) {
	table := rowtest.ShopTable("user", nil, rowtest.TextColumn("note"))
	protection, visible, _ := newTestTrackers(t, new(State), "", listing(t, twoChars, ".*")).Protect(table)
	if got := visible.Columns[0].Replacement; protection != nil || got != (row.Replacement{Truncated: true, TruncatedTo: 2}) {
		t.Errorf("got %+v and %+v", protection, got)
	}
}

func TestAConnectorsRulesFollowNames(t *testing.T) {
	rules := []filter.ColumnRules{listing(t, includeList, `.*\.(a|id|email)`), listing(t, hashV2, `.*\.user\.email`)}
	for _, test := range []struct{ statements, laterOwnRules, want string }{
		{"ALTER TABLE user RENAME COLUMN email TO a", "", "user.a hash"},
		{"ALTER TABLE user RENAME COLUMN email TO a", "include: shop.user.*, include: shop.user.a", "user.a include"},
		{"ALTER TABLE user RENAME COLUMN note TO a", "", "user.a include"},
		{"ALTER TABLE user RENAME COLUMN id TO b", "", "user.b exclude"},
		{"RENAME TABLE user TO b, b TO c", "", "c.email hash"},
		{"RENAME TABLE user TO b", "", "b.id include"},
		{"RENAME TABLE hr.user TO b", "", "b.email hash"},
		{"CREATE TABLE b LIKE user", "", "b.email hash"},
		{"CREATE TABLE _user_gho LIKE user", "", "_user_gho.email hash"},
		{"CREATE TABLE _user_gho LIKE user; ALTER TABLE _user_gho CHANGE email a TEXT; RENAME TABLE user TO _user_del, _user_gho TO user", "", "user.a hash"},
	} {
		var state, restored State
		trackers := newTestTrackers(t, &state, "", rules...)
		trackers.connector.observe(shop("user"), []string{"id", "email", "note"})
		follow(t, trackers.connector, test.statements)
		stored, err := json.Marshal(state)
		must(t, err)
		must(t, json.Unmarshal(stored, &restored))
		name, want, _ := strings.Cut(test.want, " ")
		table, column, _ := strings.Cut(name, ".")
		if got := newTestTrackers(t, &restored, test.laterOwnRules, rules...).Treatment(shop(table), column); got.String() != want {
			t.Errorf("after %q, %s has the treatment %s, want %s", test.statements, name, got, want)
		}
	}
}

func TestAMaskOnANumberSendsNoValue(t *testing.T) {
	trackers := newTestTrackers(t, new(State), "", listing(t, fourStars, "shop.user.pin"))
	table := rowtest.ShopTable("user", nil, rowtest.IntColumn("pin"))
	protection, _, _ := trackers.Protect(table)
	if _, err := protection.Apply(&format.Change{After: rowtest.Image(t, table, 1234)}); !strings.Contains(fmt.Sprint(err), "is not text") {
		t.Errorf("got %v", err)
	}
	follow(t, trackers.connector, "ALTER TABLE user CHANGE pin code INT")
	if _, visible, _ := trackers.Protect(rowtest.ShopTable("user", nil, rowtest.IntColumn("code"))); !visible.Columns[0].Hidden {
		t.Error("a number that has inherited a mask is sent")
	}
}

func TestAConnectorsRulesAreChecked(t *testing.T) {
	tables := ServerTables{shop("user"): {
		Columns: []string{"email", "pin", "phone", "area"}, Key: []string{"email"},
		Types:       map[string]string{"email": "varchar", "pin": "int", "phone": "text", "area": "char"},
		Expressions: map[string]string{"area": "left(phone, 3)"},
	}}
	for _, test := range []struct {
		rules          filter.ColumnRules
		fault, warning string
	}{
		{listing(t, fourStars, "shop.user.email"), "", ""},
		{listing(t, excludeList, "shop.user.email"), "", ""},
		{listing(t, hashV1, "shop.user.pin"), "shop.user.pin, which is not text", ""},
		{slices.Concat(listing(t, hashV1, "shop.user.pin"), listing(t, excludeList, "shop.user.pin")), "", ""},
		{listing(t, excludeList, `shop\.user\.emial`), "the nearest are shop.user.email", ""},
		{listing(t, fourStars, "user.email"), "matches no column", ""},
		{listing(t, includeList, "shop.user.email,shop.user.nmae"), "", "nmae' matches no column"},
		{listing(t, twoChars, "note"), "", "note' matches no column"},
		{listing(t, fourStars, "shop.user.phone"), "", `add shop\.user\.area to column.mask.with.4.chars`},
		{slices.Concat(listing(t, twoChars, ".*"), listing(t, fourStars, "shop.user.email")), "", "is in both column.mask.with.4.chars and"},
	} {
		faults, warnings, err := Check(configWithConnector(t, "", test.rules), State{}, nil, tables)
		must(t, err)
		has := func(problems []binlog.Problem, want string) bool {
			return want == "" && len(problems) == 0 || want != "" && len(problems) == 1 && strings.Contains(problems[0].String(), want)
		}
		if !has(faults, test.fault) || !has(warnings, test.warning) {
			t.Errorf("%s: got the faults %v and the warnings %v", test.rules, faults, warnings)
		}
	}

	var state State
	dropped := listing(t, excludeList, "shop.user.dropped")
	newTestTrackers(t, &state, "", dropped)
	if faults, warnings, err := Check(configWithConnector(t, "", dropped), state, nil, tables); len(faults) > 0 || len(warnings) != 1 {
		t.Errorf("a rule that an earlier start accepted gives %v, %v, %v", faults, warnings, err)
	}
}

func TestAConnectorsRulesMaskOnlyBoundsInDDL(t *testing.T) {
	trackers := newTestTrackers(t, new(State), "", listing(t, fourStars, "shop.user.ssn"))
	for sql, isMasked := range map[string]bool{
		"ALTER TABLE user ADD CHECK (ssn <> '123')":                                           true,
		"ALTER TABLE user PARTITION BY LIST COLUMNS (ssn) (PARTITION a VALUES IN ('123'))":    true,
		"ALTER TABLE user MODIFY ssn TEXT, ADD note CHAR(3) DEFAULT '123' CHECK (note <> '')": false,
	} {
		name := schema.Name(shop("user"))
		definition := &schema.Table{Columns: []schema.Column{{Name: "ssn"}, {Name: "note"}}}
		change := format.SchemaChange{SQL: sql, Change: schema.Change{Name: name, NewName: name, New: definition}}
		trackers.ProtectSchemaChange(&change, binlog.Statement{})
		if strings.Contains(change.SQL, "123") == isMasked {
			t.Errorf("%s becomes %s", sql, change.SQL)
		}
	}
}
