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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFolderHasOneUser(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "data")
	first, err := OpenFolder(path)
	must(t, err)
	if _, err := OpenFolder(path); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second user: got %v", err)
	}
	must(t, first.Close())
	second, err := OpenFolder(path)
	must(t, err)
	must(t, second.Close())
}

func useServer(t *testing.T, flavor testenv.Flavor) {
	t.Helper()
	before := serverNames
	serverNames = []string{flavor.Program(t).Path}
	t.Cleanup(func() { serverNames = before })
}

func startMySQL(t *testing.T, folder *Folder) (*MySQL, *sql.DB) {
	t.Helper()
	server, err := StartMySQL(t.Context(), folder, slog.New(slog.NewTextHandler(t.Output(), nil)))
	must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	db, err := server.login.open()
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return server, db
}

func checkQuery(db *sql.DB, query, want string) error {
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
			must(t, err)
			defer folder.Close()
			// This is what remains if the process is killed in the middle of the first start.
			must(t, os.MkdirAll(folder.Path("mysql", "draft"), 0o700))
			must(t, os.WriteFile(folder.Path("mysql", "draft", "ibdata1"), []byte("half"), 0o600))

			server, db := startMySQL(t, folder)
			checkSettings(t, server, db)
			_, err = db.Exec("CREATE DATABASE kept")
			must(t, err)
			const kept = "SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = 'kept'"

			// A server that is killed is restarted.
			text, err := os.ReadFile(server.path("data", "mysqld.pid"))
			must(t, err)
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			must(t, err)
			must(t, syscall.Kill(pid, syscall.SIGKILL))
			testenv.Eventually(t, func() error {
				if syscall.Kill(pid, 0) == nil {
					return errors.New("the killed server is still there")
				}
				return checkQuery(db, kept, "1")
			})

			// A server that an earlier run left behind is asked to stop.
			server.stopSupervising()
			<-server.done
			orphan, err := server.start(t.Context())
			must(t, err)
			defer orphan.Kill()
			must(t, server.processLock.Close())
			server, db = startMySQL(t, folder)
			must(t, orphan.Wait())
			must(t, checkQuery(db, kept, "1"))
			must(t, server.Close())
		})
	}
}

func checkSettings(t *testing.T, server *MySQL, db *sql.DB) {
	t.Helper()
	must(t, checkQuery(db, "SELECT CONCAT_WS(' ', @@bind_address, @@binlog_format, @@sync_binlog, @@innodb_flush_log_at_trx_commit)",
		"127.0.0.1 ROW 1 1"))
	if !strings.HasPrefix(server.program.Version, "5.") { // MySQL 5.7 has no such setting.
		must(t, checkQuery(db, "SELECT @@binlog_row_metadata", "FULL"))
	}
	countAccountsWithoutPassword := "SELECT COUNT(*) FROM mysql.user WHERE authentication_string = '' AND account_locked = 'N'"
	if server.program.MariaDB {
		countAccountsWithoutPassword = `
			SELECT COUNT(*) FROM mysql.global_priv WHERE COALESCE(JSON_VALUE(priv, '$.authentication_string'), '') = ''
			AND JSON_EXTRACT(priv, '$.account_locked') IS NULL`
	} else {
		must(t, checkQuery(db, "SELECT CONCAT(@@gtid_mode, @@gtid_executed)", "ON"))
	}
	must(t, checkQuery(db, countAccountsWithoutPassword, "0"))
	must(t, filepath.WalkDir(server.dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, _ := os.ReadFile(path) // A read can fail, because the server's temporary files come and go.
		if !strings.Contains(string(text), server.login.password) {
			return nil
		}
		info, err := entry.Info()
		mayHavePassword := entry.Name() == "client.cnf" || entry.Name() == "init.sql"
		if err != nil || info.Mode().Perm() != 0o600 || !mayHavePassword {
			return errors.Join(err, fmt.Errorf("%s exposes the password", path))
		}
		return nil
	}))
}

func TestTakenPortIsGivenUp(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer other.Close()
	old := login{port: other.Addr().(*net.TCPAddr).Port, password: "secret"}
	server := &MySQL{dir: t.TempDir(), login: old}
	must(t, server.writeConfigFiles())
	if saved := readLogin(server.ClientFile()); saved.port == old.port || saved != server.login || saved.password != old.password {
		t.Errorf("got %+v after %+v", saved, old)
	}
}

func TestDataOfAnotherProductIsRefused(t *testing.T) {
	useServer(t, testenv.MySQL84)
	madeBy := filepath.Join(t.TempDir(), "made-by")
	must(t, os.WriteFile(madeBy, []byte(mysqld.Program{Version: "10.11.0", MariaDB: true}.String()), 0o600))
	if _, err := findProgram(madeBy); err == nil || !strings.Contains(err.Error(), "made by MariaDB 10.11.0") {
		t.Errorf("got %v", err)
	}
}
