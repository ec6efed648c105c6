package web

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"heaviside/internal/openapi"
)

// NewRouter returns a router that has no route yet, and applies the rules that all routes share.
// It ignores unknown query parameters, as the port that stands in for Maxwell's must.
func NewRouter(cfg Config) *echo.Echo {
	return withRules(echo.New(), cfg, func(echo.Context) error { return nil })
}

func withRules(e *echo.Echo, cfg Config, checkQuery func(echo.Context) error) *echo.Echo {
	e.HTTPErrorHandler = errorHandler(cmp.Or(cfg.Log, slog.Default()))
	e.Pre(decodePath)
	e.Use(commonMiddleware(newWriteGuard(cfg), checkQuery))
	return e
}

// Handler returns the router for a set of services: their own routes, and the routes and rules that all services share.
// It does not run the services. [Server.Serve] does that, and serves this router.
func Handler(cfg Config, services ...Service) *echo.Echo {
	e := echo.New()
	withRules(e, cfg, newQueryCheck(e))
	e.GET("/healthz", func(c echo.Context) error {
		return c.JSON(http.StatusOK, echo.Map{"status": "alive"})
	})
	e.GET("/readyz", func(c echo.Context) error {
		if err := Ready(services...); err != nil {
			return echo.NewHTTPError(http.StatusServiceUnavailable, err.Error())
		}
		return c.JSON(http.StatusOK, echo.Map{"status": "ready"})
	})
	metrics := cfg.Metrics
	if metrics == nil {
		metrics = prometheus.Gatherers{}
	}
	e.GET("/metrics", echo.WrapHandler(promhttp.HandlerFor(metrics, promhttp.HandlerOpts{})))
	e.GET("/openapi.json", openapi.Handler(e))
	for _, service := range services {
		service.Routes(e)
	}
	return e
}

// Ready returns nil if every service is ready. Otherwise its error joins the reasons of all those that are not.
func Ready(services ...Service) error {
	var reasons []string
	for _, service := range services {
		if err := service.Ready(); err != nil {
			reasons = append(reasons, err.Error())
		}
	}
	if reasons == nil {
		return nil
	}
	return errors.New(strings.Join(reasons, "; "))
}

// decodePath makes echo route on the decoded path. Otherwise echo leaves the parameters of some paths percent-encoded.
func decodePath(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Request().URL.RawPath = ""
		return next(c)
	}
}

// noSniff is shared by all responses, which saves an allocation for each.
var noSniff = []string{"nosniff"}

// commonMiddleware recovers from panics, forbids content sniffing, guards writes, checks the query and limits the size of the body.
// These are one middleware instead of five, because echo builds the chain again for each request.
func commonMiddleware(guard *writeGuard, checkQuery func(echo.Context) error) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
				}
			}()
			c.Response().Header()[echo.HeaderXContentTypeOptions] = noSniff
			if isWriteMethod(c.Request().Method) {
				if err := guard.check(c); err != nil {
					return err
				}
			}
			if err := checkQuery(c); err != nil {
				return err
			}
			if err := limitBody(c); err != nil {
				return err
			}
			return next(&guardedContext{Context: c, guard: guard})
		}
	}
}

// limitBody rejects a body that is declared to be too large. A body of unknown length fails when a read passes the limit.
func limitBody(c echo.Context) error {
	request := c.Request()
	if request.ContentLength > maxBodyBytes {
		return &http.MaxBytesError{Limit: maxBodyBytes}
	}
	if request.ContentLength != 0 {
		request.Body = http.MaxBytesReader(c.Response().Writer, request.Body, maxBodyBytes)
	}
	return nil
}
