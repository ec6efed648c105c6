package history

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"heaviside/test/testenv"
)

// testIndexFaults uses a fake search cluster that fails twice. TestOpenSearch uses a real cluster.
func testIndexFaults(t *testing.T, f *fixture) {
	var mu sync.Mutex
	var sent []string
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if _, password, _ := request.BasicAuth(); password != "p@ss" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if request.Method == http.MethodGet {
			fmt.Fprint(w, `{"x":{"settings":{"index":{"uuid":"u"}}}}`)
			return
		}
		var action struct {
			Index struct {
				ID string `json:"_id"`
			}
		}
		var doc document
		lines := json.NewDecoder(request.Body)
		_, _ = lines.Decode(&action), lines.Decode(&doc)
		if got := jsonText(doc.Origin); got != `{"via":"api","reason":"new"}` {
			t.Errorf("the document's origin is %s", got)
		}
		sent = append(sent, action.Index.ID)
		switch len(sent) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			fmt.Fprint(w, `{"errors":true,"items":[{"index":{"status":429,"error":{"type":"rejected"}}}]}`)
		default:
			fmt.Fprint(w, `{"items":[{"index":{"status":201}}]}`)
		}
	}))
	defer cluster.Close()
	f.cfg.Elasticsearch = strings.Replace(cluster.URL, "//", "//me:p%40ss@", 1)
	f.start()
	f.send("", "insert", 1, row("EUR", 2, `"via":"api","reason":"new"`))
	testenv.Eventually(t, func() error {
		if f.list("change_id", "heaviside_indexed") == "" {
			return fmt.Errorf("nothing is indexed of %s", f.changes())
		}
		return nil
	})
	mu.Lock()
	defer mu.Unlock()
	if len(sent) != 3 || len(slices.Compact(slices.Clone(sent))) != 1 || !strings.HasSuffix(sent[0], ":EUR") {
		t.Errorf("got the ids %q, want one three times", sent)
	}
}

func TestSearchErrorsHideThePassword(t *testing.T) {
	for _, address := range []string{
		"me:hunter2@host:9200", "http://me:hunter2/x@host", "http://me:12/hunter2@host", "http://me:1#hunter2@host", "ftp://me:hunter2@host",
	} {
		if _, err := newSearchIndex(address, DefaultIndex); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
	index, err := newSearchIndex("http://me:hunter2@"+testenv.FreeAddr(t), DefaultIndex)
	if err == nil {
		_, err = index.ensure(t.Context())
	}
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
