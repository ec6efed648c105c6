package tailer

import (
	"testing"

	"heaviside/binlog"
	"heaviside/test/rowtest"
)

func TestExcludeColumnsSparesOnlyThePrimaryKey(t *testing.T) {
	exclusions, err := newExclusions(&Config{ExcludeColumns: []string{"id", "code"}}, new(binlog.Server), new(checkpoint))
	if err != nil {
		t.Fatal(err)
	}
	table := rowtest.ShopTable("user", []int{0}, rowtest.IntColumn("id"), rowtest.TextColumn("code"))
	_, visible, err := exclusions.apply(table)
	if err != nil {
		t.Fatal(err)
	}
	value, key := visible.Columns, visible.KeySource.Columns
	if !value[0].Hidden || !value[1].Hidden || key[0].Hidden || !key[1].Hidden || table.KeySource != nil {
		t.Errorf("the value has %+v, and the key %+v", value, key)
	}
}
