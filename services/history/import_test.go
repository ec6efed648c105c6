package history

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/test/testenv"

	"heaviside/internal/rate"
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

// expectImport imports a file whose rates are for one unit of base, and checks the currency table.
func (f *fixture) expectImport(content, base, table string) {
	f.t.Helper()
	if output, err := f.runImport(content, "--file-base", base, "--file-direction", "per-base"); err != nil {
		f.t.Errorf("got %s (%v)", output, err)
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
	for i := range 100 {
		file += rate.AddDays("2024-03-01", -i) + ",1.25,0.85,150,\n"
	}
	f.expectRefusal(file+"2000-01-01,1,x,1,\n", `line 103: GBP: "x" is not a number`, "--file-base", "EUR", "--file-direction", "per-base")
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	defer elsewhere.Close()
	f.expectRefusal(file, "--history-url", "--file-base", "EUR", "--file-direction", "per-base", "--history-url", elsewhere.URL)

	const table = "EUR=833.333333333 GBP=666.666666667 ISK=125000.000000000 USD=1000.000000000"
	for range 2 {
		f.expectImport(file, "EUR", table)
		if got := f.list("CONCAT(COUNT(*), MIN(base))", "heaviside_published"); got != "302EUR" {
			t.Errorf("the history has %s", got)
		}
	}
	f.expect("/v1/2024-03-03", 200, `"date":"2024-03-01","rates":{"GBP":0.85,"ISK":150,"USD":1.25}`)
	f.expectRefusal("Date,USD\n2024-03-01,93.33\n", "implausible", "--file-base", "EUR", "--file-direction", "per-base")

	// An older file corrects the history, and leaves the table.
	f.expectImport("Date,USD\n2024-03-01,1.3\n", "EUR", table)
	f.expect("/v1/2024-03-01", 200, `"rates":{"GBP":0.85,"ISK":150,"USD":1.3}`)
}

func testImportIntoInt(t *testing.T, f *fixture) {
	f.db.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s; CREATE TABLE %[1]s.currency (symbol CHAR(3) PRIMARY KEY, rate INT)", f.name))
	f.cfg.Base = "chf"
	f.start()
	f.expectRefusal("symbol,rate\nEUR,1\nBTC,0.00001\n", "3 decimal places")
	f.expectRefusal("symbol,rate\nEURO,1\nAAA,1\n", "line 2: EURO: ")
	f.expectImport("\uFEFFsymbol;rate\r\nEUR;1,0625\r\nGBP;0,8635\r\n", "CHF", "CHF=1000 EUR=1062 GBP=864")
	f.expectImport("symbol,rate\nCHF,1.00\nGBP,0.9\n", "CHF", "CHF=1000 EUR=1062 GBP=900")
	f.expectImport("symbol,rate,base\nCHF,0.8,EUR\nGBP,0.8,EUR\n", "EUR", "CHF=1000 EUR=1250 GBP=1000")
}
