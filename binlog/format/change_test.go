package format

import (
	"testing"

	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

func TestImageWithPrefersTheAfterImage(t *testing.T) {
	const inBoth, onlyBefore, inNeither = 0, 1, 2
	table := rowtest.ShopTable("item", nil, rowtest.IntColumn("a"), rowtest.IntColumn("b"), rowtest.IntColumn("c"))
	before := rowtest.Image(t, table, 1, 2, rowtest.Absent{})
	after := rowtest.Image(t, table, nil, rowtest.Absent{}, rowtest.Absent{})
	update := Change{Op: Update, Before: before, After: after}
	for name, test := range map[string]struct {
		change Change
		column int
		want   *row.Image
	}{
		"a column that became NULL":         {update, inBoth, after},
		"a column only in the before image": {update, onlyBefore, before},
		"a column that was not logged":      {update, inNeither, nil},
		"a delete":                          {Change{Op: Delete, Before: before}, inBoth, before},
		"a marker":                          {Change{Op: SnapshotStart}, inBoth, nil},
	} {
		if test.change.ImageWith(test.column) != test.want {
			t.Errorf("%s: got the wrong image", name)
		}
	}
}
