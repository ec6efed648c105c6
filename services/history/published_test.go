package history

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"heaviside/internal/rate"
)

func (f *fixture) expectPost(path, body string, status int, text string) {
	f.t.Helper()
	if code, reply := f.call(http.MethodPost, path, body); code != status || !strings.Contains(reply, text) {
		f.t.Errorf("POST %s %.200s: got %d %s, want %d with %s", path, body, code, reply, status, text)
	}
}

// publishWeek stores a Thursday and a Friday, a Saturday with only USD, a Monday
// on which BGN is no longer published, and a Tuesday with only GBP.
func (f *fixture) publishWeek() {
	f.t.Helper()
	f.expectPost("/history", `{"base":"EUR","import":"week","file":"week.csv","days":{
		"2024-04-04":{"USD":1.2,"GBP":0.81,"JPY":161,"CHF":0.9,"BGN":1.9558},
		"2024-04-05":{"USD":1.25,"GBP":0.8,"JPY":160.125,"CHF":0.9,"BGN":1.9558}, "2024-04-06":{"USD":1.28},
		"2024-04-08":{"USD":1.25,"GBP":0.85,"JPY":162,"CHF":0.95}, "2024-04-09":{"GBP":0.9}}}`, 200, `"added":16`)
}

// publishCrowns stores a source that quotes crowns for 1 or 100 units, on the Friday of [fixture.publishWeek].
func (f *fixture) publishCrowns() {
	f.t.Helper()
	f.expectPost("/history", `{"base":"CZK","import":"cnb","quotes":{"2024-04-05":{"USD":{"units":1,"per":20},
		"EUR":{"units":1,"per":25.2},"HUF":{"units":100,"per":6.4},"GBP":{"units":1,"per":31}}}}`, 200, `"added":4,"replaced":0`)
}

func testPartialDays(_ *testing.T, f *fixture) {
	f.start()
	f.publishWeek()
	for path, want := range map[string]string{
		"/v1/2024-04-06?to=GBP":            `"date":"2024-04-05","rates":{"GBP":0.8}}`,
		"/v1/2024-04-07":                   `"date":"2024-04-06","rates":{"BGN":1.9558,"CHF":0.9,"GBP":0.8,"JPY":160.125,"USD":1.28}}`,
		"/v1/2024-04-06?from=GBP&to=USD":   `"date":"2024-04-06","rates":{"USD":1.6}}`,
		"/v1/latest":                       `"date":"2024-04-09","rates":{"CHF":0.95,"GBP":0.9,"JPY":162,"USD":1.25}}`,
		"/v1/2024-04-06..?to=GBP":          `"rates":{"2024-04-05":{"GBP":0.8},"2024-04-08":{"GBP":0.85},"2024-04-09":{"GBP":0.9}}}`,
		"/v1/2024-04-05..?from=USD&to=BGN": `"rates":{"2024-04-05":{"BGN":1.5646},"2024-04-06":{"BGN":1.528}}}`,
		"/v1/currencies":                   `{"CHF":"Swiss Franc","EUR":"Euro","GBP":"Pound Sterling","JPY":"Yen","USD":"US Dollar"}`,
		"/v2/rate/EUR/GBP?date=2024-04-06": `{"date":"2024-04-05","base":"EUR","quote":"GBP","rate":0.8}`,
		"/days/2024-04-06?symbols=eur,GBP": `{"prices":{"EUR":{"rate":0.78125,"date":"2024-04-06","base":"EUR","quote":{"units":1,"per":1}},` +
			`"GBP":{"rate":0.625,"date":"2024-04-05","base":"EUR","quote":{"units":0.8,"per":1}}}}`,
		"/days/2024-04-09?symbols=BGN":                      `{"prices":{}}`,
		"/currencies/GBP/history?from=2024-04-08":           `"previous":{"time":"2024-04-06T00:00:00Z","rate":0.625,`,
		"/currencies/GBP/history?from=2024-04-09T00:00:01Z": `"points":[],"previous":{"time":"2024-04-09T00:00:00Z","rate":0.72,`,
		"/history/currencies":                               `{"symbols":["BGN","CHF","EUR","GBP","JPY","USD"]}`,
	} {
		f.expect(path, 200, want)
	}
	f.expect("/v1/2024-04-08?to=BGN", 404, "no published rate")
	f.expect("/v2/rate/EUR/BGN", 404, `"status":404`)
	f.expectRates("/currencies/GBP/history?", "0.675 0.64 0.625 0.68 0.72")
	f.expectRates("/currencies/BGN/history?from=2024-04-05", "1.56464 1.52796875")

	// A day with more figures than one query reads does not hide the day before it.
	many := `"USD":1.25`
	for i := range 1300 {
		many += fmt.Sprintf(`,"X%d":1`, i)
	}
	f.expectPost("/history", `{"base":"CAD","days":{"2023-01-02":{`+strings.ReplaceAll(many, "X", "Y")+`},"2023-01-03":{`+many+`}}}`, 200, "")
	f.expect("/v1/2023-01-03?from=CAD&to=Y7", 200, `"date":"2023-01-02"`)

	// With more gaps than are looked up singly, the answer is the same.
	days := `"2020-01-01":{"USD":1,"GBP":2}`
	for i := range maxGapLookups + 2 {
		days += fmt.Sprintf(`,%q:{"GBP":3}`, rate.AddDays("2020-01-02", i))
	}
	f.expectPost("/history", `{"base":"EUR","days":{`+days+`}}`, 200, `"replaced":0`)
	f.expectRates("/currencies/GBP/history?to=2020-12-31", "2"+strings.Repeat(" 3", maxGapLookups+2))
}

func (f *fixture) expectRates(path, want string) {
	f.t.Helper()
	if got := f.readAllPages(path); got != want {
		f.t.Errorf("%s gives %s, want %s", path, got, want)
	}
}

func testSources(_ *testing.T, f *fixture) {
	f.start()
	f.publishWeek()
	f.publishCrowns()
	for path, want := range map[string]string{
		"/v1/2024-04-05?to=USD,HUF,CZK":    `"rates":{"CZK":25.2,"HUF":393.75,"USD":1.25}}`,
		"/days/2024-04-05?symbols=EUR,GBP": `"GBP":{"rate":0.64,"date":"2024-04-05","base":"EUR",`,
		"/days/2024-04-08?symbols=GBP,HUF": `"GBP":{"rate":0.645161290323,"date":"2024-04-05","base":"CZK",`,
		"/days/2024-04-08?symbols=JPY,HUF": `"HUF":{"rate":312.5,"date":"2024-04-05","base":"CZK","quote":{"units":100,"per":6.4}},"JPY":{"rate":129.6,`,
		"/days/2024-04-08":                 `"GBP":{"rate":0.68,"date":"2024-04-08","base":"EUR",`,
		"/days/2024-04-03":                 `{"prices":{"USD":{"rate":1}}}`,
		"/currencies/HUF/history": `"rate":312.5,"base":"USD","source":"published","published":{"base":"CZK","rates":{},` +
			`"quotes":{"HUF":{"units":100,"per":6.4},"USD":{"units":1,"per":20}}},"origin":{"via":"import","import":"cnb"}}`,
	} {
		f.expect(path, 200, want)
	}
	f.expectRates("/currencies/GBP/history?to=2024-04-05", "0.675 0.64")
	for path, cause := range map[string]string{
		"2999-01-01": "in the future", "2024-02-30": "is not a day", "2024-04-05?symbols=,": "must name", "2024-04-05?symbols=E'R": "symbols: ",
	} {
		f.expect("/days/"+path, 400, cause)
	}

	// A source that has long stopped gives way to one that has nearly all its currencies.
	f.expectPost("/history", `{"base":"USD","days":{"2024-06-03":{"GBP":0.7,"JPY":130,"CHF":0.8,"EUR":0.8}}}`, 200, `"added":4`)
	f.expect("/v2/rates?quotes=HUF,JPY", 200, `"quote":"HUF"`)
	f.expectPost("/history", `{"base":"USD","days":{"2024-06-03":{"HUF":300}}}`, 200, `"added":1`)
	f.expect("/v2/rates?quotes=CZK", 200, `[]`)
}

func testUndo(t *testing.T, f *fixture) {
	f.start()
	f.publishWeek()
	const friday, before = "/v1/2024-04-05?to=GBP,NOK", `"rates":{"GBP":0.8}}`
	rupees := `"base":"EUR","import":"bad","days":{"2024-04-05":{"GBP":125.26,"CHF":0.91,"USD":1.25,"NOK":11}}`
	f.expectPost("/history", `{"dry_run":true,`+rupees+`}`, 200, `{"count":4,"newest":"2024-04-09","added":1,"replaced":2,"examples":[`+
		`{"symbol":"GBP","old":0.8,"new":125.26,"date":"2024-04-05","implausible":true},{"symbol":"CHF","old":0.9,"new":0.91,"date":"2024-04-05"}],`+
		`"implausible":1}`)
	f.expectPost("/history", `{`+rupees+`}`, 422, "GBP would be 125.26 for one EUR, but was 0.8")
	f.expectPost("/history", `{"base":"EUR","days":{"2024-04-07":{"USD":93.33}}}`, 422, "but was 1.28 on 2024-04-06")
	f.expect(friday, 200, before)
	// Given figures are not judged by each other, or by a stored one that is far away.
	f.expectPost("/history", `{"base":"EUR","import":"week","days":{"2024-04-17":{"GBP":2},"2024-04-18":{"GBP":4}}}`, 200, `"added":2`)

	// The second import also moves GBP to the table for other quotes.
	for _, order := range [][2]string{{"bad", "worse"}, {"worse", "bad"}} {
		f.expectPost("/history", `{"force":true,`+rupees+`}`, 200, `"added":1,"replaced":2`)
		f.expectPost("/history", `{`+rupees+`}`, 200, `"added":0,"replaced":0`)
		f.expectPost("/history", `{"base":"EUR","import":"worse","reason":"typo","quotes":{"2024-04-05":{"GBP":{"units":250,"per":2}}}}`, 200, `"replaced":1`)
		f.expect("/currencies/GBP/history?from=2024-04-05&limit=1", 200, `"origin":{"via":"import","import":"worse","reason":"typo"}`)
		f.expectPost("/history/imports/"+order[0]+"/undo", `{"dry_run":true}`, 200, `"restored":1}`)
		f.expect(friday, 200, `"rates":{"GBP":125,"NOK":11}}`)
		f.expectPost("/history/imports/"+order[0]+"/undo", "", 200, `"restored":1}`)
		f.expect(friday, 200, map[string]string{"bad": `{"GBP":125}`, "worse": `{"GBP":125.26,"NOK":11}`}[order[0]])
		f.expectPost("/history/imports/"+order[1]+"/undo", `{"reason":"oops"}`, 200, `"removed":`)
		f.expect(friday, 200, before)
		f.expect("/currencies/GBP/history?from=2024-04-05&limit=1", 200, `"origin":{"via":"import","import":"week","file":"week.csv"}`)
	}
	f.expectPost("/history/imports/bad/undo", "{}", 200, `{"removed":0,"restored":0}`)
	f.expectPost("/history/imports/b%27d/undo", "{}", 400, "hyphens")
	f.expectPost("/history/imports/week/undo", "{}", 200, `{"removed":18,"restored":0}`)

	// Imports that run at once still form a chain, so undoing them all leaves nothing.
	var imports sync.WaitGroup
	for i := range 6 {
		imports.Go(func() {
			f.expectPost("/history", fmt.Sprintf(`{"base":"EUR","import":"i%d","days":{"2024-04-05":{"GBP":0.8%[1]d}}}`, i), 200, "")
		})
	}
	imports.Wait()
	if got := f.list("COUNT(*)", "heaviside_replaced_quotes WHERE replaced = '{}'"); got != "1" {
		t.Errorf("%s imports added the figure", got)
	}
	for i := range 6 {
		f.expectPost(fmt.Sprintf("/history/imports/i%d/undo", i), "", 200, "")
	}
	f.expect("/history/currencies", 200, `{"symbols":[]}`)
}

// testTableGrants runs the history with grants that name only the tables of its first release.
func testTableGrants(t *testing.T, f *fixture) {
	user := "history_by_table"
	f.db.Exec(t, fmt.Sprintf(`CREATE DATABASE %[1]s; CREATE USER %[2]s IDENTIFIED BY 'secret'; GRANT CREATE ON %[1]s.* TO %[2]s;
		GRANT CREATE, DROP, SELECT, INSERT ON %[1]s.heaviside_migrations TO %[2]s; GRANT CREATE, SELECT, INSERT ON %[1]s.heaviside_changes TO %[2]s`,
		f.name, user))
	for _, table := range []string{"last_rates", "cursor", "published", "indexed"} {
		f.db.Exec(t, fmt.Sprintf("GRANT CREATE, SELECT, INSERT, UPDATE ON %s.heaviside_%s TO %s", f.name, table, user))
	}
	f.cfg.DSN = fmt.Sprintf("%s:secret@tcp(%s:%d)/%s", user, f.db.Host, f.db.Port, f.name)
	s := f.newService()
	f.serve(s)
	f.run(s)
	f.publishWeek()
	f.send("", "insert", 1712700000, `"data":{"symbol":"GBP","rate":700,"detail":null}`)
	f.send("", "delete", 1712800000, data("GBP", 700))
	f.waitForChanges("GBP=0.7 GBP=")
	f.expect("/v1/2024-04-06?to=GBP", 200, `{"GBP":0.8}`)
	f.expect("/days/2024-04-09?symbols=GBP", 200, `{"rate":0.7,"date":"2024-04-09"}`)
	f.expectRates("/currencies/GBP/history?from=2024-04-09", "0.72 0.7 null")
	f.expectPost("/history", `{"base":"EUR","import":"a"}`, 200, `"notes":["The history cannot undo an import until you run: GRANT`)
	f.expectPost("/history", `{"base":"CZK","days":{"2024-04-05":{"USD":0.05}}}`, 503, "GRANT SELECT, INSERT, UPDATE, DELETE ON")
	f.expectPost("/history/imports/week/undo", "", 503, "GRANT")

	f.db.Exec(t, s.missingGrants())
	f.publishCrowns()
	f.expectPost("/history/imports/cnb/undo", "", 200, `"removed":4`)
	f.expect("/currencies/GBP/history?limit=1", 200, `"origin":{"via":"import"}`)
}
