package tailer_test

import (
	"slices"
	"testing"

	"heaviside/test/testenv"
)

func TestHistoryOfAnUnknownTableIsNotSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, startServer(t, testenv.MariaDB, fullMetadata))
	r.start()
	r.must(r.stop())
	r.exec("SET sql_log_bin = 0; CREATE TABLE t (id INT PRIMARY KEY, a INT) WITH SYSTEM VERSIONING; CREATE TABLE gone LIKE t; SET sql_log_bin = 1",
		"INSERT INTO t VALUES (1, 1)", "UPDATE t SET a = 2", "DELETE FROM t",
		"SET system_versioning_alter_history = KEEP; ALTER TABLE t DROP a")
	r.start()
	var types []string
	for _, m := range r.messages() {
		types = append(types, m.Type)
	}
	if want := []string{"insert", "update", "delete"}; !slices.Equal(types, want) {
		t.Fatalf("got %q, want %q", types, want)
	}
	r.must(r.stop())

	r.exec("INSERT INTO gone VALUES (1, 1)", "UPDATE gone SET a = 2", "DROP TABLE gone")
	r.launch()
	r.wantStop("system-versioned", "exclude: "+r.name+".gone")
	r.filter("exclude: DB.gone")
	r.start()
	r.want()
}
