// Package text runs the text pipelines: plain text, word filter, upper case, JSON filter, word count and reviews.
//
// Each text pipeline has an input, which validates messages from HTTP or from a file and puts them on a topic, and one
// or more steps. A step is a consumer group that package pipeline runs exactly once. The two pipelines that count also
// serve their totals over HTTP.
//
// Start reading at pipelines.go, which lists them. [Service] runs them, and [Stream] sends a file to one.
package text

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"heaviside/internal/kafka"
	"heaviside/pipeline"
	"heaviside/services/text/blocklist"
)

// DefaultExpression selects the objects that the JSON filter lets through, unless [Config] has another.
const DefaultExpression = "pinnumber > 100"

// DefaultUnwanted returns the words that the word filter removes, unless [Config] has others.
func DefaultUnwanted() []string { return []string{"hello", "unwanted", "test"} }

// Config is the set-up of a [Service]. Only Kafka is required.
type Config struct {
	Kafka kafka.Config
	// Pipelines names those to run, from [Pipelines]. An empty list means all of them.
	Pipelines []string
	Names     Names
	// Unwanted defaults to [DefaultUnwanted] when it is nil.
	Unwanted []string
	// Expression defaults to [DefaultExpression].
	Expression string
	// BlockList has the words that get a review rejected. It defaults to the built-in list.
	BlockList *blocklist.List
	// RepeatWindow is how long after its last send a review is not counted again. It defaults to [DefaultRepeatWindow].
	RepeatWindow time.Duration

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

func (c *Config) setDefaults() {
	c.Log = cmp.Or(c.Log, slog.Default())
	c.Expression = cmp.Or(c.Expression, DefaultExpression)
	c.RepeatWindow = cmp.Or(c.RepeatWindow, DefaultRepeatWindow)
	if c.Unwanted == nil {
		c.Unwanted = DefaultUnwanted()
	}
	if c.BlockList == nil {
		c.BlockList = blocklist.Default()
	}
}

// Service runs text pipelines and serves their routes.
type Service struct {
	cfg    Config
	inputs []*input
	runner *pipeline.Runner
	totals []totalsReader
	// queries has the handlers of the routes that read totals, by path.
	queries map[string]echo.HandlerFunc

	// clientMu is held for reading during a send, so that Run cannot close the client while it is in use.
	clientMu sync.RWMutex
	// client is nil while the service is not running.
	client *kafka.Client
	// existingTopics holds the names of the input topics that are known to exist.
	existingTopics sync.Map
}

// New validates the settings. It does not use the network.
func New(cfg Config) (*Service, error) {
	cfg.setDefaults()
	chosen := map[string]bool{}
	for _, name := range cfg.Pipelines {
		def, err := findDefinition(name)
		if err != nil {
			return nil, err
		}
		chosen[def.name] = true
	}

	s := &Service{cfg: cfg, queries: map[string]echo.HandlerFunc{}}
	var steps []pipeline.Runnable
	defaultNames := map[string]bool{}
	// Pipelines that were not chosen are built too, so that a set of settings is valid for every process or for none.
	for _, def := range definitions {
		b := &builder{cfg: cfg, defaultNames: defaultNames, queries: map[string]echo.HandlerFunc{}}
		if err := def.build(b, def.input.topic); err != nil {
			return nil, err
		}
		if len(chosen) > 0 && !chosen[def.name] {
			continue
		}
		if !slices.Contains(s.inputs, def.input) {
			s.inputs = append(s.inputs, def.input)
		}
		steps = append(steps, b.steps...)
		s.totals = append(s.totals, b.totals...)
		maps.Copy(s.queries, b.queries)
	}
	if err := cfg.Names.validate(defaultNames); err != nil {
		return nil, err
	}

	runner, err := pipeline.NewRunner(pipeline.Config{
		Brokers:          cfg.Kafka.Brokers,
		Settings:         cfg.Kafka.Settings,
		Partitions:       cfg.Kafka.Partitions,
		Replication:      cfg.Kafka.Replication,
		Log:              cfg.Log,
		Metrics:          cfg.Metrics,
		MetricsSubsystem: "text",
	}, steps...)
	if err != nil {
		return nil, err
	}
	s.runner = runner
	return s, nil
}

// Run works until ctx ends, or until a step fails in a way that retrying cannot fix.
func (s *Service) Run(ctx context.Context) error {
	client, err := kafka.NewClient(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	s.setClient(client)
	defer s.setClient(nil)

	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return s.runner.Run(kafka.WithClient(ctx, client)) })
	for _, reader := range s.totals {
		running.Go(func() error { return reader.run(ctx, client) })
	}
	return running.Wait()
}

func (s *Service) setClient(client *kafka.Client) {
	s.clientMu.Lock()
	defer s.clientMu.Unlock()
	s.client = client
}

// Ready returns nil once every step has joined its group and the totals have been read.
func (s *Service) Ready() error {
	if err := s.runner.Ready(); err != nil {
		return fmt.Errorf("text: %w", err)
	}
	for _, reader := range s.totals {
		if err := reader.ready(); err != nil {
			return fmt.Errorf("text: %w", err)
		}
	}
	return nil
}

// Routes adds the routes of the pipelines that this service runs.
func (s *Service) Routes(e *echo.Echo) {
	for _, in := range s.inputs {
		s.addSendRoute(e, in)
	}
	for path, handler := range s.queries {
		e.GET(path, handler)
	}
}
