package e2e

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/cache"
	"heaviside/cache/live"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
	"heaviside/test/testenv"
)

type shopItem struct {
	Shelf     sql.Null[string]
	InStock   bool
	CreatedAt time.Time
}

// itemProgram is a program that follows the mirror of shop.item.
type itemProgram struct {
	db              *live.DB
	items           *live.Map[int, shopItem]
	byStock         *live.Lookup[bool, int, shopItem]
	started, failed chan error
}

// startItemProgram does not wait for the load. The program fails the test if it sees some items in stock and others not.
func (s *stack) startItemProgram(ctx context.Context) *itemProgram {
	p := &itemProgram{db: live.New(cache.Mirrors{Brokers: s.brokers, Topic: s.currencyTopic})}
	p.started, p.failed = make(chan error, 1), make(chan error, 1)
	p.items = live.Table[int, shopItem](p.db, "shop.item")
	p.byStock = live.Index(p.items, func(i shopItem) bool { return i.InStock })
	p.items.OnChange(func([]live.Change[int, shopItem]) {
		if in, out := p.byStock.Count(true), p.byStock.Count(false); in > 0 && out > 0 {
			s.t.Errorf("a program sees half a transaction: %d items in stock, and %d not", in, out)
		}
	})
	p.db.OnFailure(func(err error) { p.failed <- err })
	go func() { p.started <- p.db.Start(ctx) }()
	s.t.Cleanup(p.db.Close)
	return p
}

func (p *itemProgram) awaitPart(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if status := p.items.Status(); !strings.Contains(status.Waiting, "only part") {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
}

// TestLiveMapFollowsMirror has one program that starts before its mirror, and one that
// starts while the mirror is down in the middle of a change that takes several Kafka transactions.
func TestLiveMapFollowsMirror(t *testing.T) {
	t.Parallel()
	const rows = 100
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, `CREATE DATABASE shop;
		CREATE TABLE shop.item (id INT PRIMARY KEY, shelf TEXT, in_stock BOOL, filler MEDIUMTEXT,
			created_at DATETIME NOT NULL DEFAULT '2024-03-09 08:05:00');
		INSERT INTO shop.item (id, in_stock) SELECT @id := @id + 1, TRUE FROM (SELECT @id := 0) z, information_schema.collations LIMIT 100`)
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()

	early := s.startItemProgram(ctx)
	s.configureMirror()
	usualArgs := s.args["mirror"]
	s.args["mirror"] = append(slices.Clone(usualArgs), "-X", "message.max.bytes=300000")
	s.start("tail", "mirror")
	must(t, <-early.started)
	want := shopItem{InStock: true, CreatedAt: time.Date(2024, 3, 9, 8, 5, 0, 0, time.UTC)}
	if got, _ := early.items.Get(7); got != want || early.items.Len() != rows || !early.items.Status().Complete {
		t.Fatalf("after the start, item 7 of %d is %v, with the status %+v", early.items.Len(), got, early.items.Status())
	}

	// The mirror commits the first 16 MiB, and then stops at the last row, which is over its limit.
	s.db.Exec(t, "UPDATE shop.item SET in_stock = FALSE, filler = REPEAT('x', IF(id = 100, 400000, 180000)) ORDER BY id")
	token, err := live.Token(ctx, s.db.DB)
	must(t, err)
	if mirror := s.processes["mirror"]; mirror.Wait() == nil || !strings.Contains(mirror.Stderr(), `key "100"`) {
		t.Fatalf("the mirror said %s", mirror.Stderr())
	}
	late := s.startItemProgram(ctx)
	early.awaitPart(t)
	late.awaitPart(t)
	if early.byStock.Count(true) != rows || late.items.Status().Loaded {
		t.Fatalf("midway, one program has %d items in stock, and the other the status %+v", early.byStock.Count(true), late.items.Status())
	}

	s.args["mirror"] = usualArgs
	s.start("mirror")
	must(t, <-late.started)
	for _, p := range []*itemProgram{early, late} {
		must(t, p.db.Wait(ctx, token))
		if got := p.byStock.Count(false); got != rows {
			t.Fatalf("after the wait, %d items are out of stock", got)
		}
	}

	s.db.Exec(t, "UPDATE shop.item SET in_stock = NULL WHERE id = 9")
	select {
	case err = <-early.failed:
	case <-ctx.Done():
	}
	if err == nil || !strings.Contains(err.Error(), `table shop.item, key 9: column "in_stock"`) {
		t.Fatalf("a NULL for a bool gives %v", err)
	}
}

// testCopyACLs plays a mirror whose packed copy differs from its topic, so as to tell which of the two a program has read.
func (s *securedServers) testCopyACLs(t *testing.T) {
	const output = "shop.item"
	reports, state := topics.ProgressOf(output), topics.StateOf(output)
	client := testenv.KafkaClient(t, s.kafka.Brokers)
	ids := map[string]string{}
	for _, name := range []string{output, reports, state} {
		info, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: name, Partitions: 1, Compacted: true})
		must(t, err)
		ids[name] = info.ID
	}
	announce := func(key string, value any) kafka.Record {
		text, err := json.Marshal(value)
		must(t, err)
		return kafka.Record{Topic: reports, Key: []byte(key), Value: text}
	}
	log := rowlog.Log{ID: 1, Blocks: 1}
	report := progress.MirrorReport{Report: progress.Report{Version: progress.Version}, Snapshot: progress.SnapshotComplete, TopicID: ids[output], Offset: 1}
	must(t, client.Send(t.Context(),
		kafka.Record{Topic: output, Key: []byte("7"), Value: []byte(`{"source":"topic"}`)},
		kafka.Record{Topic: state, Key: log.Key(0), Value: rowlog.Append(nil, rowlog.Row, []byte("7"), []byte(`{"source":"copy"}`))},
		announce(progress.ContentKey, report), announce(progress.MirrorKey, report),
		announce(rowlog.CopyKey, rowlog.Copy{TopicID: ids[output], Offset: 1, Time: time.Now().UnixMilli(), Log: log, End: 1})))

	program := s.accessAs("program", "PLAIN")
	s.kafka.Allow(t, "program", "topic "+output+" Read DescribeConfigs")
	for _, step := range []struct{ grant, want string }{
		{"topic " + reports + " Read DescribeConfigs", "topic"},
		{"topic " + state + " Describe", "topic"},
		{"topic " + state + " Read", "copy"},
	} {
		s.kafka.Allow(t, "program", step.grant)
		db := live.New(cache.Mirrors{Brokers: program.brokers, Settings: program.kafka})
		items := live.Table[int, struct{ Source string }](db, output)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := db.Start(ctx)
		cancel()
		must(t, err)
		db.Close()
		if got, _ := items.Get(7); got.Source != step.want {
			t.Errorf("after the grant %q, the row is from the %s", step.grant, got.Source)
		}
	}
}
