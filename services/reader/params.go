package reader

import (
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"
)

func badRequest(format string, args ...any) error {
	return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

// queryParam is like echo's QueryParam, but allocates nothing if there is no query.
// It returns "" only for an absent parameter, since package web refuses an empty one.
func queryParam(c echo.Context, name string) string {
	if c.Request().URL.RawQuery == "" {
		return ""
	}
	return c.QueryParam(name)
}
