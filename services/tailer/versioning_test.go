package tailer_test

import (
	"regexp"
	"testing"

	"heaviside/test/testenv"
)

func TestSystemVersionedTableIsSentAsItsCurrentRows(t *testing.T) {
	t.Parallel()
	db := startServer(t, testenv.MariaDB)
	const period = ", since TIMESTAMP(6) AS ROW START, till TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (since, till)"
	for name, c := range map[string]struct{ columns, setting string }{
		"implicit":           {"id INT PRIMARY KEY, a INT", "binlog_row_metadata = NO_LOG"},
		"explicit":           {"id INT PRIMARY KEY, a INT" + period, "binlog_row_metadata = NO_LOG"},
		"explicit, no key":   {"id INT, a INT" + period, "binlog_row_metadata = NO_LOG"},
		"implicit, metadata": {"id INT PRIMARY KEY, a INT", "binlog_row_metadata = FULL"},
		"explicit, metadata": {"id INT PRIMARY KEY, a INT" + period, "binlog_row_metadata = FULL"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, db)
			r.exec("SET GLOBAL " + c.setting)
			r.start()
			r.exec("CREATE TABLE t ("+c.columns+") WITH SYSTEM VERSIONING",
				"INSERT INTO t (id, a) VALUES (1, 1)", "UPDATE t SET a = 2", "DELETE FROM t", "DELETE HISTORY FROM t")
			got := r.messages()
			periodColumns := regexp.MustCompile(`,"(row_start|row_end|since|till)":"[^"]*"`)
			for i := range got {
				got[i].Data = periodColumns.ReplaceAll(got[i].Data, nil)
				got[i].Old = periodColumns.ReplaceAll(got[i].Old, nil)
			}
			r.same(got, `insert t {"id":1,"a":1} commit`, `update t {"id":1,"a":2} was {"a":1} commit`, `delete t {"id":1,"a":2} commit`)
		})
	}
}
