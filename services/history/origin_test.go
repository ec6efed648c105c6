package history

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// origins lists where the changes of a symbol came from.
func (f *fixture) origins(symbol string) string {
	f.t.Helper()
	var history series
	_, body := f.call(http.MethodGet, "/currencies/"+symbol+"/history", "")
	if err := json.Unmarshal([]byte(body), &history); err != nil {
		f.t.Fatal(err)
	}
	var origins []string
	for _, p := range history.Points {
		if p.Source != sourcePublished {
			origins = append(origins, jsonText(p.Origin))
		}
	}
	return strings.Join(origins, " ")
}

// row returns the "data" member of a message about a row whose detail describes its rate, and has these members too.
func row(symbol string, units int, members string) string {
	detail := fmt.Sprintf(`{"rate":%d,%s}`, units, members)
	return fmt.Sprintf(`"data":{"symbol":%q,"rate":%d000,"detail":%q}`, symbol, units, detail)
}

func testOrigins(t *testing.T, f *fixture) {
	f.start()
	f.db.Exec(t, "INSERT INTO "+f.name+`.heaviside_deletions (symbol, rate, written, unix_time, origin)
		VALUES ('AAA', '2', 7, 100, '{"via":"api","reason":"gone"}')`)
	byAPI := row("AAA", 2, `"written":7,"via":"api","reason":"<b>"`)
	f.send("", "insert", 100, data("AAA", 1000)) // the table has no detail column yet
	f.send("", "update", 100, byAPI+`,"old":{"rate":1000,"detail":null}`)
	f.send("", "update", 100, data("AAA", 3000)+`,"old":{"rate":2000}`)
	f.send("", "update", 100, byAPI+`,"old":{"rate":3000}`) // plain SQL makes the old detail fit again
	f.send("", "delete", 101, byAPI)
	f.send("", "insert", 101, row("AAA", 2, `"written":8,"via":"something else"`))
	f.send("", "delete", 101, row("AAA", 2, `"written":8`))
	f.send("", "bootstrap-insert", 102, row("AAA", 4, `"written":9,"via":"import","import":"i","file":"f.csv"`))
	f.waitForChanges("AAA=1 AAA=2 AAA=3 AAA=2 AAA= AAA=2 AAA= AAA=4")
	const want = `null {"via":"api","reason":"\u003cb\u003e"} {"via":"sql"} {"via":"sql"} {"via":"api","reason":"gone"} ` +
		`{"via":"sql"} {"via":"sql"} {"via":"import","import":"i","file":"f.csv"}`
	if got := f.origins("AAA"); got != want {
		t.Errorf("got\n%s, want\n%s", got, want)
	}
}

func testDayWithChanges(_ *testing.T, f *fixture) {
	f.start()
	f.publishWeek()
	const imported = `"via":"import","import":"week","date":"2024-04-05","base":"EUR","quote":{"units":1,"per":1}`
	f.send("", "insert", noon("2024-04-05"), data("JPY", 100_000))
	f.send("", "insert", noon("2024-04-06"), row("BGN", 2, imported))
	f.send("", "insert", noon("2024-04-06"), row("CHF", 2, imported))
	f.send("", "insert", noon("2024-04-06"), row("USD", 1, `"via":"api","date":"2024-04-06"`))
	f.send("", "delete", noon("2024-04-10"), data("JPY", 100_000))
	f.send("", "insert", noon("2024-04-10"), row("GBP", 5, `"via":"import","import":"list","date":"2024-04-10"`))
	f.waitForChanges("JPY=100 BGN=2 CHF=2 USD=1 JPY= GBP=5")
	for path, want := range map[string]string{
		"04?symbols=JPY": `"JPY":{"rate":134.166666666667,"date":"2024-04-04",`,
		"07?symbols=JPY": `"JPY":{"rate":100,"date":"2024-04-05"}`,
		"08?symbols=JPY": `"JPY":{"rate":129.6,"date":"2024-04-08",`,
		"10?symbols=JPY": `{"prices":{}}`,
		"07":             `"CHF":{"rate":0.703125,"date":"2024-04-05","base":"EUR","quote":{"units":0.9,"per":1}}`,
		"07?symbols=USD": `"quote":{"units":1.28,"per":1}`,
		"08?symbols=BGN": `{"prices":{}}`,
		"10":             `"GBP":{"rate":5,"date":"2024-04-10"}`,
	} {
		f.expect("/days/2024-04-"+path, 200, want)
	}
	f.send("", "insert", noon("2024-04-12"), row("GBP", 6, `"via":"undo","import":"list","date":"2024-04-01"`))
	f.waitForChanges("JPY=100 BGN=2 CHF=2 USD=1 JPY= GBP=5 GBP=6")
	for _, date := range []string{"2024-04-10", "2024-04-12"} {
		f.expect("/days/"+date, 200, `"GBP":{"rate":0.72,"date":"2024-04-09",`)
	}
}
