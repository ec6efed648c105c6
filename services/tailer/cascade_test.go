package tailer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/progress"
	"heaviside/services/tailer"
	tailerstatus "heaviside/services/tailer/status"
	"heaviside/test/testenv"
)

func TestCascades(t *testing.T) {
	cases := map[string]func(*rig){
		"messages": cascadeMessages, "marks": cascadeMarks, "excluded parent": cascadeFromExcludedParent, "spread": cascadesOnEveryPartition,
		"rules": cascadesUnderRules, "halfway": cascadesAcrossARestart, "upgrade": cascadesAfterAnUpgrade, "unfollowed": unfollowedCascades,
		"missing grant": cascadesWithAMissingGrant, "chain in a backlog": chainInABacklog,
		"during a snapshot": cascadesDuringSnapshots, "steady flow": steadyFlowOfUnsendableCascades,
		"hidden rows": cascadesIntoHiddenRows, "key added later": keyAddedToATableSentOnce, "rules up a chain": cascadesUnderRulesUpAChain,
		"revoked grant": cascadesAfterARevokedGrant, "partial JSON": partialJSONInAnExcludedParent,
	}
	onEachServerWith(t, func(flavor testenv.Flavor) map[string]func(*rig) {
		if flavor == testenv.MySQL9 {
			return nil // it logs the rows of a cascade
		}
		return cases
	})
}

const (
	cascadeBoth = "ON DELETE CASCADE ON UPDATE CASCADE"
	parentTable = "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (3)"
)

// childTable returns the SQL for a table with one row for each of the parent's.
func childTable(name, rules string) string {
	return fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id) %s); "+
		"INSERT INTO %[1]s SELECT id * 10, id FROM parent", name, rules)
}

// startWithChild returns once the table child has been sent.
func (r *rig) startWithChild(rules string) {
	r.t.Helper()
	r.exec(parentTable, childTable("child", rules))
	r.snapshotOf("child")
	r.start()
	r.snapshot()
}

func cascadeMessages(r *rig) {
	r.exec(parentTable, childTable("child", cascadeBoth), childTable("plain", cascadeBoth))
	r.snapshotOf("/^child/")
	r.start()
	r.snapshot()
	r.exec("DELETE FROM parent WHERE id = 1", "UPDATE parent SET id = 7 WHERE id = 2")
	r.want(`cascade-delete child {"p":1}`, `delete parent {"id":1} commit`,
		`cascade-update child {"p":7} was {"p":2}`, `update parent {"id":7} was {"id":2} commit`)

	r.exec("SET foreign_key_checks = 0; DELETE FROM parent WHERE id = 7; SET foreign_key_checks = 1")
	r.want(`delete parent {"id":7} commit`)

	// This table comes to match the pattern, and its parent is in the middle of a chain.
	r.exec("CREATE TABLE child2 (id INT PRIMARY KEY, c INT, FOREIGN KEY (c) REFERENCES plain (id) ON DELETE SET NULL)")
	r.snapshot()
	r.exec("INSERT INTO child2 VALUES (1, 30)")
	r.messages()
	r.exec("DELETE FROM parent WHERE id = 3")
	got := r.messages()
	slices.SortStableFunc(got, func(a, b message) int { return strings.Compare(a.Table, b.Table) })
	r.same(got, `cascade-delete child {"p":3}`, `cascade-update child2 {"c":null} was {"c":30}`, `delete parent {"id":3} commit`)
}

// wantMarks checks that the marks rise, and that those of the messages at the given indexes are the only ones that end.
func (r *rig) wantMarks(messages []message, ends ...int) {
	r.t.Helper()
	var latest marks.Mark
	for i, m := range messages {
		mark := m.mark(r)
		if mark.Epoch == 0 || mark.Repeats(latest) || mark.End != slices.Contains(ends, i) {
			r.t.Fatalf("message %d, %s, has the mark %+v after %+v", i, m, mark, latest)
		}
		latest = mark
	}
}

func cascadeMarks(r *rig) {
	r.useKafka().startWithChild(cascadeBoth)
	r.exec("BEGIN; INSERT INTO child VALUES (11, 1); DELETE FROM parent WHERE id < 3; COMMIT")
	r.exec("BEGIN; UPDATE parent SET id = 4; INSERT INTO child VALUES (41, 4); INSERT INTO parent VALUES (5); COMMIT")
	got := r.messages()
	r.same(got, `insert child {"id":11,"p":1}`, `cascade-delete child {"p":1}`, `delete parent {"id":1}`,
		`cascade-delete child {"p":2}`, `delete parent {"id":2} commit`,
		`cascade-update child {"p":4} was {"p":3}`, `update parent {"id":4} was {"id":3}`, `insert child {"id":41,"p":4}`, `insert parent {"id":5} commit`)
	r.wantMarks(got, 3, 4, 7, 8)
}

func cascadeFromExcludedParent(r *rig) {
	r.filter("exclude: DB.parent")
	r.cfg.Output.OutputDDL = true
	r.useKafka().startWithChild("ON DELETE SET NULL")
	r.exec("ALTER TABLE parent ADD note INT", "DELETE FROM parent WHERE id = 1")
	r.exec("BEGIN; INSERT INTO child VALUES (21, 2); DELETE FROM parent WHERE id = 2; COMMIT")
	got := r.messages()
	r.same(got, `cascade-update child {"p":null} was {"p":1}`, `insert child {"id":21,"p":2} commit`, `cascade-update child {"p":null} was {"p":2}`)
	r.wantMarks(got, 0, 2)

	r.must(r.stop())
	r.cfg.Output.OutputDDL = false
	r.filter("exclude: DB.parent, exclude: DB.later")
	r.exec("CREATE TABLE later (id INT PRIMARY KEY); INSERT INTO later SELECT id FROM child")
	r.start()
	r.want()
	r.exec("ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES later (id) ON DELETE CASCADE")
	r.want()
	r.exec("DELETE FROM later WHERE id = 30")
	r.want(`cascade-delete child {"id":30}`)
}

func cascadesOnEveryPartition(r *rig) {
	r.useKafka().filter("exclude: DB.parent")
	r.cfg.Kafka.Partitions, r.cfg.Output.PartitionBy = 2, maxwell.ByPrimaryKey
	r.exec(parentTable, childTable("child", cascadeBoth))
	r.snapshotOf("child")
	r.start()
	const snapshotMessages = 7
	r.merged(snapshotMessages, r.cfg.Output.Topic)
	r.exec("DELETE FROM parent WHERE id < 3")
	got := r.merged(snapshotMessages+4, r.cfg.Output.Topic)[snapshotMessages:]
	r.same(got, `cascade-delete child {"p":1}`, `cascade-delete child {"p":1}`, `cascade-delete child {"p":2}`, `cascade-delete child {"p":2}`)
	for i, m := range got {
		if m.record.Partition != int32(i%2) || m.mark(r) != got[i-i%2].mark(r) || m.order(r).End != (i == 3) {
			r.t.Errorf("copy %d is on partition %d, with the mark %+v and the order %+v", i, m.record.Partition, m.mark(r), m.order(r))
		}
	}
}

// cascadesUnderRules updates a key and then deletes its row. No message may have a protected value.
func cascadesUnderRules(r *rig) {
	const sentAgain = "bootstrap-start child {}"
	for _, c := range []struct{ columns, filter, onUpdate, onDelete string }{
		{"hash: DB.child.p", "", `cascade-update child {"p":` + hashed("77") + `} was {"p":` + hashed("1") + "}", `cascade-delete child {"p":` + hashed("77") + "}"},
		{"mask: DB.child.p", "", "", sentAgain},
		{"exclude: DB.child.p", "", "", sentAgain},
		{"hash: DB.parent.id", "", sentAgain, sentAgain},
		{"", "exclude: DB.child.p=77", sentAgain, sentAgain},
		{"", "exclude: DB.child.id=20", `cascade-update child {"p":77} was {"p":1}`, `cascade-delete child {"p":77}`},
	} {
		r := newRig(r.t, r.db)
		r.columns(c.columns)
		r.filter("exclude: DB.parent, " + c.filter)
		r.startWithChild(cascadeBoth)
		for _, step := range [][2]string{{"UPDATE parent SET id = 77 WHERE id = 1", c.onUpdate}, {"DELETE FROM parent WHERE id = 77", c.onDelete}} {
			r.exec(step[0])
			switch step[1] {
			case "":
				r.want()
			case sentAgain:
				r.same(r.snapshot()[:1], sentAgain)
			default:
				r.want(step[1])
			}
		}
		r.must(r.stop())
	}
}

// cascadesIntoHiddenRows deletes a parent whose only child the filter leaves out. Their text key may show only if the parent is sent.
func cascadesIntoHiddenRows(r *rig) {
	const hiddenChild, sentAgain = "exclude: DB.child.kind=secret", "bootstrap-start child {}"
	for _, c := range []struct{ columns, filter, first string }{
		{"", "exclude: DB.*.kind=secret", sentAgain},
		{"", hiddenChild + ", exclude: DB.parent", sentAgain},
		{"", hiddenChild, `cascade-delete child {"email":"ann"}`},
		{"", "exclude: DB.parent, exclude: DB.*.tenant=secret", `cascade-delete child {"email":"ann"}`},
		{"hash: DB.*.email", "exclude: DB.*.kind=secret", `cascade-delete child {"email":` + hashed("ann") + "}"},
	} {
		r := newRig(r.t, r.db)
		r.exec("CREATE TABLE parent (email VARCHAR(9) PRIMARY KEY, kind TEXT); CREATE TABLE other (tenant TEXT)",
			"CREATE TABLE child (id INT PRIMARY KEY, email VARCHAR(9), kind TEXT, FOREIGN KEY (email) REFERENCES parent (email) ON DELETE CASCADE)",
			"INSERT INTO parent VALUES ('ann', 'secret'); INSERT INTO child VALUES (1, 'ann', 'secret')")
		r.columns(c.columns)
		r.filter(c.filter)
		r.snapshotOf("child")
		r.start()
		r.snapshot()
		r.exec("DELETE FROM parent")
		if c.first == sentAgain {
			r.same(r.snapshot(), sentAgain, "bootstrap-complete child {}")
		} else {
			r.same(r.messages()[:1], c.first)
		}
		r.must(r.stop())
	}
}

// cascadesUnderRulesUpAChain deletes a user who has a profile and no notes, so that only a cascade could show the user's key.
// The columns change their names and their order along the chain, and the user's key is part of a cycle.
func cascadesUnderRulesUpAChain(r *rig) {
	const sentAgain = "bootstrap-start note {}"
	for _, c := range []struct{ columns, filter, first string }{
		{"hash: DB.user.phone", "", sentAgain},
		{"", "exclude: DB.user.phone=555", sentAgain},
		{"mask: DB.user.phone, hash: DB.note.author", "", sentAgain},
		{"hash: DB.user.phone, hash: DB.note.author", "", `cascade-delete note {"author":` + hashed("555") + "}"},
		{"hash: DB.user.site", "", `cascade-delete note {"author":555}`},
	} {
		r := newRig(r.t, r.db)
		r.exec("CREATE TABLE user (id INT PRIMARY KEY, site INT, phone INT UNIQUE, UNIQUE (site, phone))",
			"CREATE TABLE profile (owner INT PRIMARY KEY, site INT, FOREIGN KEY (site, owner) REFERENCES user (site, phone) ON DELETE CASCADE)",
			"CREATE TABLE note (id INT PRIMARY KEY, author INT, FOREIGN KEY (author) REFERENCES profile (owner) ON DELETE CASCADE)",
			"INSERT INTO user VALUES (9, 1, 555); INSERT INTO profile VALUES (555, 1)",
			"ALTER TABLE user ADD FOREIGN KEY (phone) REFERENCES profile (owner) ON DELETE CASCADE")
		r.columns(c.columns)
		r.filter("exclude: DB.profile, " + c.filter)
		r.snapshotOf("note")
		r.start()
		r.snapshot()
		r.exec("DELETE FROM user")
		got := slices.DeleteFunc(r.until(func(m message) bool { return m.Table == "note" }), func(m message) bool { return m.Table != "note" })
		r.same(got, c.first)
		r.must(r.stop())

		server, err := binlog.Connect(r.t.Context(), r.cfg.Source)
		r.must(err)
		check, err := tailer.CheckCascades(r.t.Context(), &r.cfg, server, []binlog.TableName{r.table("note")})
		server.Close()
		r.must(err)
		if isListed := strings.Contains(fmt.Sprint(check.Advice), "protect in "+r.table("user").String()); isListed != (c.first == sentAgain) {
			r.t.Errorf("under %+v, doctor advises %v", c, check.Advice)
		}
	}
}

// cascadesAcrossARestart has a transaction of several Kafka commits, in the middle of which a row that is too large stops the tailer.
func cascadesAcrossARestart(r *rig) {
	const parents = 4000
	r.useKafka().filter("exclude: DB.parent, exclude: DB.t")
	_, err := testenv.KafkaClient(r.t, r.cfg.Kafka.Brokers).EnsureTopic(r.t.Context(),
		kafka.Topic{Name: r.cfg.Output.Topic, Settings: map[string]string{"max.message.bytes": "900000"}})
	r.must(err)
	r.fill(parents)
	r.exec("CREATE TABLE big (v LONGTEXT)")
	r.startWithChild(cascadeBoth)
	r.exec("INSERT INTO parent SELECT id FROM t WHERE id > 3")
	r.exec("BEGIN; DELETE FROM parent WHERE id <= 3000; INSERT INTO big VALUES (REPEAT('x', 2000000))",
		"INSERT INTO child VALUES (1, 3001); DELETE FROM parent; COMMIT")
	r.wantStop("too large")
	r.cfg.DeadLetterTopic = testenv.Name("dead")
	r.start()

	var want []string
	for id := 1; id <= parents; id++ {
		want = append(want, fmt.Sprintf(`cascade-delete child {"p":%d}`, id))
	}
	got := r.messages()
	r.same(got, slices.Insert(want, 3000, `insert child {"id":1,"p":3001} commit`)...)
	r.wantMarks(got, parents)

	// Under other rules the rest would have other values, so the table is sent again.
	r.must(r.stop())
	r.cfg.DeadLetterTopic = ""
	r.exec("INSERT INTO parent VALUES (1), (2)")
	r.exec("BEGIN; DELETE FROM parent WHERE id = 1; INSERT INTO big VALUES (REPEAT('x', 2000000)); DELETE FROM parent; COMMIT")
	r.launch()
	r.wantStop("too large")
	r.cfg.DeadLetterTopic = testenv.Name("dead")
	r.columns("hash: DB.child.p")
	r.start()
	r.same(r.snapshot(), `cascade-delete child {"p":1}`, "bootstrap-start child {}", "bootstrap-start child {}", "bootstrap-complete child {}")
}

func cascadesAfterAnUpgrade(r *rig) {
	r.exec(parentTable, childTable("child", cascadeBoth), childTable("strict", ""))
	r.snapshotOf("child", "strict", "parent")
	r.start()
	for range 3 {
		r.snapshot()
	}
	r.must(r.stop())
	r.editCheckpoint(func(checkpoint map[string]any) { delete(checkpoint, "cascades_checked") })
	r.start()
	r.wantSnapshots(`child {"id":10,"p":1} {"id":20,"p":2} {"id":30,"p":3}`)
	r.want()
	r.must(r.stop())
	r.start()
	r.want()
}

// awaitReported waits until the tailer has finished the table's snapshot, and mirrors are told the given state.
func (r *rig) awaitReported(table, shown string, reported progress.SnapshotState) {
	r.t.Helper()
	r.eventually(func() error {
		var latest progress.TableReport
		for _, record := range r.records(r.cfg.PositionTopic) {
			if strings.HasSuffix(string(record.Key), progress.TableKeyInfix+r.table(table).String()) {
				latest, _ = progress.Decode[progress.TableReport](record.Value) // a tombstone gives the zero report
			}
		}
		status := r.service.Status()
		if latest.Snapshot != reported || len(status.Snapshots) != 1 || status.Snapshots[0].State != shown {
			return fmt.Errorf("the report is %+v, and the status %+v", latest, status.Snapshots)
		}
		return nil
	})
}

func unfollowedCascades(r *rig) {
	r.useKafka().filter("blacklist: DB.parent")
	r.startWithChild(cascadeBoth)
	r.awaitReported("child", tailerstatus.SnapshotIncomplete, progress.NoSnapshot)
	if r.warnings.Load() == 0 {
		r.t.Error("there was no warning")
	}
	r.exec("DELETE FROM parent WHERE id = 1")
	r.want()
	r.must(r.stop())

	r.filter("")
	r.start()
	r.wantSnapshots(`child {"id":20,"p":2} {"id":30,"p":3}`)
	r.awaitReported("child", tailerstatus.SnapshotComplete, progress.SnapshotComplete)
	r.must(r.stop())

	r.cfg.Snapshot, r.cfg.SnapshotOnce = r.cfg.SnapshotOnce, r.cfg.Snapshot
	r.start()
	r.awaitReported("child", tailerstatus.SnapshotComplete, progress.NoSnapshot)
	r.exec("DELETE FROM parent WHERE id = 2")
	r.want(`delete parent {"id":2} commit`)
	r.must(r.stop())

	r.cfg.Snapshot, r.cfg.SnapshotOnce = r.cfg.SnapshotOnce, r.cfg.Snapshot
	r.start()
	r.wantSnapshots(`child {"id":30,"p":3}`)
}

func keyAddedToATableSentOnce(r *rig) {
	r.useKafka().exec(parentTable, "CREATE TABLE child (id INT PRIMARY KEY, p INT)")
	r.snapshotOf("child")
	r.cfg.Snapshot, r.cfg.SnapshotOnce = r.cfg.SnapshotOnce, r.cfg.Snapshot
	r.start()
	r.awaitReported("child", tailerstatus.SnapshotComplete, progress.SnapshotComplete)
	r.exec("ALTER TABLE child ADD FOREIGN KEY (p) REFERENCES parent (id) " + cascadeBoth)
	r.awaitReported("child", tailerstatus.SnapshotComplete, progress.NoSnapshot)
	if r.warnings.Load() == 0 {
		r.t.Error("there was no warning")
	}
}

func cascadesWithAMissingGrant(r *rig) {
	account := r.name + "@'127.0.0.1'"
	r.exec(parentTable, childTable("child", cascadeBoth), "CREATE USER "+account+" IDENTIFIED BY 'p'",
		"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+account, "GRANT SELECT ON child TO "+account, "GRANT SELECT ON fence TO "+account)
	r.cfg.Source.User, r.cfg.Source.Password = r.name, "p"
	r.filter("exclude: DB.parent")
	r.snapshotOf("child")
	r.start()
	r.snapshot()
	r.exec("DELETE FROM parent WHERE id = 1")
	r.want()
	r.eventually(func() error {
		if got := r.service.Status().Snapshots[0]; got.State != tailerstatus.SnapshotIncomplete || !strings.Contains(got.Waiting, "GRANT SELECT") {
			return fmt.Errorf("the status is %+v", got)
		}
		return nil
	})
	r.must(r.stop())

	r.exec("GRANT SELECT ON parent TO " + account)
	r.start()
	r.wantSnapshots(`child {"id":20,"p":2} {"id":30,"p":3}`)
	r.exec("DELETE FROM parent WHERE id = 2")
	r.want(`cascade-delete child {"p":2}`)
}

// cascadesAfterARevokedGrant has DDL, for which the keys are read again, once the account may no longer read them.
func cascadesAfterARevokedGrant(r *rig) {
	account := r.name + "@'127.0.0.1'"
	r.useKafka().exec("CREATE USER "+account+" IDENTIFIED BY 'p'", "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+account,
		parentTable, childTable("child", cascadeBoth),
		"GRANT SELECT ON child TO "+account, "GRANT SELECT ON parent TO "+account, "GRANT SELECT ON fence TO "+account)
	r.cfg.Source.User, r.cfg.Source.Password = r.name, "p"
	r.filter("exclude: DB.parent")
	r.snapshotOf("/^child/")
	r.start()
	r.snapshot()
	r.exec("CREATE TABLE secret (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)")
	r.want()
	r.awaitReported("child", tailerstatus.SnapshotComplete, progress.SnapshotComplete)

	r.exec("REVOKE SELECT ON child FROM "+account, "ALTER TABLE child ADD INDEX (p, id)", "DELETE FROM parent WHERE id = 1")
	r.want()
	r.awaitReported("child", tailerstatus.SnapshotIncomplete, progress.NoSnapshot)
	r.must(r.stop())

	// The server no longer lists the table, so the pattern does not find it.
	r.start()
	r.want()
	r.awaitReported("child", tailerstatus.SnapshotIncomplete, progress.NoSnapshot)
	r.must(r.stop())

	r.exec("GRANT SELECT ON child TO " + account)
	r.start()
	r.wantSnapshots(`child {"id":20,"p":2} {"id":30,"p":3}`)
}

// partialJSONInAnExcludedParent has updates that log a diff without the document.
func partialJSONInAnExcludedParent(r *rig) {
	r.filter("exclude: DB.parent")
	r.startWithChild(cascadeBoth)
	r.exec("ALTER TABLE parent ADD doc JSON", "UPDATE parent SET doc = JSON_OBJECT('n', 1, 'filler', REPEAT('x', 200))")
	r.want()
	r.exec("SET binlog_row_image = MINIMAL /*!80003 , binlog_row_value_options = PARTIAL_JSON */",
		"UPDATE parent SET doc = JSON_SET(doc, '$.n', 2)", "UPDATE parent SET doc = JSON_SET(doc, '$.n', 3), id = 7 WHERE id = 2",
		"SET binlog_row_image = DEFAULT /*!80003 , binlog_row_value_options = DEFAULT */")
	r.want(`cascade-update child {"p":7} was {"p":2}`)
}

// chainInABacklog has a cascade through a middle table while the tailer is down. Nothing tells which of that table's rows it reached.
func chainInABacklog(r *rig) {
	r.exec(parentTable, childTable("middle", cascadeBoth),
		"CREATE TABLE leaf (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES middle (id) ON DELETE CASCADE); INSERT INTO leaf SELECT id FROM middle")
	r.filter("exclude: DB.parent, exclude: DB.middle")
	r.snapshotOf("leaf")
	r.start()
	r.snapshot()
	r.must(r.stop())
	r.exec("BEGIN; INSERT INTO middle VALUES (11, 1); INSERT INTO leaf VALUES (11); DELETE FROM parent WHERE id = 1; COMMIT")
	r.start()
	r.same(r.snapshot(), "bootstrap-start leaf {}", `insert leaf {"id":11} commit`, "bootstrap-start leaf {}",
		`bootstrap-insert leaf {"id":20}`, `bootstrap-insert leaf {"id":30}`, "bootstrap-complete leaf {}")
	r.exec("DELETE FROM parent WHERE id = 2")
	r.want(`cascade-delete leaf {"id":20}`)
}
