//go:build opensearch

package history

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// TestOpenSearch is run by scripts/test-opensearch, which starts the cluster.
func TestOpenSearch(t *testing.T) {
	r := newRig(t, testenv.MySQL(t))
	r.cfg.Elasticsearch, r.cfg.Index = os.Getenv("HEAVISIDE_TEST_OPENSEARCH"), strings.ToLower(r.name)
	index, err := newSearchIndex(r.cfg.Elasticsearch, r.cfg.Index)
	if err != nil {
		t.Fatalf("HEAVISIDE_TEST_OPENSEARCH: %v", err)
	}
	// wait lists the documents that match a query and were written at least so many times.
	wait := func(query string, version int, want string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			var answer struct {
				Hits struct {
					Hits []struct {
						Version int      `json:"_version"`
						Source  document `json:"_source"`
					}
				}
			}
			err := index.call(t.Context(), http.MethodPost, "/_search", []byte(`{"version":true,"sort":["sequence"],"query":`+query+`}`), &answer)
			var got []string
			for _, hit := range answer.Hits.Hits {
				if d := hit.Source; hit.Version >= version {
					got = append(got, fmt.Sprintf("%s=%s@%d", d.Symbol, d.RateText, d.Time.Unix()))
				} else {
					got = append(got, "new")
				}
			}
			if err == nil && strings.Join(got, " ") != want {
				err = fmt.Errorf("the index has %q, want %s", got, want)
			}
			return err
		})
	}
	const every, all = `{"match_all":{}}`, "EUR=0.9@10 EUR=@20 ECU=0.8@20 ECU=@30"
	stop := r.start()
	r.send("", "insert", 10, data("EUR", 900))
	r.send("", "update", 20, data("ECU", 800)+`,"old":{"symbol":"EUR"}`)
	r.send("", "delete", 30, data("ECU", 800))
	wait(every, 1, all)
	wait(`{"range":{"rate":{"gt":0.85}}}`, 1, "EUR=0.9@10")
	wait(`{"bool":{"filter":[{"term":{"symbol":"ECU"}},{"term":{"deleted":true}},{"range":{"time":{"gt":"1970-01-01T00:00:25Z"}}}]}}`, 1, "ECU=@30")

	// As after a crash between the cluster's answer and the note of it.
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	r.db.Exec(t, "DELETE FROM "+r.name+".heaviside_indexed")
	r.start()
	r.start()
	wait(every, 2, all)

	if err := index.call(t.Context(), http.MethodDelete, "", nil, new(any)); err != nil {
		t.Fatal(err)
	}
	wait(every, 1, all)
}
