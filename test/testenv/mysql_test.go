package testenv

import (
	"strings"
	"testing"
)

func TestServerIsItsFlavorAndSurvivesKill(t *testing.T) {
	for _, flavor := range Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			s := StartMySQL(t, flavor, "--binlog-row-image=MINIMAL")
			s.Exec(t, "CREATE DATABASE d; CREATE TABLE d.t (v INT); INSERT INTO d.t VALUES (7)")
			s.Kill()
			s.Start(t)

			var version, settings string
			const query = `SELECT @@version, CONCAT_WS(' ', @@log_bin + 0, @@binlog_format, @@binlog_row_image, @@character_set_server, v) FROM d.t`
			must(t, s.DB.QueryRow(query).Scan(&version, &settings))
			if want := "1 ROW MINIMAL utf8mb4 7"; settings != want {
				t.Errorf("got %q, want %q", settings, want)
			}
			if !strings.HasPrefix("mysql-"+version, string(flavor)) && !strings.Contains(strings.ToLower(version), string(flavor)) {
				t.Errorf("the server is version %s", version)
			}
		})
	}
}
