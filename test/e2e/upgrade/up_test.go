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
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/testenv"
)

// machine is a data folder and the ports of the `up` that uses it.
type machine struct {
	t                  *testing.T
	dir, addr, brokers string
}

func TestDataFolderOfUp(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, release testenv.Release) bool {
		m := machine{t, t.TempDir(), testenv.FreeAddr(t), testenv.FreeAddr(t)}
		old := m.start(release.Command(t, m.args()...))
		w := newWorkload(t, m.openMySQL())
		w.insert("BEFORE")
		m.sendText("one two two")
		m.expectPipelines([]string{"ONE TWO TWO"}, `[{"word":"two","count":2},{"word":"one","count":1}]`)
		m.expectHistory("BEFORE", 3)

		// `up` has sent its own snapshot, of an empty table, before the rows could be locked.
		_, first := m.offsets()
		w.lockRow()
		w.exec("INSERT INTO maxwell.bootstrap (database_name, table_name, client_id) VALUES ('cdc', 'currency', 'maxwell')")
		old.WaitLog(t, snapshotIsStuck)
		w.inserted = nil
		stable, caught := killInTransaction(w, old, m.offsets)
		if !caught {
			return false
		}

		m.start(testenv.Command(t, m.args()...))
		w.db = m.openMySQL()
		w.expectInterrupted(readTopic(t, m.brokers, "maxwell", first, stable))
		w.insert("AFTER")
		w.awaitEachOnce(func() output { return readTopic(t, m.brokers, "maxwell", first, math.MaxInt64) })
		if before := readTopic(t, m.brokers, "maxwell", 0, first); !slices.Equal(before.inserts, []string{"BEFORE"}) {
			t.Errorf("the topic begins with the inserts %v", before.inserts)
		}
		w.exec("UPDATE cdc.currency SET rate = 6000 WHERE symbol = 'BEFORE'")
		w.expectTable("the cache", m.rates)
		m.expectHistory("BEFORE", 3, 6)
		m.expectOneChangeEach(w.db)
		m.sendText("two three")
		m.expectPipelines([]string{"ONE TWO TWO", "TWO THREE"}, `[{"word":"two","count":3},{"word":"one","count":1},{"word":"three","count":1}]`)
		return true
	})
}

func (m machine) args() []string {
	_, port, _ := strings.Cut(m.brokers, ":")
	return []string{"up", "--data-dir", m.dir, "--listen", m.addr, "--kafka-port", port}
}

func (m machine) start(cmd *exec.Cmd) *testenv.Process {
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testenv.MySQL84.Program(m.t).Path))
	p := testenv.StartCommand(m.t, cmd)
	p.WaitLog(m.t, "Heaviside is ready")
	return p
}

func (m machine) openMySQL() *sql.DB {
	text, err := os.ReadFile(filepath.Join(m.dir, "mysql", "client.cnf"))
	check(m.t, err)
	login := regexp.MustCompile(`port=(\d+)\npassword=(\w+)`).FindStringSubmatch(string(text))
	config, err := mysql.ParseDSN("heaviside:" + login[2] + "@tcp(127.0.0.1:" + login[1] + ")/?multiStatements=true")
	check(m.t, err)
	config.Logger = &mysql.NopLogger{} // the server is killed with `up`
	connector, err := mysql.NewConnector(config)
	check(m.t, err)
	db := sql.OpenDB(connector)
	m.t.Cleanup(func() { _ = db.Close() })
	return db
}

// offsets reads the maxwell topic's one segment, since a frozen broker does not answer.
func (m machine) offsets() (stable, end int64) {
	const lengthEnd, control = 12, 0x20
	data, err := os.ReadFile(filepath.Join(m.dir, "kafka", "partitions", "maxwell-0", "0.dat"))
	check(m.t, err)
	for batch := new(kmsg.RecordBatch); batch.ReadFrom(data) == nil; data = data[lengthEnd+batch.Length:] {
		end = batch.FirstOffset + int64(batch.NumRecords)
		if batch.Attributes&control != 0 {
			stable = end
		}
	}
	return stable, end
}

func (m machine) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(m.t.Context(), method, "http://"+m.addr+path, strings.NewReader(body))
	check(m.t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return answer, err
}

func (m machine) get(path string, into any) error {
	answer, err := m.call(http.MethodGet, path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// rates is in thousandths, as the table is.
func (m machine) rates() (rates map[string]float64, err error) {
	err = m.get("/currencies", &rates)
	for symbol := range rates {
		rates[symbol] *= 1000
	}
	return rates, err
}

func (m machine) sendText(text string) {
	for _, path := range []string{"/api/words/send", "/api/messages/send"} {
		_, err := m.call(http.MethodPost, path, text)
		check(m.t, err)
	}
}

func (m machine) expectPipelines(upperCase []string, counts string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		var got json.RawMessage
		if err := m.get("/api/words", &got); err != nil || string(got) != counts {
			return fmt.Errorf("the counts are %s (%w), want %s", got, err, counts)
		}
		var texts []string
		for _, r := range testenv.ReadTopic(m.t, m.brokers, "uppercasetopic") {
			texts = append(texts, string(r.Value))
		}
		if !slices.Equal(texts, upperCase) {
			return fmt.Errorf("the upper-case topic has %q, want %q", texts, upperCase)
		}
		return nil
	})
}

func (m machine) expectHistory(symbol string, want ...float64) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		var history struct{ Points []struct{ Rate float64 } }
		err := m.get("/currencies/"+symbol+"/history", &history)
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

// expectOneChangeEach checks the history of the rows that were never updated.
func (m machine) expectOneChangeEach(db *sql.DB) {
	m.t.Helper()
	var wrong sql.NullString
	check(m.t, db.QueryRow(`SELECT GROUP_CONCAT(symbol) FROM cdc.currency c WHERE symbol <> 'BEFORE'
		AND (SELECT COUNT(*) FROM cdc.heaviside_changes h WHERE h.symbol = CONVERT(c.symbol USING utf8mb4) COLLATE utf8mb4_bin) <> 1`).Scan(&wrong))
	if wrong.Valid {
		m.t.Errorf("the history does not have just one change for %s", wrong.String)
	}
}
