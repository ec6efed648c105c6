package bench

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"
)

func TestCeilings(t *testing.T) {
	r := &results{Scale: 1, Runs: map[string]map[string][]figures{}}
	r.add("mirror"+updatesSuffix, heaviside, figures{peakMiB: 351})
	r.add("visible", directRoute, figures{p50: 0.5})
	for _, want := range []string{"| 351 (one run) |  |  |  | at most 350 | **missed** |", "| 0.5 (one run) |  |  |  | at most 1 | met |"} {
		if !strings.Contains(r.markdown(), want) {
			t.Errorf("no %q in:\n%s", want, r.markdown())
		}
	}
	r.Scale = 0.1
	if strings.Contains(r.markdown(), "**missed**") {
		t.Errorf("a bound for a million rows was applied to fewer:\n%s", r.markdown())
	}
}

func TestReport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	// Each entry stands for one run of scripts/bench, whose results join the earlier ones.
	for _, run := range []struct {
		contestant   string
		rate, memory float64
	}{
		{heaviside, 900_000, 30}, {heaviside, 500_000, 30}, {heaviside, 800_000, 30}, {confluentClient, 1_000_000, 0},
		{"maxwell, defaults", 20_000, 400}, {"maxwell, tuned", 100_000, 900}, {"debezium, tuned", 50_000, 500},
	} {
		r, err := loadResults(path)
		if err != nil {
			t.Fatal(err)
		}
		r.add("narrow", run.contestant, figures{rate: run.rate, peakMiB: run.memory})
		if err := r.save(path); err != nil {
			t.Fatal(err)
		}
	}
	r, err := loadResults(path)
	if err != nil {
		t.Fatal(err)
	}
	page, err := insertReport("head\n"+reportBegins+"stale\n"+reportEnds+"foot\n", r.markdown())
	if err != nil || strings.Contains(page, "stale") || !strings.HasPrefix(page, "head\n") || !strings.HasSuffix(page, "foot\n") {
		t.Fatalf("%v:\n%s", err, page)
	}
	for _, want := range []string{
		"| 800,000 (500,000 to 900,000) | maxwell, tuned | 100,000 (one run) | 8× | at least 10× | **missed** |",
		"| confluent-kafka-go | 1,000,000 (one run) | 0.8× | at least 0.7× | met |",
		"| maxwell, defaults | 400 (one run) | 0.075× | at most 0.1× | met |",
		"| at least 5× | not measured |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("no %q in:\n%s", want, page)
		}
	}
	var chart struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(r.chart()), &chart); err != nil || len(chart.Bars) != 1+2*3 {
		t.Errorf("%v: want a background and two panels of three bars:\n%s", err, r.chart())
	}
	if _, err := insertReport("no marks", ""); err == nil {
		t.Error("a page without the marker lines was accepted")
	}
}
