package live_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"heaviside/binlog/row"
	"heaviside/cache/internal/feed"
	"heaviside/cache/live"
	"heaviside/test/rowtest"
)

type item struct {
	ID   int64
	Name string
	Qty  int
}

var itemShape = rowtest.ShopTable("item", []int{0}, rowtest.IntColumn("id"), rowtest.TextColumn("name"), rowtest.IntColumn("qty"))

// script is a source whose tables the test writes to. Its Run calls load, and then waits for an error to return.
type script struct {
	feed.Sink
	load func(*script)
	fail chan error
}

func newScript(load func(*script)) *script { return &script{load: load, fail: make(chan error, 1)} }

func (s *script) Run(ctx context.Context, sink feed.Sink) error {
	s.Sink = sink
	s.load(s)
	select {
	case err := <-s.fail:
		return err
	case <-ctx.Done():
		return nil
	}
}

func (s *script) publishAll() { s.Publish(s.Tables()...) }

// put writes items to the first table.
func (s *script) put(items ...item) {
	for _, i := range items {
		must(s.Tables()[0].ApplyJSON(fmt.Append(nil, i.ID), fmt.Appendf(nil, `{"id":%d,"name":%q,"qty":%d}`, i.ID, i.Name, i.Qty)))
	}
}

func (s *script) remove(id int64) { must(s.Tables()[0].ApplyJSON(fmt.Append(nil, id), nil)) }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func start(tb testing.TB, db *live.DB) {
	tb.Helper()
	if err := db.Start(tb.Context()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(db.Close)
}

func image(tb testing.TB, cells ...any) *row.Image { return rowtest.Image(tb, itemShape, cells...) }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v; want one with %q", err, part)
		}
	}
}

// panicOf returns what f panics with, as an error.
func panicOf(f func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
	}()
	f()
	return nil
}
