package snapshots

import (
	"encoding/json"
	"testing"

	"heaviside/binlog"
)

func TestTheStoredFingerprintIsThatOfTheRulesInForce(t *testing.T) {
	wantStored := func(f *fixture) {
		f.commit()
		if got, isKnown, err := StoredFingerprint(f.stored, shop("a")); got != f.fingerprint || !isKnown || err != nil {
			f.t.Errorf("got %q, %t, %v; want %q", got, isKnown, err, f.fingerprint)
		}
	}
	each(t, map[string]func(*fixture){
		"a table that is not sent again": func(f *fixture) {
			f.sendOnce()
			for _, f.fingerprint = range []string{"second rules", "third rules"} {
				f.must(f.restart(ResumeOptions{}))
				wantStored(f)
			}
		},
		"a snapshot that is cancelled before it starts": func(f *fixture) {
			f.once, f.fingerprint = "/^a$/", "some rules"
			f.must(f.restart(ResumeOptions{}))
			job := f.scheduler.jobOf(shop("a"))
			if job.started() {
				f.t.Fatal("the job has started")
			}
			f.must(f.scheduler.cancel(f.t.Context(), job, "a command"))
			wantStored(f)
		},
	})
}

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
