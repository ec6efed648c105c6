package tailer_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/filter"
	"heaviside/services/tailer"
)

// useNotices makes the next tailer a connector that sends schema-change notices.
func (r *rig) useNotices() {
	r.useSnapshotMode(tailer.SnapshotMode{})
	r.useDebezium("include.schema.changes", "true")
}

// wantNotices waits for the notices, as the first word of the DDL, source.table, source.snapshot and the number of columns.
func (r *rig) wantNotices(want ...string) (all string) {
	r.t.Helper()
	r.eventually(func() error {
		var got []string
		all = ""
		for _, record := range r.records(r.name) {
			var notice struct {
				DDL          string
				Source       struct{ Table, Snapshot string }
				TableChanges []struct{ Table struct{ Columns []any } }
			}
			r.must(json.Unmarshal(record.Value, &notice))
			short := fmt.Sprint(strings.Fields(notice.DDL)[0], " ", notice.Source.Table, " ", notice.Source.Snapshot)
			for _, change := range notice.TableChanges {
				short += fmt.Sprint(" ", len(change.Table.Columns))
			}
			got, all = append(got, short), all+string(record.Value)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the notices are %q; want %q", got, want)
		}
		return nil
	})
	return all
}

// noticesAcrossRestarts stops the tailer among the first notices, with one that is too large.
func noticesAcrossRestarts(r *rig) {
	var wide []string
	for i := range 200 {
		wide = append(wide, fmt.Sprintf("c%d INT", i))
	}
	r.exec("CREATE TABLE other (a INT, ssn ENUM('secret1') DEFAULT 'secret1' COMMENT 'secret2') COMMENT 'secret3'",
		"CREATE TABLE other_wide ("+strings.Join(wide, ",")+"); CREATE TABLE wide LIKE other_wide; CREATE TABLE unseen (a INT)",
		"CREATE TABLE user (a INT, ssn CHAR(9) DEFAULT 'secret4', shown CHAR(9) DEFAULT 'public')")
	r.filter("exclude: *.unseen, " + filter.ListRule(filter.TableExcludeList, ".*other.*"))
	r.cfg.Columns = "mask: " + r.name + ".*.ssn"
	r.cfg.Kafka.Settings = map[string]string{"message.max.bytes": "40000"}
	r.useNotices()
	r.launch()
	r.wantStop("schema-change notice of "+r.name+".wide", "too large", "include.schema.changes=false")
	if sent := len(r.records(r.name)); sent != 13 {
		r.t.Errorf("%d notices have been sent; want the 13 before the large one", sent)
	}

	r.cfg.Kafka.Settings = nil
	r.useNotices()
	r.start()
	r.must(r.stop())
	r.exec("ALTER TABLE other ADD b INT; ALTER TABLE unseen ADD b INT; ALTER TABLE user CHANGE ssn tin CHAR(9) DEFAULT 'secret5'",
		"CREATE INDEX i ON user (a) COMMENT 'index'; CREATE TABLE IF NOT EXISTS user (tin CHAR(9) DEFAULT 'secret6')")
	r.useNotices()
	r.start()
	all := r.wantNotices("SET  true", "DROP fence true 0", "DROP other true 0", "DROP other_wide true 0", "DROP user true 0", "DROP wide true 0",
		"DROP  true", "CREATE  true", "USE  true",
		"CREATE fence true 1", "CREATE other true 2", "CREATE other_wide true", "CREATE user true 3", "CREATE wide last 200",
		"ALTER other false 3", "ALTER user false 3", "CREATE  false", "CREATE  false")
	if strings.Contains(all, "secret") || !strings.Contains(all, `"defaultValueExpression":"public"`) {
		r.t.Errorf("the notices show a protected value, or lack another: %s", all)
	}
}
