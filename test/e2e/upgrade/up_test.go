package upgrade

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// installation is a data folder of `heaviside up`, and the addresses that `up` listens on.
type installation struct {
	t                  *testing.T
	dir, addr, brokers string
}

// TestDataFolderOfUp upgrades `heaviside up`, whose data folder holds MySQL's data, the embedded broker's topics and all state.
func TestDataFolderOfUp(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, release testenv.Release) bool {
		up := installation{t: t, dir: t.TempDir(), addr: testenv.FreeAddr(t), brokers: testenv.FreeAddr(t)}
		old := up.start(release.Command(t, up.args()...))
		w := newWorkload(t, up.openMySQL())
		w.insert("BEFORE")
		up.sendText("one two two")
		up.expectPipelines([]string{"ONE TWO TWO"}, `[{"word":"two","count":2},{"word":"one","count":1}]`)
		up.expectHistory("BEFORE", 3)

		// `up` sent its own snapshot, of an empty table, before a row could be locked. So request a second snapshot.
		_, first := up.offsets()
		w.lockRow()
		w.exec("INSERT INTO maxwell.bootstrap (database_name, table_name, client_id) VALUES ('cdc', 'currency', 'maxwell')")
		old.WaitLog(t, snapshotIsStuck)
		w.inserted = nil
		stable, caught := killInTransaction(w, old, up.offsets)
		if !caught {
			return false
		}

		up.start(testenv.Command(t, up.args()...))
		w.db = up.openMySQL()
		w.expectInterrupted(readTopic(t, up.brokers, "maxwell", first, stable))
		w.insert("AFTER")
		w.expectEachSentOnce(func() parsedMessages { return readTopic(t, up.brokers, "maxwell", first, math.MaxInt64) })
		if before := readTopic(t, up.brokers, "maxwell", 0, first); !slices.Equal(before.inserts, []string{"BEFORE"}) {
			t.Errorf("the topic begins with the inserts %v", before.inserts)
		}
		w.exec("UPDATE cdc.currency SET rate = 6000 WHERE symbol = 'BEFORE'")
		w.expectTable("the cache", up.rates)
		up.expectHistory("BEFORE", 3, 6)
		up.expectOneChangeEach(w.db)
		up.sendText("two three")
		up.expectPipelines([]string{"ONE TWO TWO", "TWO THREE"}, `[{"word":"two","count":3},{"word":"one","count":1},{"word":"three","count":1}]`)
		return true
	})
}

// laterRelease takes snapshots without locking rows, so [workload.lockRow] cannot stop it in the middle of one.
const laterRelease testenv.Release = "cc7ff77aaab5179c3c0a67477b06db4d03a255ef"

// TestFullSegmentsOfUp upgrades a data folder whose topics have many segments, which the first start moves to archives.
func TestFullSegmentsOfUp(t *testing.T) {
	t.Parallel()
	up := installation{t: t, dir: t.TempDir(), addr: testenv.FreeAddr(t), brokers: testenv.FreeAddr(t)}
	old := up.start(laterRelease.Command(t, up.args()...))
	_, err := up.call(http.MethodPost, "/update/EUR/803", "")
	must(t, err)
	up.sendText("one two two")
	up.expectPipelines([]string{"ONE TWO TWO"}, `[{"word":"two","count":2},{"word":"one","count":1}]`)
	want := up.fillSegments("small")
	old.Kill()

	up.start(testenv.Command(t, up.args()...))
	var got []string
	for _, record := range testenv.ReadTopic(t, up.brokers, "small") {
		got = append(got, string(record.Value))
	}
	archived, err := filepath.Glob(filepath.Join(up.dir, "kafka", "archives", "*", "*.log"))
	if !slices.Equal(got, want) || len(archived) == 0 {
		t.Errorf("the topic has %v, want %v; the archives have the files %v (%v)", got, want, archived, err)
	}
	_, err = up.call(http.MethodPost, "/update/EUR/900", "")
	must(t, err)
	up.expectHistory("EUR", 0.803, 0.9)
	w := &workload{t: t, db: up.openMySQL()}
	w.expectTable("the cache", up.rates)
	up.sendText("two three")
	up.expectPipelines([]string{"ONE TWO TWO", "TWO THREE"}, `[{"word":"two","count":3},{"word":"one","count":1},{"word":"three","count":1}]`)
}

// fillSegments creates a topic with tiny segments, and returns the values that it commits there. Some transactions are aborted.
func (in installation) fillSegments(name string) (committed []string) {
	ctx := in.t.Context()
	topic := kafka.Topic{Name: name, Partitions: 1, Settings: map[string]string{"segment.bytes": "300"}}
	_, err := testenv.KafkaClient(in.t, in.brokers).EnsureTopic(ctx, topic)
	must(in.t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(in.brokers), kgo.TransactionalID(name))
	must(in.t, err)
	defer client.Close()
	for i := range 30 {
		value := fmt.Sprint(i)
		commits := i%4 != 0
		must(in.t, client.BeginTransaction())
		must(in.t, client.ProduceSync(ctx, &kgo.Record{Topic: name, Value: []byte(value)}).FirstErr())
		must(in.t, client.EndTransaction(ctx, kgo.TransactionEndTry(commits)))
		if commits {
			committed = append(committed, value)
		}
	}
	return committed
}

func (in installation) args() []string {
	_, port, _ := strings.Cut(in.brokers, ":")
	return []string{"up", "--data-dir", in.dir, "--listen", in.addr, "--kafka-port", port}
}

func (in installation) start(cmd *exec.Cmd) *testenv.Process {
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testenv.MySQL84.Program(in.t).Path))
	p := testenv.StartCommand(in.t, cmd)
	p.WaitLog(in.t, "Heaviside is ready")
	return p
}

func (in installation) openMySQL() *sql.DB {
	text, err := os.ReadFile(filepath.Join(in.dir, "mysql", "client.cnf"))
	must(in.t, err)
	login := regexp.MustCompile(`port=(\d+)\npassword=(\w+)`).FindStringSubmatch(string(text))
	config, err := mysql.ParseDSN("heaviside:" + login[2] + "@tcp(127.0.0.1:" + login[1] + ")/?multiStatements=true")
	must(in.t, err)
	config.Logger = &mysql.NopLogger{} // the server is killed with `up`
	connector, err := mysql.NewConnector(config)
	must(in.t, err)
	db := sql.OpenDB(connector)
	in.t.Cleanup(func() { _ = db.Close() })
	return db
}

// offsets returns the last stable offset and the end of the maxwell topic. It reads the topic's
// one segment file, because the embedded broker is frozen with the process and cannot answer.
func (in installation) offsets() (stable, end int64) {
	const (
		prefixBytes = 12   // a batch starts with its offset and its length, which the length does not count
		controlBit  = 0x20 // marks a batch that ends a transaction
	)
	data, err := os.ReadFile(filepath.Join(in.dir, "kafka", "partitions", "maxwell-0", "0.dat"))
	must(in.t, err)
	var batch kmsg.RecordBatch
	for batch.ReadFrom(data) == nil {
		end = batch.FirstOffset + int64(batch.NumRecords)
		if batch.Attributes&controlBit != 0 {
			stable = end
		}
		data = data[prefixBytes+batch.Length:]
	}
	return stable, end
}

func (in installation) call(method, path, body string) ([]byte, error) {
	return call(in.t, method, "http://"+in.addr+path, body)
}

// call makes a request. Any status but 200 is an error.
func call(t *testing.T, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s %s", method, url, response.Status, answer)
	}
	return answer, err
}

func (in installation) get(path string, into any) error {
	answer, err := in.call(http.MethodGet, path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// rates returns the cache's rates in thousandths, which is how the table stores them.
func (in installation) rates() (rates map[string]float64, err error) {
	err = in.get("/currencies", &rates)
	for symbol := range rates {
		rates[symbol] *= 1000
	}
	return rates, err
}

func (in installation) sendText(text string) {
	for _, path := range []string{"/api/words/send", "/api/messages/send"} {
		_, err := in.call(http.MethodPost, path, text)
		must(in.t, err)
	}
	_, err := in.call(http.MethodPost, "/api/reviews/send", `{"text":"Excellent"}`)
	must(in.t, err)
}

func (in installation) expectPipelines(upperCase []string, counts string) {
	in.t.Helper()
	testenv.Eventually(in.t, func() error {
		var got json.RawMessage
		if err := in.get("/api/words", &got); err != nil || string(got) != counts {
			return fmt.Errorf("the counts are %s (%w), want %s", got, err, counts)
		}
		var reviews struct{ Positive int }
		if err := in.get("/api/reviews/stats", &reviews); err != nil || reviews.Positive != len(upperCase) {
			return fmt.Errorf("%d reviews are positive (%w), want %d", reviews.Positive, err, len(upperCase))
		}
		var texts []string
		for _, r := range testenv.ReadTopic(in.t, in.brokers, "uppercasetopic") {
			texts = append(texts, string(r.Value))
		}
		if !slices.Equal(texts, upperCase) {
			return fmt.Errorf("the upper-case topic has %q, want %q", texts, upperCase)
		}
		return nil
	})
}

func (in installation) expectHistory(symbol string, want ...float64) {
	in.t.Helper()
	testenv.Eventually(in.t, func() error {
		var history struct{ Points []struct{ Rate float64 } }
		err := in.get("/currencies/"+symbol+"/history", &history)
		var got []float64
		for _, point := range history.Points {
			got = append(got, point.Rate)
		}
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("the history of %s is %v, want %v", symbol, got, want)
		}
		return err
	})
}

// expectOneChangeEach checks that the history has exactly one change for each row that was never updated.
func (in installation) expectOneChangeEach(db *sql.DB) {
	in.t.Helper()
	var wrong sql.NullString
	must(in.t, db.QueryRow(`SELECT GROUP_CONCAT(symbol) FROM cdc.currency c WHERE symbol <> 'BEFORE'
		AND (SELECT COUNT(*) FROM cdc.heaviside_changes h
			WHERE h.symbol = CONVERT(c.symbol USING utf8mb4) COLLATE utf8mb4_bin) <> 1`).Scan(&wrong))
	if wrong.Valid {
		in.t.Errorf("the history does not have just one change for %s", wrong.String)
	}
}
