package maxwell

import (
	"strings"
	"testing"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

// For each hash function, a case has the hash, the partition among 3 and the partition among 12.
// The expected values were computed by Maxwell 1.45.
func TestHashesAndPartitions(t *testing.T) {
	for text, want := range map[string][2][3]int32{
		"shop":               {{3529462, 1, 10}, {226172948, 2, 8}},
		"inventory":          {{-2020599460, 1, 4}, {-343901542, 1, 10}},
		"42":                 {{1662, 0, 6}, {-1185823928, 2, 8}},
		"café":               {{3045921, 0, 9}, {-1286971093, 1, 1}},
		"a😀":                 {{1866116, 2, 8}, {1979067564, 0, 0}},
		"polygenelubricants": {{-2147483648, 2, 8}, {65225368, 1, 4}},
	} {
		for i, hash := range []Hash{HashDefault, HashMurmur3} {
			useHash := func(o *testOptions) { o.PartitionHash = hash }
			message := encode(t, &row.Table{Database: text}, useHash, format.Change{Op: format.SnapshotStart})
			if got := [3]int32{message.Hash, message.Partition(3), message.Partition(12)}; got != want[i] {
				t.Errorf("%s of %q: got %v, want %v", hash, text, got, want[i])
			}
		}
	}
}

func TestHashedText(t *testing.T) {
	known := format.Change{After: rowtest.Image(t, regionTable, 7, "eu", nil), XID: 81, HasXID: true, ThreadID: 12, HasThreadID: true}
	for _, test := range []struct {
		mode    PartitionBy
		columns string
		table   *row.Table
		change  format.Change
		want    string
	}{
		{ByDatabase, "", regionTable, known, "shop"},
		{ByTable, "", regionTable, known, "item"},
		{ByPrimaryKey, "", regionTable, known, "eu7"},
		{ByPrimaryKey, "", regionTable, format.Change{Op: format.SnapshotStart}, "None"},
		{ByPrimaryKey, "", regionTable, format.Change{Op: format.SnapshotEnd}, "shopitem"},
		{ByPrimaryKey, "", logTable, format.Change{After: rowtest.Image(t, logTable, "x")}, "shoplog"},
		{ByTransactionID, "", regionTable, known, "81"},
		{ByTransactionID, "", regionTable, format.Change{Op: format.SnapshotStart}, "null"},
		{ByThreadID, "", regionTable, known, "12"},
		{ByColumn, "note,Region,other,qty", regionTable, known, "eu"},
		{ByColumn, "note,Region", regionTable, format.Change{After: rowtest.Image(t, regionTable, 7, "eu", `a"😀`)}, `a"😀eu`},
		// The fallback applies, because note is NULL, region is spelled Region, and id is excluded.
		{ByColumn, "note,region,id", regionTable, known, "item"},
	} {
		message := encode(t, test.table, func(o *testOptions) {
			o.PartitionBy = test.mode
			o.PartitionColumns = strings.Split(test.columns, ",")
			o.PartitionFallback = ByTable
			o.ExcludeColumns = []string{"id"}
		}, test.change)
		if message.Hash != HashDefault.Sum([]byte(test.want)) {
			t.Errorf("by %s %s: %q was not what was hashed", test.mode, test.columns, test.want)
		}
	}
}

func TestRandomReachesEveryPartition(t *testing.T) {
	seen := map[int32]bool{}
	for range 200 {
		message := encode(t, itemTable, func(o *testOptions) { o.PartitionBy = ByRandom }, format.Change{Op: format.SnapshotStart})
		seen[message.Partition(3)] = true
	}
	if len(seen) != 3 || !seen[0] || !seen[1] || !seen[2] {
		t.Errorf("partitions: %v", seen)
	}
}
