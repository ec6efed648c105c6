package binlog

import (
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

func TestScanAfterANewPassword(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor)
			server := connectAs(t, db, "app", "SELECT")
			db.Exec(t, "CREATE DATABASE d; CREATE TABLE d.t (i INT)")
			end := func() Point {
				end, err := server.End(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				return end
			}
			stream, err := server.openStream(t.Context(), At(end()), Options{}, temporaryReplicaID())
			if err != nil {
				t.Fatal(err)
			}
			defer stream.Close()
			db.Exec(t, "ALTER USER app IDENTIFIED BY 'second'")
			for to := end(); !stream.Reached(to); {
				if _, err := stream.Next(time.Second, func(*Tx) error { return nil }); err != nil {
					t.Fatal(err)
				}
			}
			scan := func() error {
				_, err := server.Scan(t.Context(), stream.Position().Emitted, end(), func([]Statement) bool { return true })
				return err
			}
			for _, rows := range []string{"INSERT INTO d.t VALUES (1)", "FLUSH BINARY LOGS; INSERT INTO d.t VALUES (2)"} {
				db.Exec(t, rows)
				if err := scan(); err != nil {
					t.Errorf("%s: %v", rows, err)
				}
			}
			db.Exec(t, "DROP TABLE d.t")
			if err := scan(); err == nil || !strings.Contains(err.Error(), "refused a new login") {
				t.Errorf("with DDL ahead, got %v", err)
			}
		})
	}
}
