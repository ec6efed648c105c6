package snapshot

import (
	"context"
	"database/sql/driver"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/test/testenv"
)

// session runs statements on a connection of its own, which ends with the test.
func (s *server) session(t *testing.T) func(statement string) {
	conn, err := s.DB.Conn(s.ctx)
	check(t, err)
	t.Cleanup(func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) })
	return func(statement string) {
		t.Helper()
		_, err := conn.ExecContext(s.ctx, statement)
		check(t, err)
	}
}

// testTableLocks writes between the pages of a scan that is too large for the socket's buffers.
func (s *server) testTableLocks(t *testing.T) {
	engines := []string{"MyISAM", "MEMORY"}
	if s.Flavor == testenv.MariaDB {
		engines = append(engines, "Aria")
	}
	write := s.session(t)
	write("SET lock_wait_timeout = 1")
	const where = "LENGTH(pad) > 0"
	for _, engine := range engines {
		write("SET max_heap_table_size = 64 << 20; DROP TABLE IF EXISTS s.t;" +
			" CREATE TABLE s.t (k VARCHAR(9) PRIMARY KEY, pad VARBINARY(3000), e VARCHAR(1), n INT) ENGINE=" + engine +
			" SELECT CONCAT(n) k, REPEAT('x', 3000) pad, IF(n % 2, '', NULL) e, n FROM " + numbers)
		reader := s.newReader(where, 100)
		reader.SpillDir = t.TempDir()
		t.Cleanup(reader.Close)
		first, err := reader.Read(s.ctx, Cursor{scanPage: 1})
		check(t, err)
		rows := chunkNumbers(t, first)
		var texts []string
		check(t, first.Each(func(image *row.Image) error {
			text, err := image.AppendJSON(nil, 2)
			texts = append(texts, string(text))
			return err
		}))
		for i, n := range rows {
			if texts[i] != []string{"null", `""`}[n%2] {
				t.Fatalf("%s: row %d has %s", engine, n, texts[i])
			}
		}
		write("UPDATE s.t SET e = 'y' WHERE k = '7'")
		if files, err := os.ReadDir(reader.SpillDir); err != nil || len(files) > 0 {
			t.Errorf("%s: the spill folder has %v: %v", engine, files, err)
		}
		got := s.takeSnapshot(t, reader, first.Next)
		got.rows = append(got.rows, rows...)
		s.wantRows(t, got, where)
	}

	reader := s.newReader("", 100)
	reader.SpillDir = filepath.Join(t.TempDir(), "missing")
	if _, err := reader.Read(s.ctx, Cursor{scanPage: 1}); !errors.Is(err, binlog.ErrSpill) {
		t.Errorf("with no spill folder, got %v", err)
	}
}

// testOpenTransaction has a transaction that sets gtid_next and stays open, as a replica's applier can.
// The server reports it in the same way as a commit that has not finished.
func (s *server) testOpenTransaction(t *testing.T) {
	s.Exec(t, "CREATE TABLE s.other (n INT)")
	check(t, s.create("(n INT); INSERT INTO t VALUES (1)"))
	s.Exec(t, "SET GLOBAL enforce_gtid_consistency = ON; SET GLOBAL gtid_mode = OFF_PERMISSIVE")
	for _, gtid := range []string{"ANONYMOUS", "11111111-1111-1111-1111-111111111111:1"} {
		applier := s.session(t)
		applier("SET gtid_next = '" + gtid + "'; BEGIN; INSERT INTO s.other VALUES (1)")

		// On an idle server, the transaction cannot be told from a slow commit. Each attempt must give up quickly.
		reader := s.newReader("", 2)
		for range 3 {
			_, err := reader.Read(s.ctx, Cursor{scanPage: 1})
			if !errors.Is(err, ErrBusy) || reader.commitTimeout != minCommitTimeout {
				t.Fatalf("%s: got %v after a wait of %v", gtid, err, reader.commitTimeout)
			}
		}

		// Later commits that finish prove that it is not a commit in progress.
		busy, stop := context.WithCancel(s.ctx)
		stopped := make(chan error)
		go func() {
			var err error
			for err == nil && busy.Err() == nil {
				_, err = s.DB.ExecContext(s.ctx, "INSERT INTO s.other VALUES (2)")
			}
			stopped <- err
		}()
		got := s.takeSnapshot(t, reader, Cursor{})
		stop()
		check(t, <-stopped)
		s.wantRows(t, got, "TRUE")
		applier("ROLLBACK")
	}
}
