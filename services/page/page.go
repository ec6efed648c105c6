// Package page serves the web page of `heaviside up`, which shows the rates and the pipeline live.
//
// The page gets most of its data from the other services' routes. This package adds GET /pipeline, which has each
// stage's lag, taken from the process's metrics (stages.go), and the latest row changes, sampled from Kafka (sampler.go).
//
// The browser code is the ES modules in static, starting at main.js. They are served with no build step. In this folder,
// `npm ci && npm run check` checks their types and tests number.js, and `npm run vendor` copies the
// chart library that package.json pins into static/uplot.
package page

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/topics"
)

//go:embed static
var static embed.FS

// contentSecurityPolicy lets the page load only from its own origin.
// It also requires Trusted Types, so the browser throws an error if a script uses a string as HTML.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Config configures the page service.
type Config struct {
	Kafka kafka.Config
	// Table is the currency table. No other table's rows are shown.
	Table binlog.TableName
	// Metrics is the registry that has the metrics of the other services.
	Metrics prometheus.Gatherer

	Log *slog.Logger
}

// Service serves the page. The page also calls the other services' routes, so they must share its port.
type Service struct {
	metrics prometheus.Gatherer
	sampler *sampler
}

// New returns the service. It does not connect to Kafka.
func New(cfg Config) *Service {
	log := cmp.Or(cfg.Log, slog.Default()).With("service", "page")
	return &Service{metrics: cfg.Metrics, sampler: newSampler(cfg.Kafka, topics.Changes, cfg.Table, log)}
}

// Run follows the row changes until ctx ends. A failure to read them is shown on the
// page and is not returned, because it is no reason to stop the other services.
func (s *Service) Run(ctx context.Context) error {
	s.sampler.run(ctx)
	<-ctx.Done()
	return nil
}

// Ready always returns nil: the page is most useful when something else is not ready.
func (*Service) Ready() error { return nil }

// Routes adds the page, its files and GET /pipeline.
func (s *Service) Routes(e *echo.Echo) {
	e.GET("/", func(c echo.Context) error { return serveFile(c, "index.html") })
	e.GET("/static/*", func(c echo.Context) error { return serveFile(c, c.Param("*")) })
	e.GET("/pipeline", s.getPipeline)
}

func serveFile(c echo.Context, name string) error {
	body, err := static.ReadFile("static/" + name)
	if err != nil {
		return echo.ErrNotFound
	}
	header := c.Response().Header()
	header.Set(echo.HeaderContentSecurityPolicy, contentSecurityPolicy)
	header.Set(echo.HeaderCacheControl, "no-cache") // Always revalidate, so that an upgrade never mixes old and new modules.
	header.Set("ETag", fmt.Sprintf(`"%016x"`, xxhash.Sum64(body)))
	http.ServeContent(c.Response(), c.Request(), name, time.Time{}, bytes.NewReader(body))
	return nil
}

// pipelineResponse is the body of GET /pipeline.
type pipelineResponse struct {
	Stages map[string]stage `json:"stages"`
	changeList
}

func (s *Service) getPipeline(c echo.Context) error {
	families, err := s.metrics.Gather()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, pipelineResponse{Stages: stagesFromMetrics(families), changeList: s.sampler.recent.list()})
}
