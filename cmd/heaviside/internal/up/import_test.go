package up

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"heaviside/test/testenv"
)

const (
	importToken = "the-services-token"
	sourceKey   = "the-sources-key"

	// The lev has been retired between these two days.
	march2024 = "USD=1.0850 JPY=162.45 GBP=0.85533 CHF=0.9587 CZK=25.301 BGN=1.9558"
	march2025 = "USD=1.0465 JPY=158.35 GBP=0.82537 CHF=0.9428 CZK=25.047"
)

// euroDay returns a file in the layout of the ECB's daily XML.
func euroDay(date, rates string) string {
	cubes := regexp.MustCompile(`(\w+)=(\S+)`).ReplaceAllString(rates, `<Cube currency="$1" rate="$2"/>`)
	return `<gesmes:Envelope xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01" xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">` +
		`<Cube><Cube time="` + date + `">` + cubes + `</Cube></Cube></gesmes:Envelope>`
}

// publisher is a source of rates. Until it has a file, it asks its clients to come back later.
type publisher struct {
	t  *testing.T
	mu sync.Mutex
	// file is what it serves, and requests has the time of each request.
	file        string
	requests    []time.Time
	notModified int
}

func (p *publisher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, time.Now())
	if r.Header.Get("Authorization") != "" || r.URL.Query().Get("app_id") != sourceKey {
		p.t.Errorf("the source got %s with the headers %v", r.URL, r.Header)
	}
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(p.file)))
	switch {
	case p.file == "":
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Header.Get("If-None-Match") == etag:
		p.notModified++
		w.WriteHeader(http.StatusNotModified)
	default:
		w.Header().Set("ETag", etag)
		fmt.Fprint(w, p.file)
	}
}

func (p *publisher) publish(file string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.file = file
}

// shop is a running `heaviside up`, as someone who imports rates sees it.
type shop struct {
	t *testing.T
	instance
}

func (s shop) start(args ...string) *testenv.Process {
	s.t.Helper()
	return testenv.Start(s.t, append([]string{"import", "--url", "http://" + s.addr, "--token", importToken}, args...)...)
}

// run runs `heaviside import`. It checks the exit status and that the output matches each pattern, and waits for the reader to have the result.
func (s shop) run(succeeds bool, args []string, patterns ...string) (output string) {
	s.t.Helper()
	process := s.start(args...)
	err := process.Wait()
	output = process.Stdout() + process.Stderr()
	if (err == nil) != succeeds {
		s.t.Fatalf("import %q ended with %v:\n%s", args, err, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			s.t.Errorf("import %q does not say %q:\n%s", args, pattern, output)
		}
	}
	if path := regexp.MustCompile(`/currencies\?after=\S+`).FindString(output); path != "" {
		s.get(path)
	}
	return output
}

// file writes a file, and returns the arguments that import it.
func (s shop) file(content string, flags ...string) []string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "rates.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return append([]string{path}, flags...)
}

func (s shop) get(path string) string {
	s.t.Helper()
	body, err := s.call(http.MethodGet, path)
	if err != nil {
		s.t.Fatal(err)
	}
	return body
}

func (s shop) await(path, pattern string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		body, err := s.call(http.MethodGet, path)
		if err == nil && !regexp.MustCompile(pattern).MatchString(body) {
			err = fmt.Errorf("GET %s gives %s, want %s", path, body, pattern)
		}
		return err
	})
}

func (s shop) awaitPrice(amount, from, to, result string) {
	s.t.Helper()
	s.await("/convert?amount="+amount+"&from="+from+"&to="+to, `"result":`+regexp.QuoteMeta(result)+`[,}]`)
}

// state has the live rates, and the published ones of the days that the test uses.
func (s shop) state() string {
	s.t.Helper()
	return s.get("/currencies") + s.get("/v1/2024-03-01..2025-03-31")
}

func (s shop) expectState(want string) {
	s.t.Helper()
	if got := s.state(); got != want {
		s.t.Fatalf("the rates are\n%s, want\n%s", got, want)
	}
}

var undoLast = []string{"--undo", "last"}

// TestImport uses one `up` for all its steps, since starting it is slow.
func TestImport(t *testing.T) {
	t.Parallel()
	source := &publisher{t: t}
	server := httptest.NewServer(source)
	t.Cleanup(server.Close)
	url := server.URL + "/daily.xml?app_id=" + sourceKey
	s := shop{t, newInstance(t)}
	database := strings.ReplaceAll(testenv.Name("shop"), "-", "_")
	process := s.startReady(t, "--mysql", testenv.MySQL(t).DSN(database), "--token", importToken, "--import", url, "--every", "1s")

	followSource(s, process, source)
	refuseWrongFiles(s)
	readOtherSources(s)
	importOlderFiles(s)

	everything := s.run(true, []string{url}, "already has these rates", "Nothing was changed") +
		s.run(true, []string{"--list"}, `2024-03-04 +7 +done +`+server.URL+`/daily.xml\n`, `undone +rates.txt +a typo`) +
		s.get("/currencies/GBP/history") + process.Stdout() + process.Stderr()
	if strings.Contains(everything, sourceKey) {
		t.Errorf("the source's key is in:\n%s", everything)
	}

	// By itself, the command follows a file until it is stopped.
	args := s.file("symbol,rate\nCHF,0.91\n", "--every", "1s")
	follower := s.start(args...)
	s.awaitPrice("1", "USD", "CHF", "0.91")
	if err := os.Rename(s.file("symbol,rate\nCHF,0.92\n")[0], args[0]); err != nil {
		t.Fatal(err)
	}
	s.awaitPrice("1", "USD", "CHF", "0.92")
	if err := follower.Stop(); err != nil {
		t.Errorf("stopping --every: %v", err)
	}
}

// followSource takes `up` through an outage of its source, a good file, a wrong one and the next good one.
func followSource(s shop, process *testenv.Process, source *publisher) {
	process.WaitLog(s.t, "503 Service Unavailable")
	source.publish(euroDay("2024-03-04", march2024))
	s.awaitPrice("100", "EUR", "GBP", "85.533")
	s.awaitPrice("2", "EUR", "JPY", "324.9")
	process.WaitLog(s.t, "imported rates")

	before := s.state()
	source.publish(euroDay("2024-03-05", strings.Replace(march2024, "162.45", "1.6245", 1)))
	process.WaitLog(s.t, "implausible")
	s.await("/metrics", `(?s)heaviside_import_consecutive_failures [1-9].*heaviside_import_rounds_total{result="refused"} [1-9]`)
	s.expectState(before)
	s.get("/readyz")

	source.publish(euroDay("2025-03-03", march2025))
	s.awaitPrice("2", "EUR", "JPY", "316.7")
	s.await("/metrics", `(?s)heaviside_import_consecutive_failures 0.*last_success_timestamp_seconds [1-9].*{result="imported"} 2.*{result="unchanged"} [1-9]`)
	s.await("/status", `"rates_date":"2025-03-03"`)
	s.await("/status", `"rates_age_seconds":\d{7}`)
	if strings.Contains(s.get("/currencies"), "BGN") {
		s.t.Error("the lev is live a year after its last rate")
	}

	source.mu.Lock()
	defer source.mu.Unlock()
	if wait := source.requests[1].Sub(source.requests[0]); wait < 2*time.Second || source.notModified == 0 {
		s.t.Errorf("the source asked for 2s and got %s, and answered %d conditional requests", wait, source.notModified)
	}
}

func refuseWrongFiles(s shop) {
	before := s.state()
	const rupees = "Date,USD,GBP\n2025-03-03,87.35,110.75\n"
	asEuros := []string{"--file-base", "EUR", "--file-direction", "per-base"}
	s.run(false, s.file(rupees), "--file-base")
	s.run(false, s.file(rupees, asEuros...), `USD +2025-03-03 +1.0465 +87.35 .*implausible`, "Nothing was changed", "--force")
	s.run(false, s.file("Currency,Unit,Rate\nJPY,100,0.6609\n"), "--file-")
	s.run(false, s.file("symbol,rate\nGBP,0.83\nUSD,1.05\n"), "line 3: USD: .*--file-base")
	s.run(false, s.file("symbol,rate\nGBP,0.79\nXXX,1e-20\n"), "line 3: XXX: .*round to 0")
	s.run(true, s.file("symbol,rate\nCHF,0.95\n", "--dry-run"), "would add 0 rates, replace 1", `CHF +2025-03-03 +0.9009\d+ +0.95 +\+5.45%`)
	s.expectState(before)

	s.run(true, s.file(rupees, append(asEuros, "--force", "--reason", "a typo")...), `History: added 0 rates and replaced 2`, "--undo")
	s.awaitPrice("1", "EUR", "USD", "87.35")
	s.run(true, append(undoLast, "--dry-run"), "Would undo", "would remove 0 rates and restore 2")
	s.run(true, undoLast, "Undid", "removed 0 rates and restored 2")
	s.expectState(before)
}

// readOtherSources imports files that are not quoted as the ECB's are, and undoes each.
func readOtherSources(s shop) {
	before := s.state()
	for _, test := range []struct {
		args                     []string
		amount, from, to, result string
	}{
		{s.file("Base: GBP\nDate,USD,JPY\n2025-03-04,1.2712,190.15\n", "--file-direction", "per-base"), "10", "GBP", "JPY", "1901.5"},
		{s.file(`[{"date":"2025-03-04","base":"EUR","quote":"NOK","rate":11.7},{"date":"2025-03-05","base":"EUR","quote":"USD","rate":1.06}]`),
			"10", "EUR", "NOK", "117"},
		{s.file("from,currency,rate\nEUR,GBP,0.83011\nEUR,USD,1.05\n"), "100", "EUR", "GBP", "83.011"},
		{s.file("Currency,Unit,Rate\nJPY,100,0.6609\n", "--file-base", "USD", "--file-direction", "in-base"), "1000", "JPY", "USD", "6.609"},
		{s.file("04 Mar 2025 #44\nCountry|Currency|Amount|Code|Rate\nEMU|euro|1|EUR|25.035\nJapan|yen|100|JPY|15.962\nUSA|dollar|1|USD|23.715\n"),
			"1", "EUR", "CZK", "25.035"},
	} {
		s.run(true, test.args)
		s.awaitPrice(test.amount, test.from, test.to, test.result)
		s.run(true, undoLast)
		s.expectState(before)
	}
}

func importOlderFiles(s shop) {
	live := s.get("/currencies")
	s.run(true, s.file(euroDay("2024-03-01", march2024)), "keeps its rates, since the file is older", "History: added 6 rates")
	s.run(true, s.file(euroDay("2024-03-02", "USD=1.09")), "History: added 1 rate") // It is a Saturday.
	s.await("/v1/2024-03-02?to=GBP", `"GBP":0.85533`)
	s.await("/convert?from=EUR&to=GBP&amount=100&date=2024-03-02", `"result":85\.533,"date":"2024-03-01"`)
	if got := s.get("/currencies"); got != live {
		s.t.Errorf("older files changed the rates from %s to %s", live, got)
	}

	s.run(true, s.file(euroDay("2024-03-04", march2024), "--force"))
	s.awaitPrice("1", "EUR", "BGN", "1.9558")
	s.run(true, s.file(euroDay("2025-03-03", march2025)), `BGN .*removed`)
	if got := s.get("/currencies"); got != live {
		s.t.Errorf("after going back and forth the rates are %s, want %s", got, live)
	}
}
