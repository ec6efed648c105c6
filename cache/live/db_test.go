package live_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/cache/internal/feed"
	"heaviside/cache/live"
	"heaviside/internal/writetoken"
)

func TestStartSaysWhatItWaitedFor(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	db := live.New(newScript(func(s *script) {
		s.Publish(s.Tables()[0])
		s.Tables()[1].Waiting("its mirror is not running")
		cancel()
	}))
	items := live.Table[int64, item](db, "shop.item")
	lines := live.Table[int64, item](db, "shop.line")
	err := db.Start(ctx)
	wantError(t, err, "shop.line: its mirror is not running")
	if !errors.Is(err, context.Canceled) || !items.Status().Loaded || lines.Status().Loaded || lines.Status().Complete {
		t.Errorf("got %v, with %+v and %+v", err, items.Status(), lines.Status())
	}
	<-db.Done()
	wantError(t, panicOf(func() { items.Get(1) }), "before Start had loaded it")
}

func TestFailure(t *testing.T) {
	failure := errors.New("the row does not fit")
	open := func(load func(*script)) (*script, *live.DB, *live.Map[int64, item]) {
		source := newScript(load)
		db := live.New(source)
		return source, db, live.Table[int64, item](db, "shop.item")
	}
	loadOne := func(s *script) {
		s.put(item{ID: 1})
		s.publishAll()
	}
	t.Run("during the load", func(t *testing.T) {
		_, db, _ := open(func(s *script) { s.fail <- failure })
		if err := db.Start(t.Context()); !errors.Is(err, failure) {
			t.Errorf("Start returns %v", err)
		}
	})
	t.Run("unhandled", func(t *testing.T) {
		source, db, items := open(loadOne)
		byName := live.Index(items, func(i item) string { return i.Name })
		start(t, db)
		source.fail <- failure
		<-db.Done()
		for _, read := range []func(){func() { items.Get(1) }, func() { items.View() }, func() { byName.Get("") }, func() { db.Snapshot() }} {
			wantError(t, panicOf(read), failure.Error(), "OnFailure")
		}
		for _, err := range []error{db.Err(), items.Status().Err, db.Wait(t.Context(), tokenAt(1))} {
			wantError(t, err, failure.Error())
		}
	})
	t.Run("handled", func(t *testing.T) {
		source, db, items := open(loadOne)
		handled := make(chan error)
		db.OnFailure(func(err error) {
			db.Close()
			handled <- err
		})
		start(t, db)
		source.fail <- failure
		wantError(t, <-handled, failure.Error())
		if _, ok := items.Get(1); !ok {
			t.Error("the last state is gone")
		}
	})
	t.Run("closed", func(t *testing.T) {
		_, db, items := open(loadOne)
		start(t, db)
		db.Close()
		if err := db.Wait(t.Context(), tokenAt(1)); !errors.Is(err, live.ErrClosed) || db.Err() != nil || items.Len() != 1 {
			t.Errorf("Wait returns %v and Err %v, with %d rows", err, db.Err(), items.Len())
		}
	})
}

func TestMisuse(t *testing.T) {
	for want, declare := range map[string]func(*live.DB){
		"no tables":      func(*live.DB) {},
		"database.table": func(db *live.DB) { live.Table[int64, item](db, "item") },
		"chan int":       func(db *live.DB) { live.Table[int64, struct{ C chan int }](db, "shop.item") },
		"is nil":         func(db *live.DB) { live.Index[int](live.Table[int64, item](db, "shop.item"), nil) },
		"by address": func(db *live.DB) {
			live.Index(live.Table[int64, item](db, "shop.item"), func(i item) struct{ Name *string } { return struct{ Name *string }{&i.Name} })
		},
	} {
		db := live.New(newScript((*script).publishAll))
		declare(db)
		wantError(t, db.Start(t.Context()), want)
		db.Close()
	}
	wantError(t, live.New(nil).Start(t.Context()), "needs a source")

	db := live.New(newScript((*script).publishAll))
	items := live.Table[int64, item](db, "shop.item")
	live.Index(items, func(item) sql.Null[time.Time] { return sql.Null[time.Time]{} })
	wantError(t, db.Wait(t.Context(), tokenAt(1)), "before Start")
	start(t, db)
	wantError(t, db.Start(t.Context()), "twice")
	wantError(t, panicOf(func() { live.Table[int64, item](db, "shop.line") }), "Table was called after Start")
	wantError(t, panicOf(func() { live.Index(items, func(i item) int { return i.Qty }) }), "Index was called after Start")
	wantError(t, panicOf(func() { items.OnChange(func([]live.Change[int64, item]) {}) }), "OnChange was called after Start")

	other := live.New(newScript((*script).publishAll))
	live.Table[int64, item](other, "shop.item")
	start(t, other)
	wantError(t, panicOf(func() { items.In(other.Snapshot()) }), "not from the DB")
}

func pointAt(offset uint64) binlog.Point {
	return binlog.Point{Server: "s", File: "binlog.000001", Offset: offset}
}
func tokenAt(offset uint64) string { return writetoken.Encode(pointAt(offset)) }

func TestWaitAndStatus(t *testing.T) {
	source := newScript((*script).publishAll)
	db := live.New(source)
	items := live.Table[int64, item](db, "shop.item")
	live.Table[int64, item](db, "shop.line")
	start(t, db)
	if status := items.Status(); status.Age != live.UnknownAge {
		t.Errorf("before any report the status is %+v", status)
	}
	source.Tables()[0].Report(feed.Progress{Point: pointAt(200), Time: time.Now().Add(-time.Hour), Incomplete: "a gap"})
	source.Tables()[1].Report(feed.Progress{Point: pointAt(100)})
	if status := items.Status(); status.Age < time.Hour || status.Age == live.UnknownAge || status.Complete || status.Incomplete != "a gap" {
		t.Errorf("the status is %+v", status)
	}

	must(db.Wait(t.Context(), tokenAt(100)))
	soon, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	wantError(t, db.Wait(soon, tokenAt(200)), "deadline", "shop.line", "binlog.000001:100")
	wantError(t, db.Wait(t.Context(), "junk"), "malformed")

	waited := make(chan error)
	go func() { waited <- db.Wait(t.Context(), tokenAt(200)) }()
	for offset := range uint64(201) {
		source.Tables()[1].Report(feed.Progress{Point: pointAt(offset)})
	}
	must(<-waited)
}
