// Package text runs the text pipelines: plain text, word filter, upper case,
// JSON filter, word count and reviews. Each is a few steps on the shared loop.
package text

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"heaviside/internal/kafka"
	"heaviside/internal/loop"
	"heaviside/services/text/blocklist"
)

// DefaultExpression is the JSON filter's test.
const DefaultExpression = "pinnumber > 100"

// DefaultUnwanted returns the words that the word filter removes.
func DefaultUnwanted() []string { return []string{"hello", "unwanted", "test"} }

// Config needs only Kafka. Every other field has a default.
type Config struct {
	Kafka kafka.Config
	// Pipelines are those to run, from [Pipelines]. None means all.
	Pipelines []string
	Names     Names
	// Unwanted defaults to [DefaultUnwanted] when it is nil.
	Unwanted []string
	// Expression defaults to [DefaultExpression].
	Expression string
	// BlockList defaults to the built-in one.
	BlockList *blocklist.List

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service runs pipelines and serves their routes.
type Service struct {
	cfg     Config
	metrics *loop.Metrics
	inlets  []*inlet
	runners []loop.Runner
	queries map[string]echo.HandlerFunc

	// sending is held for reading during a send, so that Run cannot close the client under it.
	sending sync.RWMutex
	client  *kafka.Client
	// created holds the input topics that are known to exist.
	created sync.Map
}

// New checks the settings. It does not touch the network.
func New(cfg Config) (*Service, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	cfg.Expression = cmp.Or(cfg.Expression, DefaultExpression)
	if cfg.Unwanted == nil {
		cfg.Unwanted = DefaultUnwanted()
	}
	if cfg.BlockList == nil {
		cfg.BlockList = blocklist.Default()
	}
	chosen := map[string]bool{}
	for _, name := range cfg.Pipelines {
		p, err := findPipeline(name)
		if err != nil {
			return nil, err
		}
		chosen[p.name] = true
	}
	s := &Service{cfg: cfg, queries: map[string]echo.HandlerFunc{}}
	known := map[string]bool{}
	// All are built, so that one set of settings is good or bad for every process alike.
	for _, p := range pipelines {
		b := &builder{cfg: cfg, known: known, queries: map[string]echo.HandlerFunc{}}
		if err := p.build(b, p.inlet.topic); err != nil {
			return nil, err
		}
		if len(chosen) == 0 || chosen[p.name] {
			s.add(p.inlet, b)
		}
	}
	if err := cfg.Names.check(known); err != nil {
		return nil, err
	}
	s.metrics = loop.NewMetrics(cfg.Metrics, "text")
	return s, nil
}

func (s *Service) add(in *inlet, b *builder) {
	if !slices.Contains(s.inlets, in) {
		s.inlets = append(s.inlets, in)
	}
	s.runners = append(s.runners, b.runners...)
	maps.Copy(s.queries, b.queries)
}

// Run works until ctx ends, or until a step meets a fault that needs a person.
func (s *Service) Run(ctx context.Context) error {
	client, err := kafka.NewClient(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	s.setClient(client)
	defer s.setClient(nil)

	env := loop.Env{Kafka: s.cfg.Kafka, Client: client, Log: s.cfg.Log, Metrics: s.metrics}
	group, ctx := errgroup.WithContext(ctx)
	for _, runner := range s.runners {
		group.Go(func() error { return runner.Run(ctx, env) })
	}
	return group.Wait()
}

func (s *Service) setClient(client *kafka.Client) {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.client = client
}

// Ready returns nil once every step has joined its group and the counts have been read.
func (s *Service) Ready() error {
	for _, runner := range s.runners {
		if err := runner.Ready(); err != nil {
			return errors.New("text: " + err.Error())
		}
	}
	return nil
}

// Routes adds the routes of the pipelines that this service runs.
func (s *Service) Routes(e *echo.Echo) {
	for _, in := range s.inlets {
		s.route(e, in)
	}
	for path, handler := range s.queries {
		e.GET(path, handler)
	}
}
