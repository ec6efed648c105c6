package reader_test

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"heaviside/services/reader"
)

// quoted returns a record for [fixture.write] that an import would cause.
func quoted(symbol, stored, date, base, units, per string) string {
	return fmt.Sprintf(`%s=%s {"date":%q,"base":%q,"quote":{"units":%s,"per":%s}}`, symbol, stored, date, base, units, per)
}

// expect checks a status, and that the body has a text, without waiting. It returns the response's header.
func (f *fixture) expect(path string, status int, text string) http.Header {
	f.t.Helper()
	response := f.get(f.t.Context(), path, "", "")
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status || !strings.Contains(string(body), text) {
		f.t.Errorf("%s gives %d %s, %v; want %d %s", path, response.StatusCode, body, err, status, text)
	}
	return response.Header
}

// serve writes records, and waits until the reader is ready.
func (f *fixture) serve(records ...string) {
	f.write(records...)
	f.report(1, 0, 0)
	f.await("/currencies", http.StatusOK, "")
}

func TestConvert(t *testing.T) {
	f := newFixture(t)
	f.serve("EUR=0.8", "GBP=0.7", "TRI=3", "TWO=2", "NIL=0", "NEG=-1", "XAU=0.0002", "IQD=1310.12345", "HUF=310.125", "JPY=150.5")
	for query, want := range map[string]string{
		"from=eur&to=GBP&amount=100":                             `{"from":"EUR","to":"GBP","amount":100,"rate":0.875,"result":87.5,"date":null}`,
		"from=USD&to=EUR":                                        `"amount":1,"rate":0.8,"result":0.8,`,
		"from=TRI&to=USD&amount=3000000000000":                   `"rate":0.333333333333,"result":1000000000000,`,
		"from=TWO&to=USD&amount=0.000000000005":                  `"result":0.000000000002,`,
		"from=TWO&to=USD&amount=-0.000000000007":                 `"result":-0.000000000004,`,
		"from=TRI&to=USD&rounding=up":                            `"rate":0.333333333333,"result":0.333333333334,"date":null}`,
		"from=USD&to=JPY&round=minor":                            `"result":150,"date":null,"minor_units":0,"rounding":"half-even"}`,
		"from=USD&to=JPY&round=minor&rounding=half-up":           `"result":151,"date":null,"minor_units":0,"rounding":"half-up"}`,
		"from=USD&to=IQD&round=minor":                            `"result":1310.123,`,
		"from=USD&to=HUF&round=minor":                            `"result":310.12,`,
		"from=TWO&to=USD&round=minor&amount=0.01000000000000002": `"result":0.01,`, // Rounding to 12 places first would give a tie.
	} {
		f.expect("/convert?"+query, http.StatusOK, want)
	}
	if got := f.expect("/convert?from=USD&to=EUR&round=minor&rounding=floor", http.StatusOK, "").Get(reader.RoundingHeader); got != "floor to 2 decimal places" {
		t.Errorf("the rounding is %q", got)
	}
	for query, want := range map[string]string{
		"from=EUR":                        "both",
		"from=EUR&to=GBP&amount=1,5":      "amount",
		"from=EUR&to=GBP&amount=1e400":    "amount",
		"from=EUR&to=GBP&amount=":         "amount is empty",
		"from=EUR&to=GBP&date":            "date is empty",
		"from=EUR&to=GBP&after=":          "after is empty",
		"from=EUR&to=GBP&to=JPY":          "to is given 2 times",
		"from=EUR&to=GBP&amount=1;5":      "malformed",
		"from=EUR&to=GBP&amount=5%":       "malformed",
		"from=EUR&to=GBP&round=2":         "only be minor",
		"from=EUR&to=GBP&rounding=banker": "half-down",
		"from=EUR&to=XAU&round=minor":     "no minor unit",
		"from=EUR&to=TRI&round=minor":     "no minor unit",
		"from=EUR&to=GBP&date=2023-02-29": "2024-01-31",
		"from=EUR&to=GBP&date=2024-02-29": "--history-url",
	} {
		f.expect("/convert?"+query, http.StatusBadRequest, want)
	}
	f.expect("/convert?from=EUR&to=XXX", http.StatusNotFound, "XXX")
	f.expect("/convert?from=NIL&to=EUR", http.StatusUnprocessableEntity, "NIL")
	f.expect("/convert?from=EUR&to=NEG", http.StatusUnprocessableEntity, "NEG")

	f.expect("/currencies?base=two", http.StatusOK, `"NEG":-0.5,"NIL":0,"TRI":1.5,"TWO":1,"USD":0.5,"XAU":0.0001}`)
	f.expect("/currencies?base=TRI", http.StatusOK, `"TRI":1,"TWO":0.666666666667,`)
	f.expect("/currencies?base=USD", http.StatusOK, `"TWO":2,"USD":1,"XAU":0.0002}`)
	f.expect("/currencies?base=", http.StatusBadRequest, "base is empty")
	f.expect("/currencies?base=EUR&base=GBP", http.StatusBadRequest, "2 times")
	f.expect("/currencies?base=XXX", http.StatusNotFound, "XXX")
	f.expect("/currencies?base=NIL", http.StatusUnprocessableEntity, "NIL")
	f.write("USD=2")
	f.await("/currencies?base=TRI", http.StatusOK, `"USD":0.666666666667`)
	f.expect("/currencies?base=USD", http.StatusOK, `"TWO":1,"USD":1,`)
}

func TestPublishedFigures(t *testing.T) {
	f := newFixture(t)
	f.serve(
		quoted("EUR", "0.855871276960", "2026-04-10", "EUR", "1", "1"),
		quoted("USD", "1", "2026-04-10", "EUR", "1.1684", "1"),
		quoted("JPY", "159.833960972270", "2026-04-13", "EUR", "186.75", "1"),
		quoted("CZK", "20", "2026-04-09", "CZK", "1", "1"),
		quoted("HUF", "320", "2026-04-09", "CZK", "100", "6.251"),
		quoted("CAD", "1.38", "2026-04-08", "USD", "1.3800000000000001", "1"),
		`CHF=0.8 {"date":"2026-04-14"}`, `OLD=2 {"date":"2025-12-31","retired":true}`, "GBP=0.75",
	)
	for query, want := range map[string]string{
		"from=EUR&to=JPY&amount=2":                `"rate":186.75,"result":373.5,"date":"2026-04-13"}`,
		"from=EUR&to=JPY&amount=0.00000000000001": `"result":0.0000000000018675,`,
		"from=JPY&to=EUR&amount=1":                `"result":0.005354752343,`,
		"from=EUR&to=USD&amount=100":              `"result":116.84,"date":"2026-04-10"}`, // The base's row has the only figure.
		"from=USD&to=JPY":                         `"date":"2026-04-10"}`,
		"from=HUF&to=CZK&amount=0.000000000001":   `"rate":0.06251,"result":0.00000000000006251,`,
		"from=CZK&to=HUF":                         `"result":15.997440409534,`,
		"from=USD&to=CAD&amount=3":                `"rate":1.3800000000000001,"result":4.1400000000000003,"date":"2026-04-08"}`,
		"from=USD&to=CHF":                         `"result":0.8,"date":"2026-04-14"}`,
		"from=CHF&to=HUF":                         `"result":400,"date":"2026-04-09"}`,
		"from=CHF&to=GBP":                         `"date":null}`,
		"from=CHF&to=OLD":                         `"date":"2025-12-31","retired":["OLD"]}`,
	} {
		f.expect("/convert?"+query, http.StatusOK, want)
	}
	f.expect("/currencies?base=EUR", http.StatusOK, `"JPY":186.75,"OLD":2.3368,"USD":1.1684}`)
}

func TestTheBaseNeedsNoRowFromTheSameSource(t *testing.T) {
	f := newFixture(t)
	f.serve(
		`EUR=0.85587127696 {"date":"2026-04-10","base":"EUR","quote":{"units":1,"per":1},"anchor":{"units":1.1684,"per":1}}`,
		quoted("JPY", "159.83396097227", "2026-04-10", "EUR", "186.75", "1"),
		quoted("CAD", "1.38", "2026-04-13", "USD", "1.3800000000000001", "1"),
		quoted("USD", "1", "2026-04-09", "CZK", "1", "20"),
	)
	check := func() {
		f.expect("/convert?from=EUR&to=USD&amount=100", http.StatusOK, `"result":116.84,"date":"2026-04-10"}`)
		f.expect("/convert?from=JPY&to=USD&amount=18675000000", http.StatusOK, `"result":116840000,"date":"2026-04-10"}`)
		f.expect("/convert?from=USD&to=CAD", http.StatusOK, `"result":1.3800000000000001,"date":"2026-04-13"}`)
		f.expect("/currencies?base=EUR", http.StatusOK, `"USD":1.1684}`)
	}
	check()
	f.write("USD")
	f.await("/currencies/USD", http.StatusNotFound, "USD")
	check()
}

func TestFiguresWithDifferentAnchors(t *testing.T) {
	f := newFixture(t)
	f.serve(
		quoted("USD", "1", "2026-04-10", "EUR", "1.1684", "1"), `EUR=0.900000000001 {"date":"2026-04-11"}`,
		`GBP=0.783000000001 {"date":"2026-04-12","base":"EUR","quote":{"units":0.87,"per":1},"anchor":{"units":1,"per":0.900000000001}}`,
	)
	f.expect("/convert?from=USD&to=GBP", http.StatusOK, `"result":0.783000000001,`)
	f.expect("/convert?from=EUR&to=GBP&amount=100", http.StatusOK, `"result":87,"date":"2026-04-12"}`)
}

// The expected values come from long division in a decimal library, which shares no arithmetic with the reader's fractions.
func TestConversionsMatchThePublishedFigures(t *testing.T) {
	f := newFixture(t)
	random := rand.New(rand.NewPCG(15, 4217))
	arithmetic := apd.BaseContext.WithPrecision(80)
	// compute returns a times b divided by c, rounded to some places.
	compute := func(a, b, c *apd.Decimal, places int32, mode apd.Rounder) string {
		var result apd.Decimal
		context := *arithmetic
		context.Rounding = mode
		steps := apd.MakeErrDecimal(&context)
		steps.Quo(&result, steps.Mul(&result, a, b), c)
		// Quantize ignores the mode for a value far below the last place, so two units are added first. That keeps the parity.
		offset := apd.New(2*int64(result.Sign()), -places)
		steps.Sub(&result, steps.Quantize(&result, steps.Add(&result, &result, offset), -places), offset)
		f.must(steps.Err())
		result.Reduce(&result)
		return result.Text('f')
	}
	minorUnits := map[string]int32{"EUR": 2, "USD": 2, "JPY": 0, "GBP": 2, "HUF": 2, "IDR": 2, "ISK": 0, "KRW": 0, "KWD": 3, "CHF": 2, "TRY": 2}
	symbols := strings.Fields("EUR USD JPY GBP HUF IDR ISK KRW KWD CHF TRY")
	modes := []apd.Rounder{apd.RoundHalfEven, apd.RoundHalfUp, apd.RoundHalfDown, apd.RoundUp, apd.RoundDown, apd.RoundCeiling, apd.RoundFloor}
	one := apd.New(1, 0)
	for day := 1; day <= 6; day++ {
		date := fmt.Sprintf("2026-04-%02d", day)
		figures := map[string]*apd.Decimal{"EUR": one}
		for _, symbol := range symbols[1:] {
			figures[symbol] = apd.New(10_000+random.Int64N(90_000), -random.Int32N(6))
		}
		var records []string
		for symbol, figure := range figures {
			records = append(records, quoted(symbol, compute(one, figure, figures["USD"], 12, apd.RoundHalfEven), date, "EUR", figure.Text('f'), "1"))
		}
		f.serve(records...)
		f.await("/status", http.StatusOK, date)
		for range 100 {
			from, to := symbols[random.IntN(len(symbols))], symbols[random.IntN(len(symbols))]
			amount := apd.New(random.Int64N(2001)-1000, 0)
			if random.IntN(2) == 0 {
				amount = apd.New(random.Int64N(1e12), -random.Int32N(14))
			}
			expect := func(from, more, result string) {
				f.expect(fmt.Sprintf("/convert?from=%s&to=%s&amount=%s%s", from, to, amount.Text('f'), more), http.StatusOK, `"result":`+result+`,"date":"`+date)
			}
			expect("EUR", "", compute(amount, figures[to], one, 30, apd.RoundDown))
			mode := modes[random.IntN(len(modes))]
			for _, from := range []string{"EUR", from} {
				expect(from, "&round=minor&rounding="+strings.ReplaceAll(string(mode), "_", "-"), compute(amount, figures[to], figures[from], minorUnits[to], mode))
			}
		}
	}
}

func TestConvertAtADate(t *testing.T) {
	history := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, status := `{"prices":{}}`, http.StatusOK
		switch r.URL.Path + " " + r.URL.Query().Get("symbols") {
		case "/past/days/2020-03-15 EUR,JPY", "/past/days/2020-03-15 USD,JPY":
			body = `{"prices":{"EUR":{"date":"2020-03-13","base":"EUR","quote":{"units":1,"per":1}},
				"JPY":{"date":"2020-03-13","base":"EUR","quote":{"units":119.11,"per":1}}}}`
		case "/past/days/2020-03-15 USD,CHF":
			body = `{"prices":{"CHF":{"rate":0.95,"date":"2020-02-01"}}}`
		case "/past/days/2999-01-01 EUR,JPY":
			body, status = `{"message":"that day is in the future"}`, http.StatusBadRequest
		case "/past/days/2020-01-01 EUR,JPY":
			body, status = `{"message":"no route"}`, http.StatusNotFound
		case "/past/days/2020-01-02 EUR,JPY":
			body = `{"status":"another service"}`
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(history.Close)
	day, err := reader.HistoryAt(history.URL+"/past/", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	f := newFixtureWith(t, reader.Config{Day: day})
	f.serve("EUR=0.8", "JPY=150", "GBP=0.7")
	f.expect("/convert?from=eur&to=JPY&amount=50&date=2020-03-15&round=minor", http.StatusOK, `"rate":119.11,"result":5956,"date":"2020-03-13"`)
	f.expect("/convert?from=USD&to=CHF&date=2020-03-15", http.StatusOK, `"result":0.95,"date":"2020-02-01"`)
	f.expect("/convert?from=USD&to=JPY&date=2020-03-15", http.StatusNotFound, "no source has rates for both")
	f.expect("/convert?from=USD&to=GBP&date=2020-03-15", http.StatusNotFound, `GBP\" on 2020-03-15`)
	f.expect("/convert?from=A,B&to=GBP&date=2020-03-15", http.StatusBadRequest, "symbol")
	f.expect("/convert?from=EUR&to=JPY&date=2999-01-01", http.StatusBadRequest, "future")
	f.expect("/convert?from=EUR&to=JPY&date=2020-01-01", http.StatusServiceUnavailable, "history")
	f.expect("/convert?from=EUR&to=JPY&date=2020-01-02", http.StatusServiceUnavailable, "history")
	history.Close()
	f.expect("/convert?from=EUR&to=JPY&date=2020-03-15", http.StatusServiceUnavailable, "history")
	f.expect("/convert?from=EUR&to=JPY", http.StatusOK, `"result":187.5,`)

	if _, err := reader.HistoryAt("history:8093", nil); err == nil || !strings.Contains(err.Error(), "--history-url") {
		t.Errorf("an address with no scheme gives %v", err)
	}
}
