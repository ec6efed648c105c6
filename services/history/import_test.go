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

// runImport runs `heaviside import` on a file with this content.
func (f *fixture) runImport(content string, args ...string) (output string, err error) {
	f.t.Helper()
	server := httptest.NewServer(f.handler)
	defer server.Close()
	name := filepath.Join(f.t.TempDir(), "rates.csv")
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		f.t.Fatal(err)
	}
	process := testenv.Start(f.t, append([]string{"import", name, "--url", server.URL}, args...)...)
	err = process.Wait()
	return process.Stdout() + process.Stderr(), err
}

// expectImport imports a file, and checks the currency table and the output.
func (f *fixture) expectImport(content, table string, texts ...string) {
	f.t.Helper()
	output, err := f.runImport(content)
	for _, text := range texts {
		if err != nil || !strings.Contains(output, text) {
			f.t.Errorf("got %s (%v), want %q", output, err, text)
		}
	}
	if got := f.table(); got != table {
		f.t.Errorf("the table has %s, want %s", got, table)
	}
}

// expectRefusal checks that an import fails with a message that has the text, and changes nothing.
func (f *fixture) expectRefusal(content, text string, args ...string) {
	f.t.Helper()
	state := func() string { return f.table() + f.list("COUNT(*)", "heaviside_published") }
	before := state()
	if output, err := f.runImport(content, args...); err == nil || !strings.Contains(output, text) || state() != before {
		f.t.Errorf("got %s (%v) and %s, want %q and %s", output, err, state(), text, before)
	}
}

func (f *fixture) table() string {
	return f.list("CONCAT(symbol, '=', rate)", "currency ORDER BY symbol")
}

func testImport(t *testing.T, f *fixture) {
	f.start()
	file := "Date,USD,GBP,ISK,\n2024-03-04,1.2,0.8,N/A,\n"
	for i := range 2000 {
		file += time.Date(2024, 3, 1-i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + ",1.25,0.85,150,\n"
	}
	f.expectRefusal(file+"2000-01-01,1,x,1,\n", `line 2003: GBP: "x" is not a number`)
	f.expectRefusal("Date,USD,GBP\n2024-03-01,1,1\n2024-03-04,N/A,0.8\n", "line 3: the newest rates have none for USD")
	f.expectRefusal("Date,USD,GBP\n2024-03-01,1,1e30\n", "line 2: GBP: ")
	f.expectRefusal("symbol,rate\nUSD,1.1684\nGBP,0.87", "line 2: USD is the table's base, so its rate must be 1, not 1.1684; "+
		"if the rates are for one of another currency, name it in a base column")
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	defer elsewhere.Close()
	f.expectRefusal(file, "--history-url", "--history-url", elsewhere.URL)

	const table = "EUR=833.333333333 GBP=666.666666667 USD=1000.000000000"
	for range 2 {
		f.expectImport(file, table, "Set 3 rates of 2024-03-04", "Rebased from EUR to USD",
			"Rounded 2 of them half-even to 12 decimal places", "of 6002 rates (", "6002 rates for 2001 days")
		if got := f.list("CONCAT(COUNT(*), MIN(base))", "heaviside_published"); got != "6002EUR" {
			t.Errorf("the history has %s", got)
		}
	}
	f.expect("/v1/2024-03-03", 200, `"date":"2024-03-01","rates":{"GBP":0.85,"ISK":150,"USD":1.25}`)
	f.expectImport("Date,USD\n2024-03-01,1.6\n", "EUR=625.000000000 GBP=666.666666667 USD=1000.000000000", "has a later day, 2024-03-04")
	f.expect("/v1/2024-03-01", 200, `"rates":{"GBP":0.85,"ISK":150,"USD":1.6}`)
}

func testImportIntoInt(t *testing.T, f *fixture) {
	f.db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s; CREATE TABLE %[1]s.currency (symbol CHAR(3) PRIMARY KEY, rate INT)", f.name))
	f.cfg.Base = "chf"
	f.start()
	f.expectRefusal("symbol,rate\nEUR,1\nBTC,0.00001\n", "line 3: BTC would be 0 at the 3 decimal places")
	f.expectRefusal("symbol,rate\nEURO,1\nAAA,1\n", "line 2: EURO: ")
	f.expectImport("\uFEFFsymbol;rate\r\nEUR;1,0625\r\nGBP;0,8635\r\n", "EUR=1062 GBP=864", "for one CHF", "half-even to 3 decimal places")
	f.expectImport("symbol,rate\nCHF,1.00\nGBP,0.9\n", "CHF=1000 EUR=1062 GBP=900", "Set 2 rates")
	f.expectImport("symbol,rate,base\nCHF,2,EUR\nGBP,0.8,EUR\n", "CHF=1000 EUR=500 GBP=400", "Rebased from EUR to CHF")
}
