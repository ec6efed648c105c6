package snapshots

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/services/tailer/requests"
	"heaviside/test/rowtest"
)

// chunksPerTable is the size of every fake table. Each chunk has one row.
const chunksPerTable = 3

// fixture stands in for everything around a scheduler: the server, the rules, the output, the batch and the bootstrap table.
type fixture struct {
	t         *testing.T
	state     *State
	scheduler *Scheduler
	poller    *RequestPoller

	// fingerprint is every table's. forbidden, view and unsafeKey each name one table.
	fingerprint, forbidden, view, unsafeKey string
	// readErrors are returned by the next reads, one each. readTakes is how long a read lasts.
	readErrors []error
	readTakes  time.Duration

	pending      []requests.Request
	tableIsStuck bool // every write to the bootstrap table fails

	// events lists the messages, commits and finished requests since the last call of want.
	events    []string
	openSteps int
	log       strings.Builder
}

func newFixture(t *testing.T) *fixture { return &fixture{t: t, state: new(State)} }

func shop(table string) binlog.TableName { return binlog.TableName{Database: "shop", Table: table} }

// restart starts a new session with the given --snapshot tables. The state passes through JSON, as it does in a checkpoint.
func (f *fixture) restart(opts ResumeOptions, tables ...string) error {
	stored, err := json.Marshal(f.state)
	f.must(err)
	f.state = new(State)
	f.must(json.Unmarshal(stored, f.state))

	cfg := Config{TakesRequests: true, Server: f, Rules: f, Output: f, Batch: f, Log: slog.New(slog.NewTextHandler(&f.log, nil))}
	cfg.WithAdvice = func(err error) error { return fmt.Errorf("%w; some advice", err) }
	for _, table := range tables {
		cfg.Tables = append(cfg.Tables, shop(table))
	}
	f.scheduler = New(cfg, f.state)
	f.poller = &RequestPoller{Scheduler: f.scheduler, Table: f}
	f.scheduler.Resume(opts)
	if err := f.scheduler.Validate(f.t.Context()); err != nil {
		return err
	}
	return f.scheduler.StartQueued(f.t.Context())
}

// step is one turn of the tailer's loop, with a stream that is always at the chunk's point.
func (f *fixture) step() error {
	if err := f.scheduler.ReadChunk(f.t.Context()); err != nil || f.scheduler.WaitingChunk() == nil {
		return err
	}
	return f.scheduler.SendChunk(f.t.Context())
}

func (f *fixture) runToEnd() {
	f.t.Helper()
	for range 100 {
		f.must(f.step())
	}
}

// poll waits until a poll of the bootstrap table is due, and makes it.
func (f *fixture) poll() {
	f.t.Helper()
	time.Sleep(pollEvery)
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

func (f *fixture) NewReader(request snapshot.Request) Reader { return &fakeReader{f, request.Table} }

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

func (f *fixture) SendRows(_ context.Context, job *Job, chunk *snapshot.Chunk) (int64, error) {
	f.send(job.Table + chunk.Next.After[0])
	return 1, nil
}

func (f *fixture) send(message string) {
	if f.openSteps == 0 {
		f.t.Errorf("%q was sent outside an atomic step", message)
	}
	f.events = append(f.events, message)
}

func (f *fixture) Atomically(step func() error) error {
	f.openSteps++
	defer func() { f.openSteps-- }()
	return step()
}

func (f *fixture) CommitBeforeWait(context.Context) error {
	if f.openSteps == 0 {
		f.events = append(f.events, "commit")
	}
	return nil
}

func (f *fixture) Due(context.Context) ([]requests.Request, error) {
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

func (r *fakeReader) Shape(context.Context) (*row.Table, error) {
	return rowtest.ShopTable(r.table, []int{0}, rowtest.IntColumn("id")), nil
}

func (r *fakeReader) SortsLikeItsIndex(context.Context) (bool, error) {
	return r.table != r.unsafeKey, nil
}
func (r *fakeReader) Close() {}

func (r *fakeReader) Read(_ context.Context, from snapshot.Cursor) (*snapshot.Chunk, error) {
	time.Sleep(r.readTakes)
	if len(r.readErrors) > 0 {
		err := r.readErrors[0]
		r.readErrors = r.readErrors[1:]
		return nil, err
	}
	id := 1
	if from.After != nil {
		previous, _ := strconv.Atoi(from.After[0])
		id = previous + 1
	}
	return &snapshot.Chunk{Next: snapshot.Cursor{After: []string{strconv.Itoa(id)}}, Last: id == chunksPerTable}, nil
}
