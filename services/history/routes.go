package history

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"heaviside/binlog"
)

// Routes adds the history's own routes, and those of Frankfurter's API.
func (s *Service) Routes(e *echo.Echo) {
	e.GET("/currencies/:symbol/history", s.jsonHandler(s.getHistory))
	e.GET("/days/:date", s.jsonHandler(s.getDay))
	e.GET("/history/currencies", s.jsonHandler(s.getSymbols))
	e.POST("/history", s.jsonHandler(s.postPublished))
	e.POST("/history/imports/:id/undo", s.jsonHandler(s.postUndo))

	// Frankfurter's clients include web pages, and published rates are public.
	e.GET("/v1/currencies", s.jsonHandler(s.getCurrencyNames), allowAnyOrigin)
	e.GET("/v1/:date", s.jsonHandler(s.getQuote), allowAnyOrigin)
	for path, handler := range map[string]echo.HandlerFunc{
		"/rates":                                 s.getRecords,
		"/rates.csv":                             s.getRecords,
		"/rate/:base/:quote":                     s.jsonHandler(s.getRecord),
		"/currencies":                            s.jsonHandler(s.getCurrencies),
		"/currency/:code":                        s.jsonHandler(s.getCurrency),
		"/providers":                             s.jsonHandler(s.getProviders),
		"/providers/:provider":                   s.jsonHandler(s.getProvider),
		"/providers/:provider/rates":             s.getRecords,
		"/providers/:provider/rates.csv":         s.getRecords,
		"/providers/:provider/rate/:base/:quote": s.jsonHandler(s.getRecord),
	} {
		e.GET("/v2"+path, handler, allowAnyOrigin, statusInErrors)
	}
}

// statusInErrors gives errors the body that they have in Frankfurter's v2.
func statusInErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		if refusal, ok := errors.AsType[*echo.HTTPError](err); ok {
			return c.JSON(refusal.Code, echo.Map{"status": refusal.Code, "message": refusal.Message})
		}
		return err
	}
}

func allowAnyOrigin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, "*")
		return next(c)
	}
}

// jsonHandler runs handle as [Service.withMySQL] does, and sends its result as JSON.
func (s *Service) jsonHandler(handle func(context.Context, echo.Context) (any, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		var result any
		err := s.withMySQL(c.Request().Context(), func(ctx context.Context) (err error) {
			result, err = handle(ctx, c)
			return err
		})
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, result)
	}
}

// withMySQL runs a request's work with a timeout. An error that has no HTTP status is taken to come from MySQL, and gets 503.
func (s *Service) withMySQL(ctx context.Context, work func(context.Context) error) error {
	if !s.migrated.Load() {
		return httpErrorf(http.StatusServiceUnavailable, "the history is not yet connected to MySQL")
	}
	ctx, cancel := context.WithTimeout(ctx, mysqlTimeout)
	defer cancel()
	switch err := work(ctx); {
	case err == nil || errors.As(err, new(*echo.HTTPError)):
		return err
	case binlog.Denied(err):
		return httpErrorf(http.StatusServiceUnavailable, "the history's MySQL refused: %v; run: %s", err, s.missingGrants())
	default:
		return httpErrorf(http.StatusServiceUnavailable, "the history's MySQL did not answer: %v", err)
	}
}

// httpErrorf returns an error that the client receives with the given status.
func httpErrorf(status int, format string, args ...any) error {
	return echo.NewHTTPError(status, fmt.Sprintf(format, args...))
}

// splitList returns the entries of a comma-separated parameter, in upper case. It returns nil if there are none.
func splitList(text string) []string {
	var entries []string
	for entry := range strings.SplitSeq(text, ",") {
		if trimmed := strings.TrimSpace(entry); trimmed != "" {
			entries = append(entries, strings.ToUpper(trimmed))
		}
	}
	return entries
}
