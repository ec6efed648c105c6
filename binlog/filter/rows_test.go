package filter

import (
	"testing"

	"heaviside/binlog/format"
	"heaviside/test/rowtest"
)

func TestValueRules(t *testing.T) {
	for _, test := range []struct {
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
		filter := mustParse(t, test.filter).Table(regionTable)
		change := format.Change{Op: format.Insert, After: rowtest.Image(t, regionTable, -7, "eu", test.note)}
		if got, err := filter.Match(&change); got != test.want || err != nil {
			t.Errorf("%q on %#v: got %v, %v", test.filter, test.note, got, err)
		}
	}
}

func TestValueRuleTestsTheLatestLoggedValue(t *testing.T) {
	filter := mustParse(t, "exclude: *.*, include: *.*.id = 7").Table(itemTable)
	before := rowtest.Image(t, itemTable, 7, rowtest.Absent{})
	for after, want := range map[any]bool{rowtest.Absent{}: true, 8: false} {
		change := format.Change{Op: format.Update, Before: before, After: rowtest.Image(t, itemTable, after, 1)}
		if got, err := filter.Match(&change); got != want || err != nil {
			t.Errorf("new id %v: got %v, %v", after, got, err)
		}
	}
}

func TestMatchSnapshotDoesNotAllocate(t *testing.T) {
	image := rowtest.Image(t, regionTable, 7, "eu", "note")
	for _, rules := range []string{"", "exclude: *.*.note = secret", "exclude: *.*, include: shop.item.id = 7"} {
		filter := mustParse(t, rules).Table(regionTable)
		allocations := testing.AllocsPerRun(100, func() {
			if passes, err := filter.MatchSnapshot(image); !passes || err != nil {
				t.Fatalf("%q: got %t, %v", rules, passes, err)
			}
		})
		if allocations != 0 {
			t.Errorf("%q: %v allocations a row", rules, allocations)
		}
	}
}

// Checkpoints store these fingerprints. If one changed, an upgrade would send the table again.
func TestRowRulesFingerprintsAreStable(t *testing.T) {
	for rules, want := range map[string]string{
		"exclude: shop.log": "",
		"exclude: shop.item.qty = 0, include: *.*.id = *": "95ccddbe71354ff7",
		"exclude: *.*, include: shop.item.note = /^a/":    "ffd20f7a3878a8eb",
	} {
		if got := mustParse(t, rules).RowRules("shop", "item"); got != want {
			t.Errorf("%q: got %q, want %q", rules, got, want)
		}
	}
}
