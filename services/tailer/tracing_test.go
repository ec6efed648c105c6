package tailer_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

func TestTracingWithTheDocumentedGrants(t *testing.T) {
	t.Parallel()
	onEachServerWith(t, func(flavor testenv.Flavor) map[string]func(*rig) {
		cases := map[string]func(*rig){
			"a dropped table": untracedWriteOverDroppedTable, "a dropped function": untracedWriteOverDroppedFunction,
			"a filter that includes nothing": untracedWriteWithNothingCaptured,
			"a new password":                 tracingAfterNewPassword,
		}
		if flavor == testenv.MariaDB {
			cases["versioned by transaction id"] = versionedByTransaction
		} else {
			cases["hidden triggers"] = untracedWriteOverHiddenTriggers
		}
		return cases
	})
}

// This case has servers of its own, since its DDL would keep the others from listing the binlog.
func TestTracingWithNoSpareConnection(t *testing.T) {
	t.Parallel()
	onEachServer(t, map[string]func(*rig){"waits": tracingWithNoSpareConnection}, "--max-user-connections=50")
}

// useNarrowAccount gives the tailer the documented grants, the captured table t, and the excluded table log.
// It leaves log's CREATE out of the binlog unless logged is set. The server has a trigger in use elsewhere.
func (r *rig) useNarrowAccount(logged bool) {
	r.exec(fmt.Sprintf(`CREATE USER %[1]s IDENTIFIED BY 'first'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s;
		GRANT SELECT ON %[1]s.* TO %[1]s; GRANT ALL ON %[1]s_state.* TO %[1]s; CREATE TABLE t (id INT PRIMARY KEY);
		CREATE DATABASE %[1]s_other; CREATE TABLE %[1]s_other.t (id INT);
		CREATE TRIGGER %[1]s_other.noted BEFORE INSERT ON %[1]s_other.t FOR EACH ROW SET @n = 1; INSERT INTO %[1]s_other.t VALUES (1);
		SET sql_log_bin = %[2]t; CREATE TABLE log (id INT); SET sql_log_bin = 1`, r.name, logged))
	r.cfg.Source.User, r.cfg.Source.Password = r.name, "first"
	r.filter("exclude: DB.log")
}

func (r *rig) execAsStatement(statement string) {
	r.exec("SET binlog_format = STATEMENT", statement, "SET binlog_format = ROW")
}

// followBlacklistAdvice expects a stop, and goes on with the rule that it advises.
func (r *rig) followBlacklistAdvice(name string) {
	r.exec("INSERT INTO t VALUES (1)")
	rule := "blacklist: " + r.name + "." + name
	if report := r.wantStop("--filter: '" + rule + "'"); strings.Contains(report, "--resync") {
		r.t.Errorf("a filter would do, but the advice is: %s", report)
	}
	r.filter(rule)
	r.start()
	r.want(`insert t {"id":1} commit`)
}

// whileStopped makes a backlog.
func (r *rig) whileStopped(work func()) {
	r.start()
	r.must(r.stop())
	work()
	r.launch()
}

func untracedWriteOverDroppedTable(r *rig) {
	r.useNarrowAccount(false)
	r.whileStopped(func() { r.execAsStatement("INSERT INTO log VALUES (1); DROP TABLE log") })
	r.followBlacklistAdvice("log")
}

func untracedWriteWithNothingCaptured(r *rig) {
	r.useNarrowAccount(false)
	r.filter("exclude: *.*")
	r.start()
	r.must(r.stop())
	r.execAsStatement("INSERT INTO log VALUES (1); DROP TABLE log")
	// A request for a snapshot is the one thing that still gives a message.
	r.start()
	r.exec("INSERT INTO t VALUES (1)", "INSERT INTO "+r.cfg.SchemaDatabase+".bootstrap (database_name, table_name, client_id) VALUES (DATABASE(), 't', DATABASE())")
	r.until(func(m message) bool { return m.Type == "bootstrap-complete" })
}

func untracedWriteOverDroppedFunction(r *rig) {
	r.useNarrowAccount(false)
	r.exec("SET sql_log_bin = 0", "CREATE FUNCTION note() RETURNS INT DETERMINISTIC BEGIN INSERT INTO log VALUES (1); RETURN 1; END", "SET sql_log_bin = 1")
	r.whileStopped(func() { r.execAsStatement("DO note(); DROP FUNCTION note") })
	r.followBlacklistAdvice("note")
}

func untracedWriteOverHiddenTriggers(r *rig) {
	r.useNarrowAccount(false)
	r.start()
	testenv.Eventually(r.t, func() error { // the server's counts must be from before the write's second
		var name string
		var uptime int
		if err := r.db.DB.QueryRow("SHOW GLOBAL STATUS LIKE 'Uptime'").Scan(&name, &uptime); err != nil || uptime < 2 {
			return fmt.Errorf("the server has only just started: %w", err)
		}
		return nil
	})
	r.execAsStatement("INSERT INTO log VALUES (1)")
	r.exec("INSERT INTO t VALUES (1)")
	report := r.wantStop()
	leastFirst := regexp.MustCompile(`'blacklist: \w+\.log'.*(GRANT SELECT ON performance_schema[^;]*).*GRANT TRIGGER`).FindStringSubmatch(report)
	if leastFirst == nil {
		r.t.Fatalf("the remedies are missing or out of order: %s", report)
	}
	r.exec(leastFirst[1])
	r.start()
	r.want(`insert t {"id":1} commit`)
}

func tracingAfterNewPassword(r *rig) {
	r.useNarrowAccount(true)
	r.start()
	r.want()
	r.exec("ALTER USER " + r.name + " IDENTIFIED BY 'second'")
	r.exec("CREATE TABLE big LIKE " + r.name + "_other.t; INSERT INTO big VALUES (1)")
	r.want(`insert big {"id":1} commit`)
	r.exec("FLUSH BINARY LOGS")
	r.execAsStatement("INSERT INTO log VALUES (1)")
	r.exec("INSERT INTO t VALUES (1)")
	r.want(`insert t {"id":1} commit`)

	// Only the binlog shows this trigger to the account.
	r.exec("CREATE TRIGGER wire AFTER INSERT ON log FOR EACH ROW INSERT INTO t VALUES (NEW.id)")
	r.execAsStatement("INSERT INTO log VALUES (2)")
	r.wantStop("goes through trigger")
}

// tracingWithNoSpareConnection has a definition whose meaning depends on sql_mode, which only a binlog connection shows.
func tracingWithNoSpareConnection(r *rig) {
	r.useNarrowAccount(true)
	r.exec(`SET sql_mode = 'ANSI_QUOTES'`, `CREATE TABLE "quoted" (id INT)`, "SET sql_mode = DEFAULT")
	log := r.captureLog()
	r.start()
	r.want()
	r.exec("SET GLOBAL max_user_connections = 1")
	r.execAsStatement("INSERT INTO log VALUES (1)")
	r.exec("INSERT INTO t VALUES (1)")
	r.awaitLog(log, "waits until MySQL has a connection to spare")
	r.exec("SET GLOBAL max_user_connections = 50")
	r.want(`insert t {"id":1} commit`)
}

func versionedByTransaction(r *rig) {
	r.exec(`CREATE TABLE t (id INT PRIMARY KEY, since BIGINT UNSIGNED AS ROW START, till BIGINT UNSIGNED AS ROW END,
		PERIOD FOR SYSTEM_TIME (since, till)) WITH SYSTEM VERSIONING`)
	r.start()
	r.exec("INSERT INTO t (id) VALUES (1)")
	r.wantStop("system-versioned by transaction id")
}
