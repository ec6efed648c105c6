package reader

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
)

func badRequest(format string, args ...any) error {
	return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

// readParams parses a request's query, in which each of the named parameters must be absent, or have one value that is not empty.
// Echo's own parser would drop a pair that it cannot read, such as amount=1;5, and the default would then apply.
func readParams(c echo.Context, names ...string) (url.Values, error) {
	params, err := url.ParseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query is malformed: %v", err)
	}
	for _, name := range names {
		switch values := params[name]; {
		case len(values) > 1:
			return nil, badRequest("the parameter %s is given %d times; give it once", name, len(values))
		case len(values) == 1 && values[0] == "":
			return nil, badRequest("the parameter %s is empty; give it a value, or leave it out", name)
		}
	}
	return params, nil
}

// readParam is [readParams] for one parameter. It returns "" if that is absent, and allocates nothing if there is no query.
func readParam(c echo.Context, name string) (string, error) {
	if c.Request().URL.RawQuery == "" {
		return "", nil
	}
	params, err := readParams(c, name)
	return params.Get(name), err
}
