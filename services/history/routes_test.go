package history

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// publish stores four days of published rates.
func (f *fixture) publish() {
	f.t.Helper()
	code, body := f.call(http.MethodPost, "/history", `{"base":"EUR","days":{
		"2024-03-01":{"USD":"1.25","GBP":"0.85123","IDR":"17000.55","ISK":"150"},
		"2024-03-04":{"USD":"1.2","GBP":"0.8"}, "2024-03-05":{"GBP":"0.9"}, "2024-03-06":{"USD":"1.5","GBP":"0.75"}}}`)
	if want := `{"count":9,"newest":"2024-03-06","added":9,"replaced":0}`; code != http.StatusOK || body != want {
		f.t.Fatalf("got %d %s, want %s", code, body, want)
	}
}

// readAllPages reads every page of a history, and lists the rates.
func (f *fixture) readAllPages(path string) string {
	f.t.Helper()
	var rates []string
	pageParameter := ""
	for {
		var page series
		code, body := f.call(http.MethodGet, path+pageParameter, "")
		if err := json.Unmarshal([]byte(body), &page); err != nil || code != http.StatusOK {
			f.t.Fatalf("GET %s: %d %s", path, code, body)
		}
		for _, p := range page.Points {
			text, _ := json.Marshal(p.Rate)
			rates = append(rates, string(text))
		}
		if page.Next == "" {
			return strings.Join(rates, " ")
		}
		pageParameter = "&page=" + page.Next
	}
}

func testSeries(t *testing.T, f *fixture) {
	f.start()
	f.publish()
	const march4 = 1709510400
	for i, ts := range []int{march4, march4 + 60, march4 + 60, march4 + 86399} {
		f.send("", "update", ts, data("GBP", 1000*(i+1)))
	}
	f.send("", "delete", march4+10*86400, data("GBP", 4000))
	f.waitForChanges("GBP=1 GBP=2 GBP=3 GBP=4 GBP=")

	const all = "0.680984 0.666666666667 1 2 3 4 0.75 0.5 null"
	for query, want := range map[string]string{
		"": all, "limit=1": all, "limit=3": all, "points=9": all,
		"from=2024-03-04&to=2024-03-04&limit=2":                      "0.666666666667 1 2 3 4",
		"from=2024-03-04T01:00:01+01:00&to=2024-03-04T00:01:00.999Z": "2 3",
		"from=2025-01-01": "", "points=1": "null", "points=3": "0.75 0.5 null", "points=2&to=2024-03-05": "0.680984 0.75",
	} {
		if got := f.readAllPages("/currencies/gbp/history?" + query); got != want {
			t.Errorf("%s gives %s, want %s", query, got, want)
		}
	}
	f.expect("/currencies/GBP/history?limit=1", 200, `{"symbol":"GBP","base":"USD","points":[{"time":"2024-03-01T00:00:00Z","rate":0.680984,"base":"USD",`+
		`"source":"published","published":{"base":"EUR","rates":{"GBP":0.85123,"USD":1.25}},"origin":{"via":"import"}}],"next":"`)
	f.expect("/currencies/EUR/history?to=2024-03-01", 200, `"rate":0.8,`)
	f.expect("/currencies/ISK/history?from=2025-01-01", 200, `"points":[]`)
	f.expect("/currencies/GBP/history?points=2", 200, `"thinned":true`)
	for _, symbol := range []string{"XXX", "%C3%89%27", "%FF"} {
		f.expect("/currencies/"+symbol+"/history", 404, "no history")
	}
	for query, cause := range map[string]string{
		"from=yesterday": "from must be", "to=2024-02-30": "to must be", "from=2024-02-02&to=2024-02-01": "later", "limit=0": "1 to 10000",
		"points=10001": "1 to 10000", "points=1&limit=1": "does not go with", "page=1_2x": "malformed",
	} {
		f.expect("/currencies/GBP/history?"+query, 400, cause)
	}
}

func testFrankfurter(_ *testing.T, f *fixture) {
	f.start()
	f.expect("/v1/latest", 404, "heaviside import")
	f.expect("/v1/currencies", 200, "{}")
	f.publish()
	for path, want := range map[string]string{
		"latest":                         `{"amount":1.0,"base":"EUR","date":"2024-03-06","rates":{"GBP":0.75,"IDR":17000.55,"ISK":150,"USD":1.5}}`,
		"2024-03-03?symbols=idr,GBP,XXX": `{"amount":1.0,"base":"EUR","date":"2024-03-01","rates":{"GBP":0.85123,"IDR":17000.55}}`,
		"2024-03-01?base=usd": `{"amount":1.0,"base":"USD","date":"2024-03-01",` +
			`"rates":{"EUR":0.8,"GBP":0.68098,"IDR":13600,"ISK":120}}`,
		"2024-03-01?from=IDR&to=USD":        `"rates":{"USD":0.000074}}`,
		"latest?amount=2.5&from=GBP&to=EUR": `{"amount":2.5,"base":"GBP","date":"2024-03-06","rates":{"EUR":3.3333}}`,
		"2024-03-02..2024-03-04?to=USD": `{"amount":1.0,"base":"EUR","start_date":"2024-03-01","end_date":"2024-03-04",` +
			`"rates":{"2024-03-01":{"USD":1.25},"2024-03-04":{"USD":1.2}}}`,
		"2024-03-04..?from=USD&to=GBP":  `"end_date":"2024-03-06","rates":{"2024-03-04":{"GBP":0.66667},"2024-03-05":{"GBP":0.75},"2024-03-06":{"GBP":0.5}}}`,
		"1999-01-01..2024-03-01?to=ISK": `"start_date":"2024-03-01"`,
		"currencies":                    `{"EUR":"Euro","GBP":"Pound Sterling","IDR":"Rupiah","ISK":"Iceland Krona","USD":"US Dollar"}`,
	} {
		f.expect("/v1/"+path, 200, want)
	}
	for path, reason := range map[string]string{
		"2024-02-29":                   "there are no rates on that day; the published ones run from 2024-03-01 to 2024-03-06",
		"2999-01-01..":                 "there are no rates in that range",
		"latest?from=XXX":              `the base \"XXX\" has no published rate on that day`,
		"latest?from=XXX&to=USD":       `the base \"XXX\"`,
		"latest?to=NOK":                `\"NOK\" has no published rate against EUR on that day`,
		"2024-03-01..?from=USD&to=XXX": `\"XXX\" has no published rate against USD in that range`,
	} {
		f.expect("/v1/"+path, 404, `{"message":"not found: `+reason)
	}
	for status, paths := range map[int][]string{
		404: {"2999-01-01", "latest?from=%27", "latest?to=%27", "soon"},
		422: {"2024-02-30", "2024-03-04..2024-03-01", "latest?amount=0", "latest?amount=x", "latest?amount=1e300", "latest?from=usd&to=USD"},
	} {
		for _, path := range paths {
			f.expect("/v1/"+path, status, `{"message":`)
		}
	}
}

func testPublishedRefusals(t *testing.T, f *fixture) {
	f.start()
	for day, cause := range map[string]string{
		`"2024-3-1":{"USD":1}`: "not a date", `"2999-01-01":{"USD":1}`: "not a date", `"2024-03-02":{"EUR":1}`: "leave it out",
		`"2024-03-02":{"USD":0}`: "positive", `"2024-03-02":{"USD":1e99}`: "over 40",
	} {
		code, body := f.call(http.MethodPost, "/history", fmt.Sprintf(`{"base":"EUR","days":{"2024-03-01":{"USD":1},%s}}`, day))
		if code != 400 || !strings.Contains(body, cause) {
			t.Errorf("%s: got %d %s", day, code, body)
		}
	}
	for members, cause := range map[string]string{
		`"days":{}`: "base is missing", `"base":"EUR","import":"a b"`: "hyphens", `"base":"EUR","reason":"` + strings.Repeat("é", 201) + `"`: "over 200",
		`"base":"EUR","file":"` + strings.Repeat("f", 2001) + `"`:                                          "over 2000",
		`"base":"EUR","quotes":{"2024-03-01":{"USD":{"units":1}}}`:                                         "both units and per",
		`"base":"EUR","days":{"2024-03-01":{"USD":1}},"quotes":{"2024-03-01":{"USD":{"units":1,"per":1}}}`: "both days and quotes",
	} {
		f.expectPost("/history", "{"+members+"}", 400, cause)
	}
	if got := f.list("COUNT(*)", "heaviside_published"); got != "0" {
		t.Errorf("%s rates were stored", got)
	}
}
