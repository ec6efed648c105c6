package tailer_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heaviside/internal/sqlrows"
	"heaviside/services/tailer"
	"heaviside/services/tailer/internal/takeover"
)

// The counts of events in these tests are those in the offsets of Debezium 3.7.1, for the same kinds of transaction.
func TestTakeOverFromConnector(t *testing.T) {
	t.Parallel()
	onEachServer(t, map[string]func(*rig){
		"inside a transaction":        takesOverInsideTransaction,
		"after DDL":                   takesOverAfterDDL,
		"inside CREATE TABLE SELECT":  takesOverInsideCreateSelect,
		"XA":                          takesOverXA,
		"from another server":         takesOverFromAnotherServer,
		"with a schema history":       takesOverWithHistory,
		"at a place that is not here": refusesForeignOffsets,
		"in the initial snapshot":     takesOverInInitialSnapshot,
		"and goes back":               takesOverOnceAndGoesBack,
	}, slices.Concat(withGTIDs, []string{"--binlog-row-event-max-size=8192"})...)
}

// offsetAtEnd returns the offset that a connector has when it has read all of the binlog.
func (r *rig) offsetAtEnd() takeover.Offset {
	end := r.end()
	offset := takeover.Offset{File: end.File, Pos: end.Offset, GTIDs: end.GTIDs}
	r.must(r.db.DB.QueryRow("SELECT @@server_id").Scan(&offset.ServerID))
	return offset
}

// begin runs SQL, and returns the offset at the event that begins its first transaction.
func (r *rig) begin(sql string) takeover.Offset {
	offset := r.offsetAtEnd()
	r.exec(sql)
	if !r.mariadb() {
		events, err := sqlrows.AllText(r.t.Context(), r.db.DB, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 1, 1", offset.File, offset.Pos))
		r.must(err)
		offset.Pos, err = strconv.ParseUint(events[0][1], 10, 64)
		r.must(err)
	}
	return offset
}

func at(offset takeover.Offset, event, row uint32) takeover.Offset {
	offset.Event, offset.Row = event, row
	return offset
}

func byFile(offset takeover.Offset) takeover.Offset {
	offset.GTIDs = ""
	return offset
}

// giveOffset makes the tailer the successor of a connector with this offset.
func (r *rig) giveOffset(offset takeover.Offset) {
	body, err := offset.RESTBody(r.name)
	r.must(err)
	if r.cfg.Connector == nil {
		r.cfg.Connector, r.cfg.Bootstrapper = new(tailer.Connector), tailer.BootstrapNone
	}
	r.cfg.Connector.Predecessor.TopicPrefix, r.cfg.Connector.Predecessor.GivenOffsets = r.name, body
	r.cfg.PositionFile = filepath.Join(r.t.TempDir(), "position")
}

// wantFrom requires a new tailer to send the rows with these ids, and no other, from an offset.
func (r *rig) wantFrom(offset takeover.Offset, ids string) {
	r.t.Helper()
	r.giveOffset(offset)
	r.start()
	var got []string
	for _, m := range r.messages() {
		var data struct{ ID json.Number }
		r.must(json.Unmarshal(m.Data, &data))
		if m.Table != "fence" {
			got = append(got, data.ID.String())
		}
	}
	r.must(r.stop())
	if strings.Join(got, " ") != ids {
		r.t.Errorf("from %s came %v; want %s", &offset, got, ids)
	}
}

func takesOverInsideTransaction(r *rig) {
	r.filter("exclude: DB.other")
	r.exec("CREATE TABLE a (id INT PRIMARY KEY, v TEXT); CREATE TABLE b (id INT PRIMARY KEY); CREATE TABLE other (id INT)")
	// Events: 0 BEGIN, 1 map, 2 and 3 two rows each, 4 and 5 the other table, 6 SAVEPOINT, 7 map, 8 rows, 9 map, 10 rows, 11 XID.
	const sql = `BEGIN; INSERT INTO a VALUES (1,REPEAT('x',3000)), (2,REPEAT('x',3000)), (3,REPEAT('x',3000)), (4,REPEAT('x',3000));
		INSERT INTO other VALUES (0); SAVEPOINT s; INSERT INTO b VALUES (5), (6); UPDATE b SET id = id + 2; COMMIT; INSERT INTO b VALUES (9)`
	begin := r.begin(sql)
	r.wantFrom(at(begin, 0, 0), "1 2 3 4 5 6 7 8 9")
	r.wantFrom(at(begin, 3, 1), "4 5 6 7 8 9")
	r.wantFrom(byFile(at(begin, 8, 1)), "6 7 8 9")
	r.wantFrom(at(begin, 10, 2), "9")
	r.wantFrom(byFile(at(begin, 11, 0)), "9")
	heartbeat := begin
	heartbeat.Pos = 4 // a connector has this for a moment after it has connected by GTID
	r.wantFrom(heartbeat, "1 2 3 4 5 6 7 8 9")

	r.exec("TRUNCATE a; TRUNCATE b")
	if r.mariadb() {
		r.cfg.Output.OutputRowQuery = true // each statement's ANNOTATE_ROWS event now counts
		r.wantFrom(at(r.begin(sql), 11, 1), "6 7 8 9")
		return
	}
	r.exec("SET binlog_rows_query_log_events = ON, binlog_transaction_compression = ON")
	begin = r.begin(sql)
	r.wantFrom(at(begin, 4, 1), "4 5 6 7 8 9")
	r.wantFrom(byFile(at(begin, 11, 1)), "6 7 8 9")
}

func takesOverAfterDDL(r *rig) {
	r.cfg.Output.OutputDDL = true
	before := r.offsetAtEnd()
	r.exec("CREATE TABLE a (id INT PRIMARY KEY)")
	offset := r.offsetAtEnd()
	offset.GTIDs = before.GTIDs // a connector adds the statement's GTID only when the next transaction begins
	r.exec("FLUSH BINARY LOGS")
	rotated := r.offsetAtEnd()
	rotated.GTIDs = before.GTIDs
	r.exec("INSERT INTO a VALUES (1)")
	for _, offset := range []takeover.Offset{offset, rotated} {
		r.giveOffset(offset)
		r.start()
		if messages := r.messages(); messages[0].String() != `insert a {"id":1} commit` {
			r.t.Errorf("from %s came %v", &offset, messages)
		}
		r.must(r.stop())
	}
}

func takesOverInsideCreateSelect(r *rig) {
	r.wantFrom(at(r.begin("CREATE TABLE a SELECT 1 id UNION SELECT 2"), 3, 1), "2")
}

func takesOverXA(r *rig) {
	r.exec("CREATE TABLE a (id INT PRIMARY KEY)")
	other := r.session()
	begin := r.begin("XA START 'x'; INSERT INTO a VALUES (1), (2); XA END 'x'; XA PREPARE 'x'")
	_, err := other.ExecContext(r.t.Context(), "INSERT INTO a VALUES (3); FLUSH BINARY LOGS")
	r.must(err)
	prepared := r.offsetAtEnd()
	r.exec("XA COMMIT 'x'", "XA START 'x'; INSERT INTO a VALUES (4); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'")
	r.wantFrom(at(begin, 2, 1), "3 2 4")
	r.wantFrom(at(begin, 4, 0), "3 4")
	r.wantFrom(prepared, "4")
	r.wantFrom(byFile(prepared), "4")
}

func takesOverFromAnotherServer(r *rig) {
	r.exec("CREATE TABLE a (id INT PRIMARY KEY)")
	offset := r.begin("BEGIN; INSERT INTO a VALUES (1), (2); INSERT INTO a VALUES (3), (4); COMMIT; INSERT INTO a VALUES (5)")
	offset.File = "elsewhere.000007"
	warningsFrom := func(offset takeover.Offset, ids string) int32 {
		r.t.Helper()
		before := r.warnings.Load()
		r.wantFrom(offset, ids)
		return r.warnings.Load() - before
	}
	usual := warningsFrom(offset, "1 2 3 4 5")
	if warningsFrom(at(offset, 4, 1), "2 3 4 5") != usual+1 {
		r.t.Error("there is no warning that rows may be sent again")
	}
	offset.ServerID++ // the connector's last transaction has never reached this server
	r.wantFrom(at(offset, 2, 2), "1 2 3 4 5")
}

func takesOverWithHistory(r *rig) {
	var history strings.Builder
	record := func(ddl string) {
		position := r.offsetAtEnd()
		r.exec(ddl)
		position.Pos = r.offsetAtEnd().Pos
		line := fmt.Sprintf(`{"source":{"server":%q},"position":%s,"databaseName":%[1]q,"ddl":%[3]q}`+"\n", r.name, &position, ddl)
		history.WriteString(line + line) // the connector has restarted
	}
	record("CREATE TABLE a (id INT PRIMARY KEY, old INT)")
	record("ALTER TABLE a ADD older INT")
	offset := r.begin("INSERT INTO a VALUES (1, 2, 3)")
	record("ALTER TABLE a DROP old, DROP older")
	path := filepath.Join(r.t.TempDir(), "history")
	r.must(os.WriteFile(path, []byte(history.String()), 0o600))
	r.giveOffset(offset)
	r.cfg.Connector.Predecessor.History.File = path
	r.start()
	r.want(`insert a {"id":1,"old":2,"older":3} commit`)
}

func takesOverInInitialSnapshot(r *rig) {
	r.exec("CREATE TABLE a (id INT PRIMARY KEY)")
	offset := r.offsetAtEnd()
	offset.Snapshot = "INITIAL"
	r.exec("INSERT INTO a VALUES (1)")
	r.wantFrom(offset, "")
	r.cfg.Connector.Snapshots.NoData = true // no snapshot would make up for the changes since the offset
	r.wantFrom(offset, "1")
}

func refusesForeignOffsets(r *rig) {
	r.exec("CREATE TABLE a (id INT PRIMARY KEY)")
	begin := r.begin("INSERT INTO a VALUES (1)")
	foreignGTIDs := "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5"
	if r.mariadb() {
		foreignGTIDs = "0-77-99999"
	}
	for cause, offset := range map[string]takeover.Offset{
		"no event starts at":       {File: begin.File, Pos: begin.Pos + 1},
		"is no place in this":      {File: begin.File, Pos: 1 << 30},
		"has no binlog file other": {File: "other.000001", Pos: 4},
		"lacks transactions":       {File: begin.File, Pos: begin.Pos, GTIDs: foreignGTIDs},
	} {
		r.giveOffset(offset)
		r.launch()
		r.wantStop("the connector's offset", cause)
	}
}

func takesOverOnceAndGoesBack(r *rig) {
	r.useKafka()
	r.exec("CREATE TABLE a (id INT PRIMARY KEY)")
	r.giveOffset(at(r.begin("INSERT INTO a VALUES (1), (2)"), 2, 1))
	r.start()
	r.want(`insert a {"id":2} commit`)
	r.must(r.stop())
	r.start() // the stored position wins
	r.want()
	r.eventually(func() error {
		if _, err := tailer.ConnectorOffsets(r.t.Context(), r.cfg); err == nil || !strings.Contains(err.Error(), "is running") {
			return fmt.Errorf("beside a running tailer, the offsets gave the error %w", err)
		}
		return nil
	})
	r.must(r.stop())

	got, err := tailer.ConnectorOffsets(r.t.Context(), r.cfg)
	r.must(err)
	end := r.offsetAtEnd()
	want := fmt.Sprintf(`{"offsets":[{"partition":{"server":%q},"offset":{"file":%q,"pos":%d,"gtids":%q}}]}`, r.name, end.File, end.Pos, end.GTIDs)
	if string(got) != want {
		r.t.Errorf("the offsets are %s; want %s", got, want)
	}

	r.cfg.PositionTopic += "-lost"
	r.launch()
	r.wantStop("has already taken over", "--debezium_offset none")
}
