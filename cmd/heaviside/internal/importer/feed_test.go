package importer

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

func newTestFeed(t *testing.T, arg string, every time.Duration) *Feed {
	t.Helper()
	feed, err := NewFeed(newSource(t, arg), every, slog.New(slog.NewTextHandler(t.Output(), nil)), nil)
	if err != nil {
		t.Fatal(err)
	}
	return feed
}

func TestAVersionIsRememberedOnlyOnceItIsImported(t *testing.T) {
	for _, validator := range []string{"ETag", "Last-Modified", "none"} {
		t.Run(validator, func(t *testing.T) {
			var verdict atomic.Value
			var downloads, writes atomic.Int32
			updater := serve(t, func(w http.ResponseWriter, r *http.Request) {
				var request rate.Import
				if err := json.NewDecoder(r.Body).Decode(&request); err != nil || verdict.Load() == "down" {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				if !request.DryRun {
					writes.Add(1)
				}
				fmt.Fprintf(w, `{"verdict":%q}`, verdict.Load())
			})
			source := serve(t, func(w http.ResponseWriter, r *http.Request) {
				const modified = "Mon, 01 Jan 2024 15:00:00 GMT"
				if r.Header.Get("If-None-Match") == `"1"` || r.Header.Get("If-Modified-Since") == modified {
					w.WriteHeader(http.StatusNotModified)
					return
				}
				downloads.Add(1)
				w.Header().Set(validator, map[string]string{"ETag": `"1"`, "Last-Modified": modified}[validator])
				fmt.Fprint(w, plainList)
			})

			feed := newTestFeed(t, source, time.Second)
			for _, step := range [][2]string{{"down", roundFailed}, {"implausible", roundRefused}, {"applied", roundImported}, {"applied", roundUnchanged}} {
				verdict.Store(step[0])
				if got, err := feed.round(t.Context(), Importer{UpdaterURL: updater}); got != step[1] {
					t.Errorf("with an updater that says %s, the round was %s (%v), want %s", step[0], got, err, step[1])
				}
			}
			wantDownloads := int32(3)
			if validator == "none" {
				wantDownloads = 4
			}
			if downloads.Load() != wantDownloads || writes.Load() != 1 {
				t.Errorf("got %d downloads and %d writes, want %d and 1", downloads.Load(), writes.Load(), wantDownloads)
			}
		})
	}
}

func TestBackoff(t *testing.T) {
	const remote = "https://rates.invalid/daily" // It is never fetched.
	for _, test := range []struct {
		every, retryAfter time.Duration
		failures          int
		want              time.Duration
	}{
		{time.Hour, 0, 1, time.Minute},
		{time.Hour, 0, 4, 8 * time.Minute},
		{time.Hour, 0, 1000, time.Hour},
		{time.Minute, 0, 1000, 30 * time.Minute},
		{time.Hour, time.Second, 1, time.Minute},
		{time.Hour, 5 * time.Hour, 1, 5 * time.Hour},
	} {
		feed := newTestFeed(t, remote, test.every)
		err := feed.source.withoutSecrets(&statusError{code: http.StatusTooManyRequests, retryAfter: test.retryAfter})
		if got := feed.backoff(test.failures, err); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAFeedThatCannotWorkIsRefused(t *testing.T) {
	for _, test := range []struct {
		arg, date string
		every     time.Duration
		want      string
	}{
		{"https://rates.invalid/daily", "", 59 * time.Second, "at least 1m0s"},
		{"rates.csv", "", time.Millisecond, "at least 1s"},
		{"rates.csv", "", -time.Hour, "at least 1s"},
		{"rates.csv", "2024-01-31", time.Hour, "--file-date"},
		{"-", "", time.Hour, "standard input"},
	} {
		source, err := NewSource(test.arg, strings.NewReader(""), ratefile.Options{Date: test.date})
		if err != nil {
			t.Fatal(err)
		}
		_, err = NewFeed(source, test.every, slog.Default(), nil)
		expectError(t, err, test.want)
	}
}

func TestAServersTextCannotControlTheTerminal(t *testing.T) {
	const text = `"a\u001b[2J\nb"`
	im := Importer{UpdaterURL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"imports":[{"id":"1","file":%[1]s,"reason":%[1]s}],"verdict":"applied","notes":[%[1]s],"token":%[1]s}`, text)
	})}
	file, err := ratefile.Read(strings.NewReader(plainList), ratefile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := im.Import(t.Context(), "list", file)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	outcome.Report(&out)
	if err := im.List(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	if err := im.Undo(t.Context(), "last", &out); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Contains(got, "\x1b") || strings.Contains(got, "\nb") || strings.Count(got, "a\uFFFD[2J\uFFFDb") != 7 {
		t.Errorf("got %q", got)
	}
}
