package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"heaviside/internal/web"
)

func TestOnlyARouteThatIsServedAndDescribedHasItsQueryChecked(t *testing.T) {
	router := web.Handler(web.Config{})
	for _, path := range []string{"/currencies", "/api/my-pipeline"} {
		router.GET(path, func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	}
	for line, want := range map[string]int{
		"GET /currencies?typo=1":      http.StatusBadRequest,
		"GET /api/my-pipeline?mine=1": http.StatusOK,
		"GET /table?typo=1":           http.StatusNotFound,
		"PUT /currencies?typo=1":      http.StatusMethodNotAllowed,
		"HEAD /currencies?base=EUR":   http.StatusMethodNotAllowed,
	} {
		method, path, _ := strings.Cut(line, " ")
		reply := httptest.NewRecorder()
		router.ServeHTTP(reply, httptest.NewRequest(method, "http://localhost"+path, nil))
		if reply.Code != want {
			t.Errorf("%s: got %d %s, want %d", line, reply.Code, reply.Body, want)
		}
	}
}
