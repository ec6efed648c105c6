package listener

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/marks"

	"pgregory.net/rapid"

	"heaviside/binlog"
	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/loop"
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// bench runs the listener's functions with no broker.
type bench struct {
	t      fataler
	ledger *ledger
	key    string
}

func newBench(t fataler) *bench {
	b := &bench{t: t, ledger: &ledger{mapping: rateWrites, task: loop.NewTask[string](0)}}
	b.restart("topic-1")
	return b
}

// restart keeps only what a commit would have stored.
func (b *bench) restart(topicID string) {
	b.ledger.save()
	task := loop.NewTask[string](0)
	for key, value := range b.ledger.task.All() {
		task.Set(key, value)
	}
	var err error
	if b.ledger, err = openLedger(task, b.ledger.mapping, "currency", topicID); err != nil {
		b.t.Fatalf("%v", err)
	}
}

// take hands over a message, given as its type and the rest of its members. mark may be empty.
func (b *bench) take(mark, kind, members string) error {
	r := kafka.Record{Key: []byte(b.key), Value: fmt.Appendf(nil, `{"database":"cdc","table":"currency","type":%q,"ts":1,%s}`, kind, members)}
	if mark != "" {
		r.Headers = []kafka.Header{{Key: marks.Header, Value: []byte(mark)}}
	}
	m, err := decode(binlog.TableName{Database: "cdc", Table: Table}, r)
	if err != nil {
		return err
	}
	return b.ledger.handle(m)
}

// emitted gives "EUR=0.803", or "EUR" for a tombstone, with a full stop on the last of a change.
func (b *bench) emitted() (all []string) {
	for _, r := range b.ledger.task.Emitted() {
		if r.Topic != "currency" {
			continue
		}
		text := string(r.Key)
		if r.Value != nil {
			text += "=" + string(r.Value)
		}
		if string(r.Header(cache.GroupHeader)) == cache.Last {
			text += "."
		}
		all = append(all, text)
	}
	return all
}

func (b *bench) want(mark, kind, members string, want ...string) {
	b.t.Helper()
	if err := b.take(mark, kind, members); err != nil {
		b.t.Fatalf("%s: %v", members, err)
	}
	if got := b.emitted(); !slices.Equal(got, want) {
		b.t.Fatalf("%s %s gives %q; want %q", kind, members, got, want)
	}
}

func data(symbol string, rate any) string {
	return fmt.Sprintf(`"data":{"symbol":%q,"rate":%v}`, symbol, rate)
}

func TestRows(t *testing.T) {
	b := newBench(t)
	b.want("", "insert", data("EUR", 803), "EUR=0.803.")
	b.want("", "update", data("eur", "870.580000000")+`,"old":{"symbol":"EUR"}`, "EUR=0.87058.")
	b.want("", "insert", `"data":{"id":1,"Symbol":"XAU","RATE":1.000E-7}`, "XAU=0.0000000001.")
	b.want("", "update", data("GBP", 1000)+`,"old":{"symbol":"EUR"}`, "EUR", "GBP=1.")
	b.want("", "update", `"data":{"symbol":"USD"},"old":{"symbol":"GBP"}`, "GBP", "USD=1.") // a minimal row image
	b.want("", "delete", `"data":{"symbol":"USD"}`, "USD.")
	b.want("", "bootstrap-start", `"data":{}`)
	b.want("", "bootstrap-insert", data("CHF", 900), "CHF=0.9.")
	b.want("", "bootstrap-complete", `"data":{}`) // Maxwell's may have had a WHERE, so XAU stays
}

func TestRowsOfAnyTable(t *testing.T) {
	b := newBench(t)
	b.ledger.mapping, b.key = rowWrites, `{"database":"cdc","table":"currency","pk.id":0}`
	b.want("", "insert", `"data":{"ID":18446744073709551615,"n":1.50,"s":"a"}`, `18446744073709551615={"ID":18446744073709551615,"n":1.50,"s":"a"}.`)
	b.want("", "update", `"data":{"ID":"x"},"old":{"ID":18446744073709551615,"s":"a"}`, "18446744073709551615", `x={"ID":"x","n":1.50}.`)
	b.want("", "delete", `"data":{"ID":"x"}`, "x.")
	b.key = `{"database":"cdc","table":"currency","pk.z":0,"pk.a":0}`
	b.want("", "insert", `"data":{"a":1,"z":"eu"}`, `["eu",1]={"a":1,"z":"eu"}.`)
	for b.key = range map[string]bool{`{"_uuid":"x"}`: true, `["cdc","currency",[]]`: true, `{"pk.b":1}`: true, `{"pk.a"`: true} {
		if err := b.take("", "insert", `"data":{"a":1}`); err == nil {
			t.Errorf("the key %s is accepted", b.key)
		}
	}
}

func TestWhatIsNotOurs(t *testing.T) {
	for value, skipped := range map[string]bool{
		`{"database":"other","table":"currency","type":"insert","data":{}}`: true,
		`{"database":"cdc","table":"currency2","type":"insert","data":{}}`:  true,
		`{"type":"table-alter","database":"cdc","table":"currency"}`:        true,
		`{"type":"database-create","database":"cdc"}`:                       true,
		`{"encrypted":{}}`: false, `not json`: false, ``: false, `[1]`: false,
	} {
		_, err := decode(binlog.TableName{Database: "cdc", Table: Table}, kafka.Record{Value: []byte(value)})
		if err == nil || errors.Is(err, loop.ErrSkip) != skipped {
			t.Errorf("%s gives %v", value, err)
		}
	}
}

func TestUnreadableRowLeavesNoOldRateAndClosesItsTransaction(t *testing.T) {
	for members, cause := range map[string]string{
		data("EUR", "null"): "cannot be read", data("EUR", `"abc"`): "cannot be read", data("EUR", "1e999999"): "cannot be read",
		`"data":{"symbol":"EUR"},"old":{"rate":5}`: "no rate",
	} {
		b := newBench(t)
		b.want("c 1 1 1 end", "insert", data("EUR", 803), "EUR=0.803.")
		b.want("c 1 2 1", "insert", data("GBP", 782))
		err := b.take("c 1 2 2 end", "update", members)
		if got := b.emitted(); err == nil || !strings.Contains(err.Error(), cause) || !slices.Equal(got, []string{"GBP=0.782", "EUR."}) {
			t.Errorf("%s gives %q and %v", members, got, err)
		}
	}
}

func TestRepeatsAreDropped(t *testing.T) {
	b := newBench(t)
	b.want("c 1 5 1 end", "insert", data("EUR", 1000), "EUR=1.")
	b.want("c 1 6 1 end", "update", data("EUR", 2000), "EUR=2.")
	b.restart("topic-1")
	b.want("c 1 5 1 end", "insert", data("EUR", 1000))
	b.want("c 1 6 1 end", "update", data("EUR", 2000))
	b.want("c 2 1 1 end", "update", data("EUR", 3000), "EUR=3.")
}

func TestOnlyAWholeSnapshotSweeps(t *testing.T) {
	b := newBench(t)
	b.want("c 1 1 1", "insert", data("EUR", 1000))
	b.want("c 1 1 2 end", "insert", data("GBP", 1000), "EUR=1", "GBP=1.")
	b.want("s 1 1", "bootstrap-start", `"data":{}`)
	b.want("s 1 1", "bootstrap-insert", data("EUR", 1000))
	b.want("s 1 1", "bootstrap-complete", `"data":{}`, "EUR=1.")

	b.want("s 1 2 end", "bootstrap-complete", `"data":{}`) // its start was never seen

	b.want("s 1 3", "bootstrap-start", `"data":{}`)
	b.want("s 1 3", "bootstrap-insert", data("JPY", 1000))
	b.want("s 1 4", "bootstrap-start", `"data":{}`) // a TRUNCATE cut the last one short
	b.want("c 1 2 1 end", "insert", data("USD", 1000))
	b.restart("topic-1")
	b.want("s 1 4", "bootstrap-insert", data("EUR", 2000))
	b.want("s 1 4 end", "bootstrap-complete", `"data":{}`, "JPY", "USD=1", "EUR=2", "GBP.")

	b.restart("topic-2")
	if got := b.emitted(); !slices.Equal(got, []string{"EUR=2", "USD=1."}) {
		t.Fatalf("a new topic gets %q", got)
	}
}

// TestTopicMovesBetweenStatesOfTheTable runs transactions, snapshots, DDL and
// restarts at random. Whenever the listener emits, the topic must equal the table.
func TestTopicMovesBetweenStatesOfTheTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, table, topic := newBench(t), map[string]string{}, map[string]string{}
		symbols := []string{"AA", "BB", "CC", "DD"}
		var unread []string // what the running snapshot has yet to read
		tx, snapshot := 0, 0
		send := func(mark, kind, members string) {
			if err := b.take(mark, kind, members); err != nil {
				t.Fatalf("%v", err)
			}
			emitted := b.emitted()
			for _, text := range emitted {
				symbol, rate, set := strings.Cut(strings.TrimSuffix(text, "."), "=")
				if delete(topic, symbol); set {
					topic[symbol] = rate
				}
			}
			if settled := unread == nil && strings.HasSuffix(mark, "end"); settled && !maps.Equal(topic, table) || !settled && len(emitted) > 0 {
				t.Fatalf("after %s %s the topic has %v and the table %v", mark, kind, topic, table)
			}
			if rapid.IntRange(0, 3).Draw(t, "restart") == 0 {
				b.restart("topic-1")
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"transaction": func(t *rapid.T) {
				tx++
				for row, rows := 1, rapid.IntRange(1, 3).Draw(t, "rows"); row <= rows; row++ {
					symbol, kind, rate := rapid.SampledFrom(symbols).Draw(t, "symbol"), "insert", fmt.Sprint(10*tx+row)
					if table[symbol] = rate; rapid.Bool().Draw(t, "delete") {
						kind = "delete"
						delete(table, symbol)
					}
					mark := marks.Mark{Epoch: 1, Tx: uint64(tx), Row: uint64(row), End: row == rows}
					send(string(mark.Append(nil)), kind, data(symbol, rate+"000"))
				}
			},
			"ddl": func(t *rapid.T) {
				table = rapid.MapOf(rapid.SampledFrom(symbols), rapid.Just("7")).Draw(t, "table")
				snapshot, unread = snapshot+1, symbols
				send(fmt.Sprint("s 1 ", snapshot), "bootstrap-start", `"data":{}`)
			},
			"chunk": func(t *rapid.T) {
				switch {
				case unread == nil:
					t.Skip("no snapshot is running")
				case len(unread) == 0:
					unread = nil
					send(fmt.Sprint("s 1 ", snapshot, " end"), "bootstrap-complete", `"data":{}`)
				default:
					if rate, ok := table[unread[0]]; ok {
						send(fmt.Sprint("s 1 ", snapshot), "bootstrap-insert", data(unread[0], rate+"000"))
					}
					unread = unread[1:]
				}
			},
		})
	})
}
