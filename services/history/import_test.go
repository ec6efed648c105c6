package history

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// importing runs `heaviside import` on a file with this content.
func (r *rig) importing(content string, args ...string) (output string, err error) {
	r.t.Helper()
	server := httptest.NewServer(r.handler)
	defer server.Close()
	name := filepath.Join(r.t.TempDir(), "rates.csv")
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
	p := testenv.Start(r.t, append([]string{"import", name, "--url", server.URL}, args...)...)
	err = p.Wait()
	return p.Stdout() + p.Stderr(), err
}

func (r *rig) expectImport(content, table string, texts ...string) {
	r.t.Helper()
	output, err := r.importing(content)
	for _, text := range texts {
		if err != nil || !strings.Contains(output, text) {
			r.t.Errorf("got %s (%v), want %q", output, err, text)
		}
	}
	if got := r.table(); got != table {
		r.t.Errorf("the table has %s, want %s", got, table)
	}
}

func (r *rig) expectRefusal(content, text string, args ...string) {
	r.t.Helper()
	state := func() string { return r.table() + r.list("COUNT(*)", "heaviside_published") }
	before := state()
	if output, err := r.importing(content, args...); err == nil || !strings.Contains(output, text) || state() != before {
		r.t.Errorf("got %s (%v) and %s, want %q and %s", output, err, state(), text, before)
	}
}

func (r *rig) table() string { return r.list("CONCAT(symbol, '=', rate)", "currency ORDER BY symbol") }

func testImport(t *testing.T, r *rig) {
	r.start()
	file := "Date,USD,GBP,ISK,\n2024-03-04,1.2,0.8,N/A,\n"
	for i := range 2000 {
		file += time.Date(2024, 3, 1-i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + ",1.25,0.85,150,\n"
	}
	r.expectRefusal(file+"2000-01-01,1,x,1,\n", `line 2003: GBP: "x" is not a number`)
	r.expectRefusal("Date,USD,GBP\n2024-03-01,1,1\n2024-03-04,N/A,0.8\n", "line 3: the newest rates have none for USD")
	r.expectRefusal("Date,USD,GBP\n2024-03-01,1,1e30\n", "line 2: GBP: ")
	r.expectRefusal("symbol,rate\nUSD,1.1684\nGBP,0.87", "line 2: USD is the table's base, so its rate must be 1, not 1.1684; if the rates are for one of another currency, name it in a base column")
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	defer elsewhere.Close()
	r.expectRefusal(file, "--history-url", "--history-url", elsewhere.URL)

	const table = "EUR=833.333333333 GBP=666.666666667 USD=1000.000000000"
	for range 2 {
		r.expectImport(file, table, "Set 3 rates of 2024-03-04", "Rebased from EUR to USD", "Rounded 2 of them half-even to 12 decimal places", "of 6002 rates (", "6002 rates for 2001 days")
		if got := r.list("CONCAT(COUNT(*), MIN(base))", "heaviside_published"); got != "6002EUR" {
			t.Errorf("the history has %s", got)
		}
	}
	r.expect("/v1/2024-03-03", 200, `"date":"2024-03-01","rates":{"GBP":0.85,"ISK":150,"USD":1.25}`)
	r.expectImport("Date,USD\n2024-03-01,1.6\n", "EUR=625.000000000 GBP=666.666666667 USD=1000.000000000", "has a later day, 2024-03-04")
	r.expect("/v1/2024-03-01", 200, `"rates":{"GBP":0.85,"ISK":150,"USD":1.6}`)
}

func testImportIntoInt(t *testing.T, r *rig) {
	r.db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s; CREATE TABLE %[1]s.currency (symbol CHAR(3) PRIMARY KEY, rate INT)", r.name))
	r.cfg.Base = "chf"
	r.start()
	r.expectRefusal("symbol,rate\nEUR,1\nBTC,0.00001\n", "line 3: BTC would be 0 at the 3 decimal places")
	r.expectRefusal("symbol,rate\nEURO,1\nAAA,1\n", "line 2: EURO: ")
	r.expectImport("\uFEFFsymbol;rate\r\nEUR;1,0625\r\nGBP;0,8635\r\n", "EUR=1062 GBP=864", "for one CHF", "half-even to 3 decimal places")
	r.expectImport("symbol,rate\nCHF,1.00\nGBP,0.9\n", "CHF=1000 EUR=1062 GBP=900", "Set 2 rates")
	r.expectImport("symbol,rate,base\nCHF,2,EUR\nGBP,0.8,EUR\n", "CHF=1000 EUR=500 GBP=400", "Rebased from EUR to CHF")
}
