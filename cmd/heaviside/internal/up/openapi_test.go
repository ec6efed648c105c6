package up

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/prometheus/client_golang/prometheus"

	"heaviside/internal/kafka"
	"heaviside/internal/openapi"
	"heaviside/internal/web"
	"heaviside/services/tailer"
)

// servicesOfUp returns the services of `heaviside up`. They are never run, so they connect to no server.
func servicesOfUp(t *testing.T) []web.Service {
	t.Helper()
	s := &stack{cfg: Config{
		DSN:     "user@tcp(127.0.0.1:1)/cdc",
		Kafka:   kafka.Config{Brokers: "127.0.0.1:1"},
		Metrics: prometheus.NewRegistry(),
		Tailer:  tailer.DefaultConfig(),
	}}
	services, err := s.services()
	if err != nil {
		t.Fatal(err)
	}
	return services
}

// describedRoutes maps each route, in echo's syntax, to its operation's id.
func describedRoutes(doc *openapi3.T) map[string]string {
	routes := map[string]string{}
	for path, item := range doc.Paths.Map() {
		paths, ok := item.Extensions["x-routes"].([]any)
		if !ok {
			paths = []any{strings.NewReplacer("{", ":", "}", "").Replace(path)}
		}
		for method, operation := range item.Operations() {
			for _, path := range paths {
				routes[method+" "+path.(string)] = operation.OperationID
			}
		}
	}
	return routes
}

func loadOpenAPISource(t *testing.T) *openapi3.T {
	t.Helper()
	source, err := openapi.Whole()
	if err != nil {
		t.Fatal(err)
	}
	doc, err := openapi3.NewLoader().LoadFromData(source)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestOpenAPIDescribesEveryRouteAndNoOther(t *testing.T) {
	described := describedRoutes(loadOpenAPISource(t))
	for _, route := range web.Handler(web.Config{}, servicesOfUp(t)...).Routes() {
		name := route.Method + " " + route.Path
		if described[name] == "" {
			t.Errorf("%s is missing from internal/openapi", name)
		}
		delete(described, name)
	}
	for name := range described {
		t.Errorf("internal/openapi describes %s, which up does not serve", name)
	}
}

func TestAServiceAloneServesItsPartOfTheOpenAPIDocument(t *testing.T) {
	described := describedRoutes(loadOpenAPISource(t))
	for _, service := range servicesOfUp(t) {
		router := web.Handler(web.Config{}, service)
		reply := httptest.NewRecorder()
		router.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
		doc, err := openapi3.NewLoader().LoadFromData(reply.Body.Bytes())
		if err != nil {
			t.Fatalf("%T: %v", service, err)
		}
		if err := doc.Validate(t.Context()); err != nil {
			t.Fatalf("%T: %v", service, err)
		}
		var want []string
		for _, route := range router.Routes() {
			want = append(want, described[route.Method+" "+route.Path])
		}
		slices.Sort(want)
		if got := slices.Sorted(maps.Values(describedRoutes(doc))); !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("%T describes %v, want %v", service, got, want)
		}
	}
}
