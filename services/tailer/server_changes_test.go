package tailer_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

func (r *rig) setGTIDMode(modes ...string) {
	r.t.Helper()
	for _, mode := range modes {
		r.exec("SET GLOBAL gtid_mode = " + mode)
	}
}

var remedySQL = regexp.MustCompile(`with no loss, run (.*?);`)

// followRemedy expects the tailer to stop with the texts, and runs the SQL that it advises.
func (r *rig) followRemedy(texts ...string) {
	r.t.Helper()
	r.launch()
	report := r.wantStop(append(texts, "with no loss, run ")...)
	if strings.Contains(report, "resync") || strings.Contains(report, "purged") {
		r.t.Fatalf("the tailer gives a wrong cause, or a remedy that loses rows: %s", report)
	}
	r.exec(remedySQL.FindStringSubmatch(report)[1])
}

func TestGTIDModeChangesWhileStopped(t *testing.T) {
	t.Parallel()
	flavors := []testenv.Flavor{testenv.MySQL84}
	if all := testenv.Flavors(); all[0] == testenv.MySQL57 {
		flavors = append(flavors, testenv.MySQL57)
	}
	for _, flavor := range flavors {
		r := newRig(t, testenv.StartMySQL(t, flavor, "--enforce-gtid-consistency=ON"))
		r.exec("CREATE TABLE t (id INT PRIMARY KEY)")
		insert := func(id int) string {
			r.exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", id))
			return fmt.Sprintf(`insert t {"id":%d} commit`, id)
		}
		catchUp := func(want ...string) {
			t.Helper()
			r.start()
			r.want(want...)
		}
		catchUp()
		r.must(r.stop())

		// Switched on, with unread writes in files after that of the position.
		r.exec("FLUSH BINARY LOGS")
		first := insert(1)
		r.setGTIDMode("OFF_PERMISSIVE")
		second := insert(2)
		r.setGTIDMode("ON_PERMISSIVE", "ON")
		third := insert(3)
		r.cfg.RequireGTIDs = true
		r.followRemedy("before GTIDs were switched on")
		catchUp(first, second, third)
		r.setGTIDMode("ON")
		r.want(insert(4))
		r.must(r.stop())
		if stored := r.read(r.cfg.PositionFile); !strings.Contains(stored, r.end().GTIDs) {
			t.Fatalf("the position is not by GTID: %s", stored)
		}

		// Switched off and on again, under a position by GTID.
		r.cfg.RequireGTIDs = false
		r.setGTIDMode("ON_PERMISSIVE", "OFF_PERMISSIVE")
		fifth := insert(5)
		r.setGTIDMode("ON_PERMISSIVE", "ON")
		r.followRemedy("before GTIDs were switched on")
		catchUp(fifth)
		r.must(r.stop())

		// Switched off, with an unread write that has a GTID.
		sixth := insert(6)
		r.setGTIDMode("OFF_PERMISSIVE", "OFF")
		r.followRemedy("before GTIDs were switched off")
		catchUp(sixth)
	}
}

// countConnections puts a proxy before the server, and counts the connections that have ended.
func (r *rig) countConnections() *atomic.Int32 {
	var ended atomic.Int32
	proxy := tcpproxy.NewWithRelay(r.t, testenv.FreeAddr(r.t), r.db.Addr(), func(client, server io.ReadWriteCloser) {
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
		ended.Add(1)
	})
	r.cfg.Source.Addrs = []string{proxy.Addr}
	return &ended
}

func TestStreamOutlivesRefusedLogins(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	for name, refuse := range map[string]string{
		"new password": "IDENTIFIED BY 'another'", "locked account": "ACCOUNT LOCK", "no connection left": "WITH MAX_USER_CONNECTIONS 1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, db)
			r.exec(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY 'first' WITH MAX_USER_CONNECTIONS 20; GRANT ALL ON *.* TO %[1]s", r.name))
			r.cfg.Source.User, r.cfg.Source.Password = r.name, "first"
			ended := r.countConnections()
			r.start()
			r.want()
			r.exec("ALTER USER " + r.name + " " + refuse)
			before := ended.Load()
			r.eventually(func() error {
				if ended.Load() == before {
					return errors.New("the tailer has not tried to log in again")
				}
				return nil
			})
			r.exec("FLUSH BINARY LOGS; CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
			r.want(`insert t {"id":1} commit`)
			r.must(r.service.Ready())
		})
	}
}

func TestAddressMovesToAnotherServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.StartMySQL(t, testenv.MariaDB))
	other := testenv.StartMySQL(t, testenv.MariaDB, "--server-id=2")
	name := tcpproxy.New(t, r.db.Addr())
	r.cfg.Source.Addrs = []string{name.Addr}
	r.start()
	name.Redirect(other.Addr())
	r.wantStop("is not this server's")
}

// An Aurora writer that fails over comes back as a reader, with the same server_uuid.
func TestWaitsAtAReader(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.MySQL(t))
	r.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	wantWaiting := func() {
		t.Helper()
		r.eventually(func() error {
			if err := r.service.Ready(); err == nil || !strings.Contains(err.Error(), "innodb_read_only") {
				return fmt.Errorf("the tailer does not wait for the writer: %w", err)
			}
			return nil
		})
	}
	r.start()
	r.db.Shutdown(t)
	r.db.Start(t, "--init-file="+os.DevNull, "--innodb-read-only=ON", "--skip-log-bin")
	wantWaiting()
	r.must(r.stop())
	r.launch()
	wantWaiting()

	r.db.Shutdown(t)
	r.db.Start(t, "--innodb-read-only=OFF", "--log-bin=binlog")
	r.conn = r.session()
	r.exec("INSERT INTO t VALUES (1)")
	r.want(`insert t {"id":1} commit`)
}

func TestGoesOnPastAHalfWrittenTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.StartMySQL(t, testenv.MariaDB))
	r.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	cutShort := func(end binlog.Point) {
		r.must(os.Truncate(filepath.Join(r.db.DataDir, end.File), int64(end.Offset)-5))
	}
	r.start()
	r.must(r.stop())
	r.exec("INSERT INTO t VALUES (1); INSERT INTO t VALUES (-1)")
	end := r.end()
	r.db.Kill()
	cutShort(end)
	r.db.Start(t)
	r.conn = r.session()
	r.exec("INSERT INTO t VALUES (2)")
	r.start()
	r.want(`insert t {"id":1} commit`, `insert t {"id":2} commit`)
	r.must(r.stop())

	// A file that is cut short later has lost a committed transaction.
	r.exec("INSERT INTO t VALUES (3); INSERT INTO t VALUES (4)")
	end = r.end()
	r.exec("FLUSH BINARY LOGS")
	cutShort(end)
	r.launch()
	r.wantStop("ends in half a transaction")
}

func TestStatementFormatWritesOfHostsAndTools(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.MySQL(t))
	r.cfg.Filter = new(filter.Filter)
	r.exec(`CREATE TABLE item (id INT PRIMARY KEY); CREATE TABLE mysql.rds_sysinfo (name CHAR(20));
		CREATE DATABASE percona; CREATE TABLE percona.checksums (db CHAR(64), tbl CHAR(64), this_cnt INT);
		CREATE VIEW percona.items AS SELECT id FROM item`)
	r.start()
	r.exec("CREATE TABLE "+r.name+".select (id INT); INSERT INTO item VALUES (1); SET binlog_format = STATEMENT",
		"DELETE FROM mysql.rds_sysinfo WHERE name = 'innodb_txn_key'")
	r.want(`insert item {"id":1} commit`)

	r.exec("REPLACE INTO percona.checksums (db, tbl, this_cnt) SELECT 'shop', 'item', COUNT(*) FROM item",
		"SET binlog_format = ROW; INSERT INTO item VALUES (2); SET binlog_format = STATEMENT")
	if report := r.wantStop("percona.checksums"); strings.Contains(report, r.name+".item") {
		t.Fatalf("a table that was only read is blamed: %s", report)
	}
	r.filter("")
	r.start()
	r.want(`insert item {"id":2} commit`)

	r.exec("INSERT INTO percona.items VALUES (3)")
	r.wantStop("view percona.items", r.name+".item")
}
