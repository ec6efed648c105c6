package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"heaviside/internal/openapi"
)

// newQueryCheck returns a function that refuses a query with a parameter that the route's OpenAPI description lacks.
// Ignoring a misspelled parameter would give a right-looking answer to another question.
// So would ignoring an empty or repeated one, or a pair that echo cannot parse, such as amount=1;5.
// A route with no description, such as that of a pipeline that someone has just added, is not checked.
func newQueryCheck(router *echo.Echo) func(echo.Context) error {
	// By the first request, every service has added its routes.
	parameters := sync.OnceValues(func() (map[openapi.Route]openapi.Query, error) { return openapi.QueryParameters(router.Routes()) })
	return func(c echo.Context) error {
		request := c.Request()
		if request.URL.RawQuery == "" {
			return nil
		}
		byRoute, err := parameters()
		known, isStrict := byRoute[openapi.Route{Method: request.Method, Path: c.Path()}]
		if err != nil || !isStrict {
			return err
		}
		if problem := queryProblem(request.URL.RawQuery, known); problem != "" {
			return echo.NewHTTPError(http.StatusBadRequest, problem)
		}
		return nil
	}
}

// queryProblem says what is wrong with a query, if anything. A name that begins with _ is allowed, since clients add such names to bypass caches.
func queryProblem(rawQuery string, known openapi.Query) string {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return fmt.Sprintf("the query is malformed: %v; percent-encode each value, as %%25 for %%", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case strings.HasPrefix(name, "_"):
		case len(known.Names) == 0:
			return fmt.Sprintf("the parameter %.60q is not known; this route takes none", name)
		case !slices.Contains(known.Names, name):
			return fmt.Sprintf("the parameter %.60q is not known; this route takes %s", name, strings.Join(known.Names, ", "))
		case len(query[name]) > 1:
			return fmt.Sprintf("the parameter %s is given %d times; give it once", name, len(query[name]))
		case query[name][0] == "" && !slices.Contains(known.MayBeEmpty, name):
			return fmt.Sprintf("the parameter %s is empty; give it a value, or leave it out", name)
		}
	}
	return ""
}
