package local

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"heaviside/internal/mysqld"
	"heaviside/test/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFolderHasOneUser(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "data")
	first, err := OpenFolder(path)
	check(t, err)
	if _, err := OpenFolder(path); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second user: got %v", err)
	}
	check(t, first.Close())
	second, err := OpenFolder(path)
	check(t, err)
	check(t, second.Close())
}

func useServer(t *testing.T, flavor testenv.Flavor) {
	t.Helper()
	before := serverNames
	serverNames = []string{flavor.Program(t).Path}
	t.Cleanup(func() { serverNames = before })
}

func startMySQL(t *testing.T, folder *Folder) (*MySQL, *sql.DB) {
	t.Helper()
	m, err := StartMySQL(t.Context(), folder, slog.New(slog.NewTextHandler(t.Output(), nil)))
	check(t, err)
	t.Cleanup(func() { _ = m.Close() })
	db, err := m.client.open()
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return m, db
}

func expect(db *sql.DB, query, want string) error {
	var got string
	if err := db.QueryRow(query).Scan(&got); err != nil || got != want {
		return errors.Join(err, fmt.Errorf("%s gave %q, want %q", query, got, want))
	}
	return nil
}

func TestPrivateServer(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			useServer(t, flavor)
			folder, err := OpenFolder(filepath.Join(t.TempDir(), "Zoë's data", strings.Repeat("long ", 30)+"path"))
			check(t, err)
			defer folder.Close()
			// What a kill in the middle of the first start leaves.
			check(t, os.MkdirAll(folder.Path("mysql", "draft"), 0o700))
			check(t, os.WriteFile(folder.Path("mysql", "draft", "ibdata1"), []byte("half"), 0o600))

			m, db := startMySQL(t, folder)
			checkSettings(t, m, db)
			_, err = db.Exec("CREATE DATABASE kept")
			check(t, err)
			const kept = "SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = 'kept'"

			text, err := os.ReadFile(m.path("data", "mysqld.pid"))
			check(t, err)
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			check(t, err)
			check(t, syscall.Kill(pid, syscall.SIGKILL))
			testenv.Eventually(t, func() error {
				if syscall.Kill(pid, 0) == nil {
					return errors.New("the killed server is still there")
				}
				return expect(db, kept, "1")
			})

			// A server that an earlier run left behind is asked to stop.
			m.stop()
			<-m.done
			orphan, err := m.start(t.Context())
			check(t, err)
			defer orphan.Kill()
			check(t, m.alive.Close())
			m, db = startMySQL(t, folder)
			check(t, orphan.Wait())
			check(t, expect(db, kept, "1"))
			check(t, m.Close())
		})
	}
}

func checkSettings(t *testing.T, m *MySQL, db *sql.DB) {
	t.Helper()
	check(t, expect(db, "SELECT CONCAT_WS(' ', @@bind_address, @@binlog_format, @@sync_binlog, @@innodb_flush_log_at_trx_commit)",
		"127.0.0.1 ROW 1 1"))
	if !strings.HasPrefix(m.program.Version, "5.") { // which has no such setting
		check(t, expect(db, "SELECT @@binlog_row_metadata", "FULL"))
	}
	open := "SELECT COUNT(*) FROM mysql.user WHERE authentication_string = '' AND account_locked = 'N'"
	if m.program.MariaDB {
		open = `SELECT COUNT(*) FROM mysql.global_priv WHERE COALESCE(JSON_VALUE(priv, '$.authentication_string'), '') = ''
			AND JSON_EXTRACT(priv, '$.account_locked') IS NULL`
	} else {
		check(t, expect(db, "SELECT CONCAT(@@gtid_mode, @@gtid_executed)", "ON"))
	}
	check(t, expect(db, open, "0"))
	check(t, filepath.WalkDir(m.dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, _ := os.ReadFile(path) // the server's temporary files come and go
		if !strings.Contains(string(text), m.client.password) {
			return nil
		}
		info, err := entry.Info()
		if err != nil || info.Mode().Perm() != 0o600 || entry.Name() != "client.cnf" && entry.Name() != "init.sql" {
			return errors.Join(err, fmt.Errorf("%s gives the password away", path))
		}
		return nil
	}))
}

func TestTakenPortIsGivenUp(t *testing.T) {
	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer stranger.Close()
	old := client{stranger.Addr().(*net.TCPAddr).Port, "secret"}
	m := &MySQL{dir: t.TempDir(), client: old}
	check(t, m.configure())
	if saved := readClient(m.ClientFile()); saved.port == old.port || saved != m.client || saved.password != old.password {
		t.Errorf("got %+v after %+v", saved, old)
	}
}

func TestDataOfAnotherProductIsRefused(t *testing.T) {
	useServer(t, testenv.MySQL84)
	madeBy := filepath.Join(t.TempDir(), "made-by")
	check(t, os.WriteFile(madeBy, []byte(mysqld.Program{Version: "10.11.0", MariaDB: true}.String()), 0o600))
	if _, err := findProgram(madeBy); err == nil || !strings.Contains(err.Error(), "made by MariaDB 10.11.0") {
		t.Errorf("got %v", err)
	}
}
