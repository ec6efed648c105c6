package page

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"heaviside/internal/web"
)

func TestFiles(t *testing.T) {
	router := web.Handler(web.Config{}, New(Config{}))
	for path, wantType := range map[string]string{
		"/": "text/html", "/static/main.js": "javascript", "/static/uplot/LICENSE": "text/plain",
		"/static/": "", "/static/uplot": "", "/static/../page.go": "", "/static/missing.js": "",
	} {
		reply := httptest.NewRecorder()
		router.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		if wantType == "" {
			if reply.Code != http.StatusNotFound {
				t.Errorf("%s: got %d, want 404", path, reply.Code)
			}
			continue
		}
		gotType := reply.Header().Get("Content-Type")
		policy := reply.Header().Get("Content-Security-Policy")
		strictPolicy := strings.HasPrefix(policy, "default-src 'none'") && !strings.Contains(policy, "unsafe")
		if !strings.Contains(gotType, wantType) || !strictPolicy {
			t.Errorf("%s: got type %q and policy %q", path, gotType, policy)
		}
	}
}
