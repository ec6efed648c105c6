package importer

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

// A large file goes to the history in several requests. Here each day needs one, and the history already has the first day.
func TestEveryBatchIsJudgedBeforeAnyIsStored(t *testing.T) {
	quotes := rate.Quotes{}
	for i := range batchRates/2 + 1 {
		quotes[rate.Symbol(fmt.Sprint("C", i))] = rate.Par
	}
	file := &ratefile.File{Base: "EUR", Days: []ratefile.Day{
		{Date: "2024-01-01", Rates: quotes}, {Date: "2024-01-02", Rates: quotes}, {Date: "2024-01-03", Rates: rate.Quotes{"USD": rate.Par}},
	}}
	for _, test := range []struct {
		lastAnswer, failure string
		writes              []string
	}{
		{`{"count":1,"added":1}`, "", []string{"/imports", "/history 2024-01-02 2024-01-03"}},
		{`{"count":1,"added":1,"implausible":1}`, "moves 1 rate in the history too far", nil},
	} {
		var mu sync.Mutex
		var writes []string
		var progress strings.Builder
		im := Importer{Progress: &progress, UpdaterURL: serve(t, func(w http.ResponseWriter, r *http.Request) {
			var request struct {
				DryRun bool `json:"dry_run"`
				Quotes map[string]json.RawMessage
			}
			_ = json.NewDecoder(r.Body).Decode(&request) // A GET has no body.
			call, answer := r.URL.Path, `{"verdict":"applied"}`
			for _, day := range file.Days {
				if request.Quotes[day.Date] != nil {
					call += " " + day.Date
					answer = map[string]string{"2024-01-01": `{"count":1}`, "2024-01-03": test.lastAnswer}[day.Date]
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if r.Method == http.MethodPost && !request.DryRun {
				writes = append(writes, call)
			}
			fmt.Fprint(w, answer)
		})}
		outcome, err := im.Import(t.Context(), "rates.csv", file)
		if test.failure != "" {
			expectError(t, err, test.failure)
		} else if err != nil {
			t.Fatal(err)
		}
		mu.Lock()
		if !slices.Equal(writes, test.writes) || !strings.Contains(progress.String(), "checked 50%") {
			t.Errorf("got the writes %q and the progress %q, want %q", writes, &progress, test.writes)
		}
		mu.Unlock()
		var report strings.Builder
		outcome.Report(&report)
		if strings.Contains(report.String(), "--undo") {
			t.Errorf("the updater lists no import, but the report offers an undo:\n%s", &report)
		}
	}
}

func TestTheUpdaterIsToldOfALaterDayInTheHistory(t *testing.T) {
	im := Importer{UpdaterURL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			PresumedDate string `json:"presumed_date"`
		}
		_ = json.NewDecoder(r.Body).Decode(&request) // A GET has no body.
		switch {
		case r.URL.Path == "/history":
			fmt.Fprint(w, `{"count":1,"added":1,"newest":"2026-04-13"}`)
		case request.PresumedDate == "2026-04-13":
			fmt.Fprint(w, `{"verdict":"older"}`)
		default:
			fmt.Fprint(w, `{"verdict":"applied"}`)
		}
	})}
	file := &ratefile.File{Base: "EUR", Days: []ratefile.Day{{Date: "2025-04-14", Rates: rate.Quotes{"USD": rate.Par}}}}
	for _, im.DryRun = range []bool{true, false} {
		if outcome, err := im.Import(t.Context(), "rates.csv", file); err != nil || outcome.table.Verdict != rate.Older {
			t.Errorf("got %+v, %v", outcome, err)
		}
	}
}
