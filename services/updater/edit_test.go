package updater

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"heaviside/internal/rate"
	"heaviside/test/testenv"
)

// sendIf sends "METHOD PATH" with one header, given as "Name: value".
func (u testUpdater) sendIf(header, request, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	name, value, _ := strings.Cut(header, ": ")
	r.Header.Set(name, value)
	w := httptest.NewRecorder()
	u.handler.ServeHTTP(w, r)
	return w
}

func testPreconditions(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("preconditions"))
	tagOf := func(value string) string { return rate.ETag([]byte(`{"symbol":"GBP","rate":` + value + `}`)) }
	for _, step := range []struct {
		header, request, body string
		status                int
	}{
		{"If-Match: *", "PUT /currencies/GBP", `{"rate":0.8}`, 412},
		{"If-None-Match: *", "PUT /currencies/GBP", `{"rate":0.8}`, 200},
		{"If-None-Match: *", "POST /update/GBP/1", ``, 412},
		{"If-None-Match: W/" + tagOf("0.8"), "POST /update/GBP/1", ``, 412},
		{`If-Match: "other", ` + tagOf("0.8"), "POST /update/gbp/810", ``, 200},
		{"If-Match: " + tagOf("0.8"), "PUT /currencies/GBP", `{"rate":1}`, 412},
		{"If-Match: " + tagOf("0.8"), "DELETE /currencies/GBP", ``, 412},
		{"If-Match: ", "POST /delete/GBP", ``, 412},
		{"If-Match: " + rate.ETag([]byte(`{"GBP":0.81}`)), "PUT /currencies", `{"EUR":0.9}`, 200},
		{"If-Match: " + rate.ETag([]byte(`{"GBP":0.81}`)), "PUT /currencies", `{"EUR":1}`, 412},
		{"If-Match: " + rate.ETag([]byte(`{"GBP":0.81}`)), "POST /imports", jsonText(newImport(t, "", "", "EUR=1")), 412},
		{"If-Match: " + rate.ETag([]byte(`{"EUR":0.9,"GBP":0.81}`)), "PUT /currencies", `{"EUR":0.91}`, 200},
		{"If-Match: " + tagOf("0.81"), "DELETE /currencies/GBP", ``, 200},
		{"If-Match: " + tagOf("0.81"), "PUT /currencies/GBP", `{"rate":1}`, 412},
	} {
		if w := updater.sendIf(step.header, step.request, step.body); w.Code != step.status {
			t.Errorf("%+v: got %d %s", step, w.Code, w.Body)
		}
	}
	expectRows(t, db, "preconditions", "EUR=910.000000000")

	// Of the writers that race with one precondition, exactly one wins.
	header := "If-None-Match: *"
	for round := range 3 {
		var wins atomic.Int32
		var newTag atomic.Value
		var wg sync.WaitGroup
		for writer := range 6 {
			wg.Go(func() {
				w := updater.sendIf(header, fmt.Sprint("POST /update/GBP/", 100*round+writer+1), "")
				if w.Code != http.StatusPreconditionFailed {
					wins.Add(1)
					newTag.Store(w.Header().Get("ETag"))
				}
			})
		}
		wg.Wait()
		if wins.Load() != 1 {
			t.Fatalf("%s: %d writers won", header, wins.Load())
		}
		header = fmt.Sprint("If-Match: ", newTag.Load())
	}
}

func testGuards(t *testing.T, db *testenv.Server) {
	if _, err := New(Config{DSN: db.DSN("guards"), MaxChange: "0"}); err == nil {
		t.Error("a limit of 0 was accepted")
	}
	updater := startWith(t, Config{DSN: db.DSN("guards"), MaxChange: "10%"})
	testenv.Eventually(t, updater.Ready)
	updater.expect(t, "PUT /currencies", `{"GBP":0.8,"EUR":0.9,"USD":1}`, 200, "")
	updater.expect(t, "PUT /currencies/GBP", `{"rate":0.88}`, 200, "")
	updater.expect(t, "PUT /currencies/GBP", `{"rate":8.8}`, 422, "GBP by 900% (from 0.88 to 8.8), and the limit is 10%")
	updater.expect(t, "PUT /currencies?force=false", `{"GBP":0.89,"EUR":0.8}`, 422, "change EUR by 11.11%")
	updater.expect(t, "POST /update/GBP/0.88", "", 422, "from 880 thousandths to 0.88 thousandths")
	updater.expect(t, "PUT /currencies/GBP?force=yes", `{"rate":8.8}`, 400, "true or false")
	updater.expect(t, "PUT /currencies/GBP?force=true", `{"rate":8.8}`, 200, "")
	updater.expect(t, "PUT /currencies/USD?force=true", `{"rate":2}`, 400, "can only be 1, not 2")
	updater.expect(t, "PUT /currencies", `{"usd":2,"EUR":0.91}`, 400, "base currency")
	updater.expect(t, "POST /update/USD/1", "", 400, "can only be 1000 thousandths")
	updater.expect(t, "PUT /currencies/NEW", `{"rate":"1.0000000000001"}`, 400, "its rate column would round 1.0000000000001 to 1 for NEW")
	updater.expect(t, "PUT /currencies/NEW", `{"rate":1e18}`, 400, "its rate column holds at most 18 digits before the point and 12 after it")
	expectRows(t, db, "guards", "EUR=900.000000000,GBP=8800.000000000,USD=1000.000000000")
}

func testOrigins(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("origins"))
	addDetailOn57(t, db, updater)
	const query = "SELECT detail FROM origins.currency WHERE symbol = 'GBP'"
	updater.expect(t, "PUT /currencies/GBP", `{"rate":0.8,"reason":"Zoë's \"fix\"? 💷"}`, 200, "")
	first := queryText(t, db, query)
	written, ok := rate.ParseDetail([]byte(first), "0.8")
	if !ok || written.Origin != (rate.Origin{Via: rate.ViaAPI, Reason: `Zoë's "fix"? 💷`}) || written.Date != dateOf(time.UnixMicro(written.Written)) {
		t.Errorf("got %s", first)
	}
	updater.expect(t, "POST /update/GBP/800?reason=again", "", 200, "")
	if written.Date == dateOf(time.Now()) {
		expectText(t, db, query, first)
	}
	db.Exec(t, "UPDATE origins.currency SET detail = REPLACE(detail, ?, '2020-01-01')", written.Date)
	updater.expect(t, "PUT /currencies?reason=next+day", `{"GBP":0.8}`, 200, "")
	expectText(t, db, query, `"reason":"next day"`)
	db.Exec(t, "UPDATE origins.currency SET rate = 810")
	updater.expect(t, "POST /update/GBP/810?reason=after+SQL", "", 200, "")
	written, _ = rate.ParseDetail([]byte(queryText(t, db, query)), "0.81")

	updater.expect(t, "PUT /currencies/GBP?reason=one", `{"rate":1,"reason":"two"}`, 400, "two different reasons")
	updater.expect(t, "DELETE /currencies/GBP?reason="+strings.Repeat("x", 201), "", 400, "limit of 200")
	updater.expect(t, "DELETE /currencies/GBP?reason=a%0Ab", "", 400, "one line")
	updater.expect(t, "DELETE /currencies/GBP?reason=unused", "", 200, "")
	expectText(t, db, "SELECT CONCAT_WS(' ', symbol, rate, written, UNIX_TIMESTAMP() - unix_time < 60, origin) FROM origins.heaviside_deletions",
		fmt.Sprintf(`GBP 0.81 %d 1 {"via":"api","reason":"unused"}`, written.Written))
}

func TestBatchesKeepEveryRowInOrder(t *testing.T) {
	var all, joined [][]any
	for i := range 7 {
		all = append(all, []any{i, strings.Repeat("x", 600_000)})
	}
	var sizes []int
	for batch := range batches(all) {
		sizes = append(sizes, len(batch))
		joined = append(joined, batch...)
	}
	if !slices.Equal(sizes, []int{3, 3, 1}) || !slices.EqualFunc(all, joined, slices.Equal) {
		t.Errorf("got batches of %v", sizes)
	}
}
