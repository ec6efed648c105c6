package filter

import (
	"testing"

	"pgregory.net/rapid"
)

func TestExcludeRuleExcludesItsTableAlone(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune("aZ9_-. `\\'*/,é")), 1, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		database, table := name.Draw(t, "database"), name.Draw(t, "table")
		filter, err := Parse(ExcludeRule(database, table))
		if err != nil || filter.MayInclude(database, table) || !filter.MayInclude(database, table+"x") {
			t.Fatalf("%s: %v", ExcludeRule(database, table), err)
		}
	})
}
