// Package page serves the live page, and the view of the pipeline that it draws.
//
// The page is the ES modules in static, served as they are. In this folder,
// `npm ci && npm run check` checks their types, and `npm run vendor` copies the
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

	"heaviside/internal/topics"

	"github.com/cespare/xxhash/v2"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

//go:embed static
var static embed.FS

// policy lets the page load from its own origin alone. Trusted Types make the
// browser refuse any string that a script offers as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Config is the page's set-up.
type Config struct {
	Kafka kafka.Config
	// ChangeTopic is [topics.Changes] if empty.
	ChangeTopic string
	// Table is the currency table. No other table's rows are shown.
	Table binlog.TableName
	// Metrics is where the other services have registered theirs.
	Metrics prometheus.Gatherer

	Log *slog.Logger
}

// Service serves the page. The page also calls the other services' routes, so they must share its port.
type Service struct {
	metrics prometheus.Gatherer
	changes *sampler
}

// New prepares the service.
func New(cfg Config) (*Service, error) {
	log := cmp.Or(cfg.Log, slog.Default()).With("service", "page")
	return &Service{cfg.Metrics, newSampler(cfg.Kafka, cmp.Or(cfg.ChangeTopic, topics.Changes), cfg.Table, log)}, nil
}

// Run follows the row changes until ctx ends. A fault there is shown on the
// page, and is no reason to stop the other services.
func (s *Service) Run(ctx context.Context) error {
	s.changes.run(ctx)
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
	header.Set(echo.HeaderContentSecurityPolicy, policy)
	header.Set(echo.HeaderCacheControl, "no-cache") // so that an upgrade never mixes old and new modules
	header.Set("ETag", fmt.Sprintf(`"%016x"`, xxhash.Sum64(body)))
	http.ServeContent(c.Response(), c.Request(), name, time.Time{}, bytes.NewReader(body))
	return nil
}

func (s *Service) getPipeline(c echo.Context) error {
	families, err := s.metrics.Gather()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		Stages map[string]stage `json:"stages"`
		latest
	}{stagesOf(families), s.changes.latest()})
}
