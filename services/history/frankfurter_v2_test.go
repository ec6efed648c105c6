package history

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func testFrankfurterV2(t *testing.T, f *fixture) {
	f.start()
	for _, path := range []string{"rates", "currencies", "providers"} {
		f.expect("/v2/"+path, 200, "[]")
	}
	f.publishWeek()
	f.publishCrowns()
	// Each wanted row is "day of April, quote, rate".
	for query, want := range map[string]string{
		"providers=ecb": "08,CHF,0.95 09,EUR,1.0 09,GBP,0.9 08,JPY,162 08,USD,1.25",
		"date=2024-4-7T10:00:00Z&quotes=usd,JPY,USD,NOK":      "05,JPY,160.125 06,USD,1.28",
		"date=20240405&base=huf&quotes=CZK,HUF&_=1":           "05,CZK,0.064 05,HUF,1.0",
		"date=2024-04-05&quotes=USD&providers=CZK":            "05,USD,1.26",
		"from=2024-04-07&quotes=USD,GBP":                      "05,GBP,0.8 06,USD,1.28 08,GBP,0.85 08,USD,1.25 09,GBP,0.9",
		"from=2024-04-05&to=2024-04-08&quotes=GBP&group=WEEK": "01,GBP,0.805 08,GBP,0.875",
		"from=2024-03-01&quotes=GBP,EUR&group=month":          "01,EUR,1.0 01,GBP,0.84",
		"from=2024-04-08&to=2024-04-05":                       "",
		"date=2999-01-01":                                     "",
		"date=1999-01-01":                                     "",
		"base=NOK":                                            "",
	} {
		_, body := f.call(http.MethodGet, "/v2/rates.csv?"+query, "")
		var got []string
		for _, line := range strings.Split(body, "\n")[1:] {
			cells := strings.Split(strings.TrimPrefix(line, "2024-04-"), ",")
			got = append(got, cells[0]+","+cells[2]+","+cells[3])
		}
		if !strings.HasPrefix(body, "date,base,quote,rate") || strings.Join(got, " ") != want {
			t.Errorf("%s gives %s, want %s", query, body, want)
		}
	}
	const gbp = `{"date":"2024-04-09","base":"EUR","quote":"GBP","rate":0.9`
	for path, want := range map[string]string{
		"rates?quotes=GBP":                      "[" + gbp + "}]",
		"providers/ecb/rates?quotes=GBP":        "[" + gbp + "}]",
		"rate/eur/gbp?expand=providers":         gbp + `,"providers":[{"key":"EUR","date":"2024-04-09","rate":0.9}]}`,
		"rates.csv?quotes=GBP&expand=providers": "date,base,quote,rate,providers\n2024-04-09,EUR,GBP,0.9,EUR:0.9",
		"providers/czk/rate/GBP/CZK":            `"rate":31}`,
		"rate/EUR/EUR":                          `"rate":1.0}`,
		"currencies?anything=1":                 `[{"iso_code":"CHF","iso_numeric":"756","name":"Swiss Franc",`,
		"currencies?scope=all":                  `[{"iso_code":"BGN",`,
		"currencies?providers=CZK":              `[{"iso_code":"CZK",`,
		"currency/gbp":                          `"symbol":"£","start_date":"2024-04-04","end_date":"2024-04-09","providers":["CZK","EUR"]}`,
		"providers":                             `"pivot_currency":"CZK","start_date":"2024-04-05","end_date":"2024-04-05","currencies":["CZK","EUR",`,
		"providers/ECB":                         `{"key":"EUR",`,
	} {
		f.expect("/v2/"+path, 200, want)
	}
	for query, cause := range map[string]string{
		"amount=2": "unknown parameter: amount", "date=soon": "invalid date", "date=2024-04-05&to=2024-04-06": "conflicting params",
		"group=year": "invalid group", "expand=all": "invalid expand: all", "quotes=USD,QQQ": "invalid currency: QQQ", "base=840": "invalid currency",
		"providers=ECB,TCMB": `the provider \"TCMB\" is not served`,
	} {
		f.expect("/v2/rates?"+query, 422, cause)
	}
	f.expect("/v2/providers/ECB/rates?providers=CZK", 422, `"status":422`)
	for _, path := range []string{"providers/BOC/rates", "providers/,", "currency/NOK", "rate/EUR/NOK"} {
		f.expect("/v2/"+path, 404, `"status":404`)
	}

	response, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/v2/rates?quotes=GBP", nil)
	request.Header.Set("Accept", ndjsonType)
	f.handler.ServeHTTP(response, request)
	if header := response.Header(); response.Body.String() != gbp+"}\n" || header.Get("Content-Type") != ndjsonType ||
		header.Get("Access-Control-Allow-Origin") != "*" {
		t.Errorf("got %v %s", header, response.Body)
	}

	f.expectPost("/history", `{"base":"EUR","days":{"2024-04-09":{"IRR":30000000}}}`, 200, "")
	f.expect("/v2/rate/IRR/EUR", 200, `"rate":0.000000033333}`)
}
