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

	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/internal/sqlrows"
	"heaviside/internal/web"
	"heaviside/services/updater"
	"heaviside/test/testenv"
)

// fixture has a new database and a new change topic for one test. Both have the same name.
type fixture struct {
	t      *testing.T
	db     *testenv.Server
	name   string
	cfg    Config
	client *kafka.Client
	// handler serves the routes of the services that were started last.
	handler http.Handler
}

func newFixture(t *testing.T, db *testenv.Server) *fixture {
	t.Helper()
	name := strings.ReplaceAll(testenv.Name("history"), "-", "_")
	brokers := testenv.Kafka(t)
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	return &fixture{
		t: t, db: db, name: name, client: testenv.KafkaClient(t, brokers),
		cfg: Config{DSN: db.DSN(name), Kafka: kafka.Config{Brokers: brokers}, ChangeTopic: name, Log: log},
	}
}

// run starts a service and waits until it is ready. The returned function stops it, and returns Run's error.
func (f *fixture) run(service web.Service) (stop func() error) {
	ctx, cancel := context.WithCancel(f.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- service.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	f.t.Cleanup(func() { _ = stop() })
	testenv.Eventually(f.t, service.Ready)
	return stop
}

func (f *fixture) newService() *Service {
	f.t.Helper()
	s, err := New(f.cfg)
	if err != nil {
		f.t.Fatal(err)
	}
	return s
}

// start runs a history service, and an updater beside it.
func (f *fixture) start() (stop func() error) {
	f.t.Helper()
	s := f.newService()
	u, err := updater.New(updater.Config{DSN: f.cfg.DSN, Base: f.cfg.Base, Log: f.cfg.Log})
	if err != nil {
		f.t.Fatal(err)
	}
	f.run(u)
	f.serve(s, u)
	return f.run(s)
}

func (f *fixture) serve(services ...web.Service) {
	f.handler = web.Handler(web.Config{Log: f.cfg.Log}, services...)
}

// send writes a message as a tailer would. With an empty mark, it writes the message as Maxwell would.
func (f *fixture) send(mark, messageType string, unixTime int, members string) {
	f.t.Helper()
	value := fmt.Appendf(nil, `{"database":%q,"table":"currency","type":%q,"ts":%d,%s}`, f.name, messageType, unixTime, members)
	record := kafka.Record{Topic: f.name, Key: []byte("k"), Value: value}
	if mark != "" {
		record.Headers = []kafka.Header{{Key: marks.Header, Value: []byte(mark)}}
	}
	if err := f.client.Send(f.t.Context(), record); err != nil {
		f.t.Fatal(err)
	}
}

// data returns the "data" member of a message about one row.
func data(symbol string, thousandths int) string {
	return fmt.Sprintf(`"data":{"symbol":%q,"rate":%d}`, symbol, thousandths)
}

// list selects an expression from a table of the test's database, and joins the values with spaces.
func (f *fixture) list(expression, from string) string {
	f.t.Helper()
	var values []string
	query := "SELECT " + expression + " FROM " + f.name + "." + from
	err := sqlrows.EachText(f.t.Context(), f.db.DB, query, nil, func(row []string) { values = append(values, row[0]) })
	if err != nil {
		f.t.Fatal(err)
	}
	return strings.Join(values, " ")
}

// changes lists the recorded changes, each as "EUR=0.9", or as "EUR=" for a delete.
func (f *fixture) changes() string {
	return f.list("CONCAT(symbol, '=', COALESCE(rate, ''))", "heaviside_changes ORDER BY id")
}

func (f *fixture) waitForChanges(want string) {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		if got := f.changes(); got != want {
			return fmt.Errorf("the history has\n%s, want\n%s", got, want)
		}
		return nil
	})
}

func (f *fixture) call(method, path, body string) (int, string) {
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
	return w.Code, strings.TrimSpace(w.Body.String())
}

func (f *fixture) expect(path string, status int, text string) {
	f.t.Helper()
	if code, body := f.call(http.MethodGet, path, ""); code != status || !strings.Contains(body, text) {
		f.t.Errorf("GET %s: got %d %s, want %d with %s", path, code, body, status, text)
	}
}

func TestHistory(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor, "--binlog-row-metadata=FULL")
			for name, test := range map[string]func(*testing.T, *fixture){
				"what is a change":              testWhatIsAChange,
				"gap and new topic":             testGapAndNewTopic,
				"cursor deleted":                testSnapshotAfterTheCursorWasDeleted,
				"killed":                        testKilled,
				"fresh reads":                   testFreshReads,
				"series":                        testSeries,
				"frankfurter":                   testFrankfurter,
				"frankfurter v2":                testFrankfurterV2,
				"partial days":                  testPartialDays,
				"sources":                       testSources,
				"undo":                          testUndo,
				"table grants":                  testTableGrants,
				"origins":                       testOrigins,
				"day with changes":              testDayWithChanges,
				"day with bare changes":         testDayWithBareChanges,
				"day with bare thousandths":     testDayWithBareThousandths,
				"day with unpublished imports":  testDayWithUnpublishedImports,
				"published refusals":            testPublishedRefusals,
				"import":                        testImport,
				"import into whole thousandths": testImportIntoInt,
				"index faults":                  testIndexFaults,
			} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, newFixture(t, db))
				})
			}
		})
	}
}
