package snapshots

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
	"heaviside/services/tailer/requests"
	"heaviside/services/tailer/sink"
	"heaviside/test/rowtest"
)

// rowsPerTable is the size of a fake table, unless a test sets another. Each chunk has one row.
const rowsPerTable = 3

// fixture stands in for everything around a scheduler: the server, the stream, the rules, the output and the bootstrap table.
// It must be used on a fake clock.
type fixture struct {
	t         *testing.T
	state     *State
	stored    map[string][]byte
	scheduler *Scheduler
	poller    *RequestPoller

	// once is --snapshot_once, and readers and rate are the other options.
	once          string
	readers, rate int
	// onServer lists the tables that exist. Each has rows rows.
	onServer []string
	rows     int
	// fingerprint is every table's. forbidden, view, unsafeKey and protected each name one table.
	fingerprint, forbidden, view, unsafeKey, protected string
	// cascading names a table that has a cascading key. Its cascades cannot be followed yet while keysAreLoading is set.
	cascading      string
	keysAreLoading bool
	unfollowed     map[binlog.TableName]string
	// keyIsLost keeps what was sealed from being opened.
	keyIsLost bool
	// streamIsBehind keeps the stream from reaching any point.
	streamIsBehind bool

	pending      []requests.Request
	tableIsStuck bool // every write to the bootstrap table fails
	tableIsSlow  bool // no read of it returns
	// wheres has the condition of each reader that was made.
	wheres []string

	// events lists the messages and finished requests since the last call of want.
	events    []string
	openSteps int
	log       strings.Builder

	// mu guards what the readers' goroutines use.
	mu sync.Mutex
	// readErrors are returned by the next reads, one each.
	readErrors []error
	// reading counts the reads under way, and mostReading is its peak.
	reading, mostReading, reads int
}

// readTakes is how long the fake server needs for a chunk.
const readTakes = 10 * time.Millisecond

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, state: new(State), stored: map[string][]byte{}, readers: 1, onServer: []string{"a", "b"}, rows: rowsPerTable}
	t.Cleanup(func() { f.scheduler.Close() })
	return f
}

func shop(table string) binlog.TableName { return binlog.TableName{Database: "shop", Table: table} }

// commit stores the scheduler's changes, and returns them.
func (f *fixture) commit() sink.State {
	changes := sink.State{}
	f.must(f.scheduler.SaveTo(changes))
	sink.State(f.stored).Apply(changes)
	return changes
}

// restart starts a new session with the given --snapshot entries. The state passes through JSON, as it does in a checkpoint.
func (f *fixture) restart(opts ResumeOptions, entries ...string) error {
	if f.scheduler != nil {
		f.commit()
		f.scheduler.Close()
	}
	checkpoint, err := json.Marshal(f.state)
	f.must(err)
	f.state = new(State)
	f.must(json.Unmarshal(checkpoint, f.state))

	cfg := Config{
		TakesRequests: true, Readers: f.readers, RowsPerSecond: f.rate,
		Server: f, Stream: f, Catalog: f, Rules: f, Cascades: f, Output: f, Batch: f, Log: slog.New(slog.NewTextHandler(&f.log, nil)),
	}
	cfg.WithAdvice = func(err error) error { return fmt.Errorf("%w; some advice", err) }
	cfg.Selection = NewSelection(f.tables(entries...), f.tables(strings.Fields(f.once)...), func(_, table string) bool { return table != "excluded" })
	f.scheduler, err = New(f.t.Context(), cfg, f.state, f.stored)
	f.must(err)
	f.poller = &RequestPoller{Scheduler: f.scheduler, Table: f}
	if err := f.scheduler.Resume(f.t.Context(), opts); err != nil {
		return err
	}
	f.scheduler.SetUnfollowed(f.unfollowed)
	return f.scheduler.Start(f.t.Context())
}

func (f *fixture) tables(entries ...string) filter.Tables {
	var text string
	for _, entry := range entries {
		text += "shop." + entry + ","
	}
	tables, err := filter.ParseTables(text)
	f.must(err)
	return tables
}

// runUntil is the tailer's loop. It ends when done is true, or after the given time.
func (f *fixture) runUntil(limit time.Duration, done func() bool) error {
	for end := time.Now().Add(limit); !done() && time.Now().Before(end); {
		synctest.Wait()
		if !f.scheduler.Poll() {
			time.Sleep(time.Millisecond)
			continue
		}
		if err := f.scheduler.Step(f.t.Context()); err != nil {
			return err
		}
	}
	return nil
}

// sendRow runs until one more row has been sent. The next one is then being read.
func (f *fixture) sendRow() {
	f.t.Helper()
	rows := func() int {
		return len(slices.DeleteFunc(slices.Clone(f.events), func(event string) bool { return strings.Contains(event, " ") }))
	}
	before := rows()
	f.must(f.runUntil(time.Second, func() bool { return rows() > before }))
}

// run runs until the jobs are done, or for less than retryPause.
func (f *fixture) run() error {
	return f.runUntil(retryPause/2, func() bool { return !f.scheduler.Active() })
}

func (f *fixture) runToEnd() {
	f.t.Helper()
	f.must(f.run())
}

// poll waits until a visit to the bootstrap table is due, makes it, and applies its outcome.
func (f *fixture) poll() {
	f.t.Helper()
	time.Sleep(pollEvery)
	f.must(f.poller.Poll(f.t.Context()))
	synctest.Wait()
	f.must(f.poller.Poll(f.t.Context()))
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) want(events string) {
	f.t.Helper()
	if got := strings.Join(f.events, ", "); got != events {
		f.t.Fatalf("\n got: %s\nwant: %s", got, events)
	}
	f.events = nil
}

func (f *fixture) Name(table binlog.TableName) binlog.TableName { return table }
func (f *fixture) Fingerprint(binlog.TableName) string          { return f.fingerprint }

func (f *fixture) NewReader(request snapshot.Request) Reader {
	f.wheres = append(f.wheres, request.Where)
	return &fakeReader{f, request.Table}
}

func (f *fixture) Tables(context.Context) (tables []binlog.TableName, _ error) {
	for _, name := range f.onServer {
		tables = append(tables, shop(name))
	}
	return tables, nil
}

func (f *fixture) Reached(binlog.Point) bool { return !f.streamIsBehind }
func (f *fixture) Coordinates() binlog.Point { return binlog.Point{} }
func (f *fixture) Wake()                     {}

func (f *fixture) Definition(binlog.TableName) *schema.Table       { return nil }
func (f *fixture) PrimaryKey(binlog.TableName) ([]string, bool)    { return []string{"id"}, true }
func (f *fixture) PrepareAll(context.Context, []binlog.TableName)  {}
func (f *fixture) Prepare(context.Context, binlog.TableName) error { return nil }

func (f *fixture) ProtectsKey(table binlog.TableName, _ []string) bool {
	return table.Table == f.protected
}
func (f *fixture) ProtectsValues() bool     { return f.protected != "" }
func (f *fixture) Seal(plain []byte) []byte { return plain } // JSON has it as base64

func (f *fixture) Unseal(sealed []byte) ([]byte, error) {
	if f.keyIsLost {
		return nil, errors.New("another key")
	}
	return sealed, nil
}

func (f *fixture) Vet(context.Context, binlog.TableName) (func() string, error) {
	return func() string { return "" }, nil
}

func (f *fixture) WithoutValues(err error) error {
	if f.protected == "" {
		return err
	}
	return errors.New("an error with no values")
}

func (f *fixture) RefuseView(_ context.Context, table binlog.TableName) error {
	if table.Table == f.view {
		return snapshot.ErrView
	}
	return nil
}

func (f *fixture) WhyForbidden(table binlog.TableName) string {
	if table.Table == f.forbidden {
		return "it is secret"
	}
	return ""
}

func (f *fixture) SendMarker(_ context.Context, job *Job, _ *row.Table, marker Marker) error {
	name := map[Marker]string{Start: "start", EndOfWholeTable: "whole", EndOfPart: "part"}[marker]
	f.send(fmt.Sprintf("%s %s#%d", name, job.Table, job.ID))
	return nil
}

func (f *fixture) PrepareRows(context.Context, *Job, *row.Table) (RowTest, error) {
	if f.openSteps > 0 {
		f.t.Error("rows were prepared inside an atomic step")
	}
	return func(*row.Image) (bool, error) { return true, nil }, nil
}

// SendRows learns the row's id from the name that the fake reader has given the chunk's column.
func (f *fixture) SendRows(_ context.Context, job *Job, table *row.Table, _ merge.Rows, _ func() format.Place) (int64, error) {
	f.send(job.Table + table.Columns[0].Name)
	return 1, nil
}

func (f *fixture) send(message string) {
	if f.openSteps == 0 {
		f.t.Errorf("%q was sent outside an atomic step", message)
	}
	f.events = append(f.events, message)
}

func (f *fixture) Affects(table binlog.TableName) bool { return table.Table == f.cascading }
func (f *fixture) Ready(table binlog.TableName) bool   { return !f.Affects(table) || !f.keysAreLoading }

func (f *fixture) CommitBeforeWait(context.Context) error { return nil }

func (f *fixture) Atomically(step func() error) error {
	f.openSteps++
	defer func() { f.openSteps-- }()
	return step()
}

func (f *fixture) Due(ctx context.Context) ([]requests.Request, error) {
	if f.tableIsSlow {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return slices.Clone(f.pending), nil
}
func (f *fixture) Started(context.Context, int64) error         { return nil }
func (f *fixture) Progress(context.Context, int64, int64) error { return nil }

func (f *fixture) Complete(_ context.Context, id, rows int64) error {
	return f.endRequest(id, fmt.Sprintf("request %d had %d rows", id, rows))
}

func (f *fixture) Refuse(_ context.Context, id int64) error {
	return f.endRequest(id, fmt.Sprintf("request %d failed", id))
}

func (f *fixture) endRequest(id int64, event string) error {
	if f.tableIsStuck {
		return errAccessDenied
	}
	f.pending = slices.DeleteFunc(f.pending, func(request requests.Request) bool { return request.ID == id })
	f.events = append(f.events, event)
	return nil
}

type fakeReader struct {
	*fixture
	table string
}

func (r *fakeReader) Inspect(context.Context) (snapshot.Info, error) {
	if r.table == r.view {
		return snapshot.Info{}, snapshot.ErrView
	}
	if !slices.Contains(r.onServer, r.table) {
		return snapshot.Info{Table: rowtest.ShopTable(r.table, nil)}, nil
	}
	table := rowtest.ShopTable(r.table, []int{0}, rowtest.IntColumn("id"))
	return snapshot.Info{Table: table, Walkable: true, Identity: []string{"id"}, Rows: int64(r.rows)}, nil
}

func (r *fakeReader) SortsLikeItsIndex(context.Context) (bool, error) {
	return r.table != r.unsafeKey, nil
}

// Scan never opens.
func (r *fakeReader) Scan(ctx context.Context) (*snapshot.Scan, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (r *fakeReader) ScanAtRest(ctx context.Context) (*snapshot.Scan, error) { return r.Scan(ctx) }

// bounds returns the ids that a cursor's range comes after and ends with.
func (r *fakeReader) bounds(from snapshot.Cursor) (after, until int) {
	until = r.rows
	if from.After != nil {
		after, _ = strconv.Atoi(from.After[0])
	}
	if from.Until != nil {
		until, _ = strconv.Atoi(from.Until[0])
	}
	return after, until
}

func cursor(after, until int) snapshot.Cursor {
	return snapshot.Cursor{Key: []string{"id"}, After: []string{strconv.Itoa(after)}, Until: []string{strconv.Itoa(until)}}
}

func (r *fakeReader) Split(_ context.Context, from snapshot.Cursor, parts int) (cursors []snapshot.Cursor, _ error) {
	after, until := r.bounds(from)
	if until-after < 2*parts {
		return []snapshot.Cursor{from}, nil
	}
	for i := range parts {
		cursors = append(cursors, cursor(after+(until-after)*i/parts, after+(until-after)*(i+1)/parts))
	}
	return cursors, nil
}

func (r *fakeReader) Walk(_ context.Context, from snapshot.Cursor, _ binlog.Point, _ int) (*snapshot.Chunk, error) {
	r.mu.Lock()
	r.reads++
	r.reading++
	r.mostReading = max(r.mostReading, r.reading)
	r.mu.Unlock()
	time.Sleep(readTakes)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.reading--
	if len(r.readErrors) > 0 {
		err := r.readErrors[0]
		r.readErrors = r.readErrors[1:]
		return nil, err
	}
	after, until := r.bounds(from)
	id := after + 1
	table := rowtest.ShopTable(r.table, []int{0}, rowtest.IntColumn(strconv.Itoa(id)))
	return &snapshot.Chunk{Table: table, Next: cursor(id, until), Last: id == until, Scanned: 1}, nil
}

// failReads makes the next reads that end fail.
func (f *fixture) failReads(faults ...error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readErrors = faults
}
