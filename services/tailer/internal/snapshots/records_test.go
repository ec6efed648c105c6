package snapshots

import (
	"encoding/json"
	"testing"

	"heaviside/binlog"
)

func TestStoredFingerprint(t *testing.T) {
	table := binlog.TableName{Database: "shop", Table: "item"}
	for name, c := range map[string]struct {
		stored  record
		want    string
		isKnown bool
	}{
		"sent":             {record{TableName: table, Outcome: Complete, RulesFingerprint: "old"}, "old", true},
		"being sent again": {record{TableName: table, Outcome: Complete, RulesFingerprint: "old", Job: &Job{ID: 2, RulesFingerprint: "new"}}, "new", true},
		"only queued":      {record{TableName: table, Job: &Job{}}, "", false},
		"never sent":       {record{Outcome: Complete}, "", false},
	} {
		value, err := json.Marshal(c.stored)
		if err != nil {
			t.Fatal(err)
		}
		got, isKnown, err := StoredFingerprint(map[string][]byte{recordKeyPrefix + c.stored.SQL(): value}, table)
		if got != c.want || isKnown != c.isKnown || err != nil {
			t.Errorf("%s: got %q, %t, %v", name, got, isKnown, err)
		}
	}
}
