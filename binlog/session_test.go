package binlog

import (
	"fmt"
	"testing"

	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
)

// connectAs makes an account with the replication grants and the given ones on
// every database, and connects with it. The account lacks SUPER, so init_connect applies to it.
func connectAs(t *testing.T, db *testenv.Server, user, grants string) *Server {
	t.Helper()
	db.Exec(t, fmt.Sprintf(`CREATE USER %[1]s IDENTIFIED BY 'first';
		GRANT %[2]s, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s`, user, grants))
	return logIn(t, db, user)
}

func logIn(t *testing.T, db *testenv.Server, user string) *Server {
	t.Helper()
	server, err := Connect(t.Context(), Source{Addrs: []string{db.Addr()}, User: user, Password: "first", ReplicaID: temporaryReplicaID()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func TestSessionsIgnoreTheServersDefaults(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor)
			db.DB.SetMaxOpenConns(1) // this session keeps the stock settings
			db.Exec(t, `CREATE DATABASE d; CREATE TABLE d.t (v VARCHAR(9)) CHARSET utf8mb4;
				SET GLOBAL autocommit = 0, GLOBAL completion_type = 'CHAIN', GLOBAL sql_select_limit = 0,
					GLOBAL sql_safe_updates = 1, GLOBAL max_join_size = 100, GLOBAL init_connect = 'SET autocommit = 0; SET NAMES latin1'`)
			server := connectAs(t, db, "app", "SELECT, INSERT, UPDATE")
			for _, statement := range []string{"BEGIN", "COMMIT", "INSERT INTO d.t VALUES ('a'), ('b')", "UPDATE d.t SET v = 'щ'"} {
				if _, err := server.Side.Exec(statement); err != nil {
					t.Fatalf("%s: %v", statement, err)
				}
			}
			for name, pool := range map[string]Querier{"another account": db.DB, "another session": server.DB} {
				if rows, err := sqlrows.AllText(t.Context(), pool, "SELECT v FROM d.t"); fmt.Sprint(rows) != "[[щ] [щ]]" {
					t.Errorf("%s sees %v, %v", name, rows, err)
				}
			}
			end, err := server.End(t.Context())
			if err == nil {
				_, err = readToEnd(t, server, end, Options{})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
