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
	f := newFixture(t, testenv.MySQL(t))
	f.cfg.Elasticsearch = os.Getenv("HEAVISIDE_TEST_OPENSEARCH")
	f.cfg.Index = strings.ToLower(f.name)
	index, err := newSearchIndex(f.cfg.Elasticsearch, f.cfg.Index)
	if err != nil {
		t.Fatalf("HEAVISIDE_TEST_OPENSEARCH: %v", err)
	}
	// wait waits until the documents that match a query are as wanted, and each has been written at least version times.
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
	const matchAll = `{"match_all":{}}`
	const all = "EUR=0.9@10 EUR=@20 ECU=0.8@20 ECU=@30"
	stop := f.start()
	f.send("", "insert", 10, data("EUR", 900))
	f.send("", "update", 20, data("ECU", 800)+`,"old":{"symbol":"EUR"}`)
	f.send("", "delete", 30, data("ECU", 800))
	wait(matchAll, 1, all)
	wait(`{"range":{"rate":{"gt":0.85}}}`, 1, "EUR=0.9@10")
	wait(`{"bool":{"filter":[{"term":{"symbol":"ECU"}},{"term":{"deleted":true}},`+
		`{"range":{"time":{"gt":"1970-01-01T00:00:25Z"}}}]}}`, 1, "ECU=@30")

	// Imitate a crash after the cluster has confirmed the documents, and before heaviside_indexed is written.
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	f.db.Exec(t, "DELETE FROM "+f.name+".heaviside_indexed")
	f.start()
	f.start()
	wait(matchAll, 2, all)

	if err := index.call(t.Context(), http.MethodDelete, "", nil, new(any)); err != nil {
		t.Fatal(err)
	}
	wait(matchAll, 1, all)
}
