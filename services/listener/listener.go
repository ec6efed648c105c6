// Package listener turns the changes of the currency table into the compacted
// currency topic, and reports how far that topic follows the table.
// It does the same for the whole rows of any other table.
package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"heaviside/internal/topics"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/loop"
	"heaviside/internal/retry"
)

// Table is the name of the currency table.
const Table = "currency"

// Config is a listener's set-up. Empty topic names mean the defaults.
type Config struct {
	Kafka kafka.Config
	// Database holds the currency table.
	Database                                  string
	ChangeTopic, CurrencyTopic, PositionTopic string
	// Mirror, when set, names another table of Database. CurrencyTopic then gets its whole rows.
	Mirror string
	// SkipGap lets the listener go on when Kafka has deleted changes that it had
	// not read. Readers then call themselves incomplete until the next snapshot.
	SkipGap bool

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// DeadLetterTopic names the topic for the messages that cannot be read.
func DeadLetterTopic(currencyTopic string) string { return currencyTopic + ".dead-letters" }

// Service is a listener.
type Service struct {
	cfg     Config
	table   binlog.TableName
	mapping mapping
	group   string
	client  *kafka.Client
	loop    *loop.Loop[message, string]
	metrics *loop.Metrics
	// currentAt is the time in the latest report, in Unix milliseconds.
	currentAt atomic.Int64
}

// New checks the configuration.
func New(cfg Config) (*Service, error) {
	if cfg.Database == "" {
		return nil, errors.New("the listener needs the name of the database that holds the currency table")
	}
	cfg.ChangeTopic = cmp.Or(cfg.ChangeTopic, topics.Changes)
	cfg.CurrencyTopic = cmp.Or(cfg.CurrencyTopic, topics.Currency)
	cfg.PositionTopic = cmp.Or(cfg.PositionTopic, topics.Positions)
	cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("service", "listener")
	s := &Service{
		cfg: cfg, table: binlog.TableName{Database: cfg.Database, Table: cmp.Or(cfg.Mirror, Table)}, mapping: rateWrites,
		group: "heaviside-listener-" + cfg.CurrencyTopic, metrics: loop.NewMetrics(cfg.Metrics, "listener"),
	}
	if cfg.Mirror != "" {
		s.mapping = rowWrites
	}
	s.loop = loop.New(loop.Step[message, string]{
		Group:       s.group,
		Input:       kafka.Topic{Name: cfg.ChangeTopic},
		Outputs:     s.outputs(),
		DeadLetters: DeadLetterTopic(cfg.CurrencyTopic),
		State: &loop.State[string]{
			Topic:   cfg.CurrencyTopic + ".state",
			Rebuild: "delete that topic and " + cfg.CurrencyTopic + ", start this service again, and then the tailer with --resnapshot",
			Encode:  func(text string) []byte { return []byte(text) },
			Decode:  func(b []byte) (string, error) { return string(b), nil },
		},
		Decode: func(r kafka.Record) (message, error) { return decode(s.table, r) },
		Start:  s.start,
		Handle: func(t *loop.Task[string], m message) error { return t.Scratch.(*ledger).handle(m) },
		Flush:  func(t *loop.Task[string]) { t.Scratch.(*ledger).save() },
		OnGap:  s.onGap,
	})
	s.currentAt.Store(time.Now().UnixMilli())
	promauto.With(cfg.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "heaviside_listener_lag_seconds", Help: "Time since the moment up to which every change is on the currency topic.",
	}, func() float64 { return time.Since(time.UnixMilli(s.currentAt.Load())).Seconds() })
	return s, nil
}

func (s *Service) outputs() []kafka.Topic {
	return []kafka.Topic{
		// One partition, so that a transaction's records can be applied together.
		{Name: s.cfg.CurrencyTopic, Partitions: 1, Compacted: true, Settings: map[string]string{
			"min.compaction.lag.ms": fmt.Sprint(time.Hour.Milliseconds()),
			"delete.retention.ms":   fmt.Sprint((7 * 24 * time.Hour).Milliseconds()),
		}},
		{Name: topics.ProgressOf(s.cfg.CurrencyTopic), Partitions: 1, Compacted: true, Settings: kafka.SmallSegments()},
	}
}

// Routes adds nothing: a listener has only the routes that every service has.
func (*Service) Routes(*echo.Echo) {}

// Ready returns nil once the listener has joined its group.
func (s *Service) Ready() error { return s.loop.Ready() }

// Run works until ctx ends or a fault needs a person.
func (s *Service) Run(ctx context.Context) (err error) {
	if s.client, err = kafka.NewClient(s.cfg.Kafka); err != nil {
		return err
	}
	defer s.client.Close()
	return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		work, ctx := errgroup.WithContext(ctx)
		work.Go(func() error {
			return s.loop.Run(ctx, loop.Env{Kafka: s.cfg.Kafka, Client: s.client, Log: s.cfg.Log, Metrics: s.metrics})
		})
		work.Go(func() error { return s.reportProgress(ctx) })
		return work.Wait()
	})
}

func (s *Service) start(ctx context.Context, t *loop.Task[string]) error {
	info, err := s.client.Describe(ctx, s.cfg.CurrencyTopic)
	if err != nil {
		return err
	}
	gap := t.Scratch != nil
	l, err := openLedger(t, s.mapping, s.cfg.CurrencyTopic, info.ID)
	if err != nil {
		return err
	}
	if t.Scratch = l; gap {
		l.noteGap()
	}
	return nil
}

// gapNoted stands in a task's scratch space until start replaces it.
type gapNoted struct{}

func (s *Service) onGap(t *loop.Task[string]) error {
	if !s.cfg.SkipGap {
		return errors.New("start the listener once with --skip-gap, then send the table again with `heaviside verify --repair` or the tailer's --resnapshot")
	}
	t.Scratch = gapNoted{}
	return nil
}
