package history

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"heaviside/internal/marks"

	"heaviside/internal/kafka"
	"heaviside/internal/web"
	"heaviside/services/updater"
	"heaviside/test/testenv"
)

// rig is a fresh database and topic.
type rig struct {
	t      *testing.T
	db     *testenv.Server
	name   string
	cfg    Config
	client *kafka.Client
	// handler has the routes of the latest start.
	handler http.Handler
}

func newRig(t *testing.T, db *testenv.Server) *rig {
	t.Helper()
	r := &rig{t: t, db: db, name: strings.ReplaceAll(testenv.Name("history"), "-", "_"), client: testenv.KafkaClient(t, testenv.Kafka(t))}
	r.cfg = Config{DSN: db.DSN(r.name), Kafka: kafka.Config{Brokers: testenv.Kafka(t)}, ChangeTopic: r.name, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	return r
}

// run returns a function that stops the service and gives Run's result.
func (r *rig) run(service web.Service) (stop func() error) {
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- service.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	r.t.Cleanup(func() { _ = stop() })
	testenv.Eventually(r.t, service.Ready)
	return stop
}

func (r *rig) newService() *Service {
	r.t.Helper()
	s, err := New(r.cfg)
	if err != nil {
		r.t.Fatal(err)
	}
	return s
}

// start runs a history service, and an updater beside it.
func (r *rig) start() (stop func() error) {
	r.t.Helper()
	s := r.newService()
	u, err := updater.New(updater.Config{DSN: r.cfg.DSN, Base: r.cfg.Base, Log: r.cfg.Log})
	if err != nil {
		r.t.Fatal(err)
	}
	r.run(u)
	r.handler = web.Handler(web.Config{Log: r.cfg.Log}, s, u)
	return r.run(s)
}

// send writes a message as a tailer would. An empty mark is Maxwell's own.
func (r *rig) send(mark, kind string, ts int, members string) {
	r.t.Helper()
	record := kafka.Record{Topic: r.name, Key: []byte("k"), Value: fmt.Appendf(nil, `{"database":%q,"table":"currency","type":%q,"ts":%d,%s}`, r.name, kind, ts, members)}
	if mark != "" {
		record.Headers = []kafka.Header{{Key: marks.Header, Value: []byte(mark)}}
	}
	if err := r.client.Send(r.t.Context(), record); err != nil {
		r.t.Fatal(err)
	}
}

func data(symbol string, thousandths int) string {
	return fmt.Sprintf(`"data":{"symbol":%q,"rate":%d}`, symbol, thousandths)
}

// list joins an expression's values over a table's rows.
func (r *rig) list(expression, from string) string {
	r.t.Helper()
	var values []string
	var value string
	err := each(r.t.Context(), r.db.DB, "SELECT "+expression+" FROM "+r.name+"."+from, nil, []any{&value}, func() error {
		values = append(values, value)
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return strings.Join(values, " ")
}

func (r *rig) changes() string {
	return r.list("CONCAT(symbol, '=', COALESCE(rate, ''))", "heaviside_changes ORDER BY id")
}

func (r *rig) waitChanges(want string) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if got := r.changes(); got != want {
			return fmt.Errorf("the history has\n%s, want\n%s", got, want)
		}
		return nil
	})
}

func (r *rig) call(method, path, body string) (int, string) {
	w := httptest.NewRecorder()
	r.handler.ServeHTTP(w, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
	return w.Code, strings.TrimSpace(w.Body.String())
}

func (r *rig) expect(path string, status int, text string) {
	r.t.Helper()
	if code, body := r.call(http.MethodGet, path, ""); code != status || !strings.Contains(body, text) {
		r.t.Errorf("GET %s: got %d %s, want %d with %s", path, code, body, status, text)
	}
}

func TestHistory(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor, "--binlog-row-metadata=FULL")
			for name, test := range map[string]func(*testing.T, *rig){
				"what is a change": testWhatIsAChange, "gap and new topic": testGapAndNewTopic, "killed": testKilled, "fresh reads": testFreshReads,
				"series": testSeries, "frankfurter": testFrankfurter, "published refusals": testPublishedRefusals,
				"import": testImport, "import into whole thousandths": testImportIntoInt, "index faults": testIndexFaults,
			} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, newRig(t, db))
				})
			}
		})
	}
}
