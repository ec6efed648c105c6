package tailer_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/test/testenv"
	"heaviside/test/testenv/randomddl"
)

func TestRandomDDLOnAStockServer(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor)
			got := randomHistory(newRig(t, db).useKafka(), false)
			db.Exec(t, "DROP DATABASE history")
			// MySQL 5.7 has no full metadata, so there the reference is a tailer that keeps up, and so can ask the server.
			live := flavor == testenv.MySQL57
			if !live {
				db.Exec(t, "SET GLOBAL binlog_row_metadata = FULL")
			}
			want := randomHistory(newRig(t, db), live)
			rows := 0
			for i := range min(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("message %d is\n%s\nand in the reference\n%s", i, got[i], want[i])
				}
				if strings.Contains(got[i], `"data":`) {
					rows++
				}
			}
			if len(got) != len(want) || rows < 50 {
				t.Fatalf("%d messages, %d of them rows, and %d in the reference", len(got), rows, len(want))
			}
		})
	}
}

var clockAndXID = regexp.MustCompile(`"(ts|xid)":\d+`)

// randomHistory returns the messages for a seeded history. Unless it is live, all
// of it is written while the tailer is stopped.
func randomHistory(r *rig, live bool) (values []string) {
	r.filter("include: history.*")
	r.cfg.Output.OutputDDL = true
	g := randomddl.New(r.t, r.db, "history", 1)
	r.start()
	collect := func() {
		for _, m := range r.messages() {
			values = append(values, clockAndXID.ReplaceAllString(string(m.record.Value), ""))
		}
	}
	for range 3 {
		if !live {
			r.must(r.stop())
		}
		for range 30 {
			g.Write(g.Change())
			if live {
				collect()
			}
		}
		if !live {
			r.start()
			collect()
		}
	}
	r.must(r.stop())
	if r.warnings.Load() > 0 {
		r.t.Error("the tailer warned, as it does when the server corrects the parser or a table is unknown")
	}
	return values
}

func TestDDL(t *testing.T) {
	onEachServer(t, map[string]func(*rig){"messages": definitionsInMessages, "recapture": recaptureSchema, "take over": takeOverPastDDL})
}

func definitionsInMessages(r *rig) {
	r.filter("exclude: DB.quiet")
	r.cfg.Output.OutputDDL, r.cfg.Output.OutputSchemaID = true, true
	r.start()
	const create = "create table tag(id int primary key, label varchar(9))"
	r.exec(create, "CREATE TABLE quiet (id INT)", "INSERT INTO tag VALUES (1, 'a')", "TRUNCATE tag", "RENAME TABLE tag TO quiet2", "DROP TABLE quiet, quiet2")
	got := r.messages()
	r.same(got, "table-create tag ", `insert tag {"id":1,"label":"a"} commit`, "table-alter tag  was "+tagDefinition(r), "table-drop quiet2 ")
	want := fmt.Sprintf(`{"type":"table-create","database":%q,"table":"tag","def":%s,,"sql":%q,"schema_id":2}`, r.name, tagDefinition(r), create)
	if value := clockAndXID.ReplaceAllString(string(got[0].record.Value), ""); value != want {
		r.t.Fatalf("\n got %s\nwant %s", value, want)
	}
}

func tagDefinition(r *rig) string {
	return `{"database":"` + r.name + `","charset":"utf8mb4","table":"tag","columns":[{"type":"int","name":"id","signed":true},` +
		`{"type":"varchar","name":"label","charset":"utf8mb4"}],"primary-key":["id"]}`
}

func recaptureSchema(r *rig) {
	r.exec("CREATE TABLE t (a INT)")
	r.start()
	r.must(r.stop())
	const unreadable = "ALTER TABLE t ADD e ENUM(x'41') CHARSET ucs2"
	r.exec(unreadable, "INSERT INTO t VALUES (1, 'A')", "ALTER TABLE t ADD b INT FIRST", "INSERT INTO t VALUES (2, 3, 'A')")
	r.launch()
	_ = r.wantStop(unreadable, "--recapture_schema")
	r.cfg.RecaptureSchema = true
	r.start()
	r.want(`insert t {"a":1,"e":"A"} commit`, `insert t {"b":2,"a":3,"e":"A"} commit`)
}

// takeOverPastDDL starts from the position of a Maxwell that stopped before a migration.
func takeOverPastDDL(r *rig) {
	state := r.cfg.SchemaDatabase
	r.exec("CREATE TABLE t (a INT UNSIGNED); CREATE TABLE u (a INT); CREATE DATABASE "+state,
		"CREATE TABLE "+state+".positions (server_id INT UNSIGNED, binlog_file TEXT, binlog_position INT, gtid_set TEXT, client_id TEXT, last_heartbeat_read BIGINT)")
	server, err := binlog.Connect(r.t.Context(), r.cfg.Source)
	r.must(err)
	defer server.Close()
	end, err := server.End(r.t.Context())
	r.must(err)
	r.db.Exec(r.t, "INSERT INTO "+state+".positions VALUES (?, ?, ?, NULL, ?, 1)", server.ServerID, end.File, end.Offset, r.cfg.ClientID)
	r.exec("INSERT INTO t VALUES (4294967295)", "CREATE INDEX i ON t (a)", "ALTER TABLE u ADD b INT FIRST", "INSERT INTO u VALUES (1, 2)")
	r.start()
	r.want(`insert t {"a":4294967295} commit`, `insert u {"b":1,"a":2} commit`)
}
