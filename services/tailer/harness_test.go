package tailer_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/kafka"
	"heaviside/services/tailer"
	"heaviside/test/testenv"
)

// rig is a tailer in this process, which follows one fresh database.
type rig struct {
	t    *testing.T
	db   *testenv.Server
	conn *sql.Conn
	name string
	cfg  tailer.Config

	service  *tailer.Service
	cancel   context.CancelFunc
	done     chan error
	warnings atomic.Int32

	mu        sync.Mutex
	stdout    bytes.Buffer
	taken     int
	sentinels int
}

func newRig(t *testing.T, db *testenv.Server) *rig {
	t.Helper()
	r := &rig{t: t, db: db, name: strings.ReplaceAll(testenv.Name("db"), "-", "_"), cfg: tailer.DefaultConfig()}
	db.Exec(t, "CREATE DATABASE "+r.name+" CHARACTER SET utf8mb4")
	r.conn = r.session()
	r.exec("CREATE TABLE fence (n INT PRIMARY KEY)")
	r.cfg.Source = binlog.Source{Addrs: []string{db.Addr()}, User: db.User, Password: db.Password, ReplicaID: uint32(testenv.FreePort(t))}
	r.cfg.ClientID, r.cfg.SchemaDatabase = r.name, r.name+"_state"
	r.cfg.Stdout, r.cfg.PositionFile = r, filepath.Join(t.TempDir(), "position")
	r.cfg.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.LevelKey && a.Value.Any() == slog.LevelWarn {
			r.warnings.Add(1)
		}
		return a
	}}))
	r.filter("")
	t.Cleanup(func() { _ = r.stop() })
	return r
}

// session returns a connection of its own, so that its settings affect no other.
func (r *rig) session() *sql.Conn {
	r.t.Helper()
	pool, err := sql.Open("mysql", r.db.DSN(r.name)+"?multiStatements=true")
	r.must(err)
	conn, err := pool.Conn(r.t.Context())
	r.must(err)
	r.t.Cleanup(func() { _, _ = conn.Close(), pool.Close() })
	return conn
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) exec(statements ...string) {
	r.t.Helper()
	for _, statement := range statements {
		if _, err := r.conn.ExecContext(r.t.Context(), statement); err != nil {
			r.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// filter limits the tailer to the rig's database, and adds rules in which DB stands for it.
func (r *rig) filter(rules string) {
	var err error
	r.cfg.Filter, err = filter.Parse(strings.ReplaceAll("exclude: *.*, include: DB.*, "+rules, "DB", r.name))
	r.must(err)
}

func (r *rig) table(name string) binlog.TableName {
	return binlog.TableName{Database: r.name, Table: name}
}

func (r *rig) useKafka() *rig {
	r.cfg.Producer, r.cfg.Kafka.Brokers = tailer.ProducerKafka, testenv.Kafka(r.t)
	r.cfg.Output.Topic, r.cfg.PositionTopic = testenv.Name("maxwell"), testenv.Name("positions")
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stdout.Write(p)
}

// launch runs the tailer and does not wait for it.
func (r *rig) launch() {
	r.t.Helper()
	service, err := tailer.New(r.cfg)
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	r.service, r.cancel, r.done = service, cancel, done
	go func() { done <- service.Run(ctx) }()
}

// start waits until the starting position is stored. Being ready is not enough:
// a lone tailer whose election is slow counts as a standby meanwhile.
func (r *rig) start() {
	r.t.Helper()
	r.launch()
	r.eventually(func() error {
		if r.service.Stats().Commits == 0 {
			return errors.Join(errors.New("the tailer has stored no position"), r.service.Ready())
		}
		return r.service.Ready()
	})
}

// eventually fails at once if the tailer stops.
func (r *rig) eventually(check func() error) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		select {
		case err := <-r.done:
			r.done = nil
			r.t.Fatalf("the tailer stopped: %v", err)
		default:
		}
		return check()
	})
}

func (r *rig) stop() error {
	if r.done == nil {
		return nil
	}
	r.cancel()
	err := <-r.done
	r.done = nil
	return err
}

// wantStop waits for the tailer to stop with an error that holds each of the texts, and returns it.
func (r *rig) wantStop(texts ...string) string {
	r.t.Helper()
	var err error
	select {
	case err = <-r.done:
		r.done = nil
		for _, text := range texts {
			if err == nil || !strings.Contains(err.Error(), text) {
				r.t.Fatalf("the tailer stopped with %v; want %q in it", err, text)
			}
		}
	case <-time.After(time.Minute):
		r.t.Fatalf("the tailer did not stop; want %q", texts)
	}
	return err.Error()
}

// message is one of the tailer's messages.
type message struct {
	Database, Table, Type, Comment, Position string
	XID, XOffset                             *uint64
	Commit                                   bool
	Data, Old                                json.RawMessage
	record                                   kafka.Record
}

// String is the short form that tests compare.
func (m message) String() string {
	text := fmt.Sprintf("%s %s %s", m.Type, m.Table, m.Data)
	if m.Old != nil {
		text += " was " + string(m.Old)
	}
	if m.Commit {
		text += " commit"
	}
	return text
}

func (r *rig) records(topic string) (records []kafka.Record) {
	r.t.Helper()
	if r.cfg.Producer == tailer.ProducerKafka {
		return testenv.ReadTopic(r.t, r.cfg.Kafka.Brokers, topic)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range bytes.Lines(r.stdout.Bytes()) {
		records = append(records, kafka.Record{Value: bytes.Clone(bytes.TrimSuffix(line, []byte("\n")))})
	}
	return records
}

// until returns the messages that have come since the last call, up to the first that last accepts.
func (r *rig) until(last func(message) bool) (messages []message) {
	r.t.Helper()
	r.eventually(func() error {
		for _, record := range r.records(r.cfg.Output.Topic)[r.taken:] {
			m := message{record: record}
			if err := json.Unmarshal(record.Value, &m); err != nil {
				r.t.Fatalf("%v in %s", err, record.Value)
			}
			r.taken++
			messages = append(messages, m)
			if last(m) {
				return nil
			}
		}
		return fmt.Errorf("the awaited message is not among the %d that came", len(messages))
	})
	return messages
}

// messages returns all that has been sent since the last call, by writing a row and waiting for it.
func (r *rig) messages() []message {
	r.t.Helper()
	r.sentinels++
	r.db.Exec(r.t, fmt.Sprintf("INSERT INTO %s.fence VALUES (%d)", r.name, r.sentinels))
	all := r.until(func(m message) bool {
		return m.Table == "fence" && string(m.Data) == fmt.Sprintf(`{"n":%d}`, r.sentinels)
	})
	return all[:len(all)-1]
}

func (r *rig) snapshot() []message {
	r.t.Helper()
	return r.until(func(m message) bool { return m.Type == "bootstrap-complete" })
}

func (r *rig) want(lines ...string) {
	r.t.Helper()
	r.same(r.messages(), lines...)
}

func (r *rig) same(messages []message, want ...string) {
	r.t.Helper()
	var got []string
	for _, m := range messages {
		got = append(got, m.String())
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("got:\n  %.3000s\nwant:\n  %.3000s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// onEachServer runs the cases in turn on one server of each flavour.
func onEachServer(t *testing.T, cases map[string]func(*rig), flags ...string) {
	onEachServerWith(t, func(testenv.Flavor) map[string]func(*rig) { return cases }, flags...)
}

// onEachServerWith is onEachServer for cases that depend on the flavour.
func onEachServerWith(t *testing.T, cases func(testenv.Flavor) map[string]func(*rig), flags ...string) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := startServer(t, flavor, flags...)
			for name, run := range cases(flavor) {
				t.Run(name, func(t *testing.T) { run(newRig(t, db)) })
			}
		})
	}
}

func (r *rig) mariadb() bool { return r.db.Flavor == testenv.MariaDB }

// GTIDs are off by default up to MySQL 8.4, and on in the latest 9.x.
var (
	withGTIDs    = []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}
	withoutGTIDs = []string{"--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"}
)

const fullMetadata = "--binlog-row-metadata=FULL"

// startServer leaves out the flags for GTIDs on MariaDB, which always has them.
func startServer(t *testing.T, flavor testenv.Flavor, flags ...string) *testenv.Server {
	if flavor == testenv.MariaDB {
		flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.Contains(flag, "gtid") })
	}
	return testenv.StartMySQL(t, flavor, flags...)
}
