package history

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"
)

// Routes adds the route for a currency's history, the route that stores published
// rates, and the routes of Frankfurter's API.
func (s *Service) Routes(e *echo.Echo) {
	e.GET("/currencies/:symbol/history", s.jsonHandler(s.getHistory))
	e.POST("/history", s.jsonHandler(s.postPublished))
	// Frankfurter's clients include web pages, and published rates are public.
	e.GET("/v1/currencies", s.jsonHandler(s.getCurrencyNames), allowAnyOrigin)
	e.GET("/v1/:date", s.jsonHandler(s.getQuote), allowAnyOrigin)
}

func allowAnyOrigin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, "*")
		return next(c)
	}
}

// jsonHandler runs handle with a timeout, and sends its result as JSON. An error
// that has no HTTP status is taken to come from MySQL, and is sent as 503.
func (s *Service) jsonHandler(handle func(context.Context, echo.Context) (any, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !s.migrated.Load() {
			return httpErrorf(http.StatusServiceUnavailable, "the history is not yet connected to MySQL")
		}
		ctx, cancel := context.WithTimeout(c.Request().Context(), mysqlTimeout)
		defer cancel()
		result, err := handle(ctx, c)
		switch {
		case err == nil:
			return c.JSON(http.StatusOK, result)
		case errors.As(err, new(*echo.HTTPError)):
			return err
		default:
			return httpErrorf(http.StatusServiceUnavailable, "the history's MySQL did not answer: %v", err)
		}
	}
}

// httpErrorf returns an error that the client receives with the given status.
func httpErrorf(status int, format string, args ...any) error {
	return echo.NewHTTPError(status, fmt.Sprintf(format, args...))
}
