package reader_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"heaviside/services/reader"
)

func TestDatesAndRetiredCurrencies(t *testing.T) {
	metrics := prometheus.NewRegistry()
	f := newFixtureWith(t, reader.Config{Metrics: metrics})
	gauge := func(name string) float64 {
		families, err := metrics.Gather()
		f.must(err)
		for _, family := range families {
			if family.GetName() == "heaviside_reader_"+name {
				return family.GetMetric()[0].GetGauge().GetValue()
			}
		}
		t.Fatalf("there is no metric %s", name)
		return 0
	}
	expectHeaders := func(path, date, retired string) {
		t.Helper()
		header := f.expect(path, http.StatusOK, "")
		if header.Get(reader.RatesDateHeader) != date || header.Get(reader.RetiredHeader) != retired {
			t.Errorf("%s has the headers %v; want %q and %q", path, header, date, retired)
		}
	}
	dated := func(symbol, date string) string { return fmt.Sprintf(`%s=1 {"date":%q}`, symbol, date) }

	// Records of an earlier release have no detail. An unreadable detail costs only the date.
	f.serve("EUR=0.8", dated("BAD", "yesterday"), "WORSE=2 {", dated("USD", "2001-01-01"))
	f.expect("/currencies", http.StatusOK, `{"BAD":1,"EUR":0.8,"USD":1,"WORSE":2}`)
	f.expect("/status", http.StatusOK, `"rates_date":null,"oldest_rates_date":null,"rates_age_seconds":null,"retired":[]`)
	expectHeaders("/currencies", "", "")
	if age := gauge("rates_age_seconds"); !math.IsNaN(age) {
		t.Errorf("the age is %v", age)
	}

	f.write(dated("EUR", "2020-01-01"), dated("EUR", "2026-04-13"), dated("GBP", "2026-04-10"), dated("CHF", "2026-04-10"),
		`HRK=7 {"date":"2022-12-30","retired":true}`, `BGN=2 {"date":"2025-12-31","retired":true}`)
	f.await("/status", http.StatusOK, `"rates_date":"2026-04-13","oldest_rates_date":"2026-04-10"`)
	expectHeaders("/currencies", "2026-04-10", "BGN, HRK")
	expectHeaders("/currencies?base=EUR", "2026-04-10", "BGN, HRK")
	expectHeaders("/currencies/eur", "2026-04-13", "")
	expectHeaders("/currencies/HRK", "2022-12-30", "HRK")
	f.expect("/currencies/HRK", http.StatusOK, `{"symbol":"HRK","rate":7}`)

	response := f.get(t.Context(), "/status", "", "")
	defer response.Body.Close()
	var status reader.Status
	f.must(json.NewDecoder(response.Body).Decode(&status))
	want := time.Since(time.Date(2026, 4, 13, 0, 0, 0, 0, time.UTC)).Seconds()
	for _, got := range []float64{float64(*status.RatesAgeSeconds), gauge("rates_age_seconds"), gauge("oldest_rates_age_seconds") - 3*24*3600} {
		if !(math.Abs(got-want) < 60) {
			t.Errorf("the age is %v; want %v", got, want)
		}
	}

	f.write("GBP", "GBP", "HRK", dated("BGN", "2026-04-14"))
	f.await("/status", http.StatusOK, `"rates_date":"2026-04-14","oldest_rates_date":"2026-04-10"`)
	expectHeaders("/currencies", "2026-04-10", "")
	f.write("CHF=1")
	f.await("/status", http.StatusOK, `"oldest_rates_date":"2026-04-13"`)

	var many []string
	for i := range 201 {
		many = append(many, fmt.Sprintf(`R%03d=1 {"retired":true}`, i))
	}
	f.write(many...)
	f.await("/status", http.StatusOK, `"R200"]`)
	if retired := f.expect("/currencies", http.StatusOK, "").Get(reader.RetiredHeader); !strings.HasSuffix(retired, "R198, R199") {
		t.Errorf("the header is %q", retired)
	}
}
