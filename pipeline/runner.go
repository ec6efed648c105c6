package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"heaviside/internal/consumermetrics"
	"heaviside/internal/kafka"
	"heaviside/internal/loglimit"
	"heaviside/internal/retry"
)

// Config says how to reach Kafka, and where logs and metrics go. Only Brokers is required.
type Config struct {
	// Brokers lists host:port addresses, with commas between them.
	Brokers string
	// Settings are client settings under librdkafka's names, such as "security.protocol" and "sasl.username".
	// Those on which exactly-once delivery depends, such as "isolation.level", are refused.
	Settings map[string]string
	// Partitions is the number of partitions of a new topic. Zero means the broker's default.
	Partitions int
	// Replication is the replication factor of a new topic. Zero means the broker's default.
	Replication int

	// Log defaults to [slog.Default].
	Log *slog.Logger
	// Metrics, when set, gets four metrics for each pipeline, with its Group as the label "group":
	//
	//	heaviside_pipeline_records_total       input records committed
	//	heaviside_pipeline_commits_total       Kafka transactions committed
	//	heaviside_pipeline_dead_letters_total  input records sent to the dead-letter topic
	//	heaviside_pipeline_input_lag_seconds   time since the moment up to which the input has been handled
	Metrics prometheus.Registerer
	// MetricsSubsystem, when set, replaces "pipeline" in the names of the metrics.
	MetricsSubsystem string
}

// Run runs pipelines until ctx ends, and then returns nil. It is short for [NewRunner] and [Runner.Run].
func Run(ctx context.Context, cfg Config, pipelines ...Runnable) error {
	runner, err := NewRunner(cfg, pipelines...)
	if err != nil {
		return err
	}
	return runner.Run(ctx)
}

// Runner runs pipelines together, each on its own goroutine. Use it in place of [Run] to get a readiness check.
type Runner struct {
	kafka   kafka.Config
	log     *slog.Logger
	members []*member
}

// NewRunner validates the pipelines and registers their metrics. It does not connect to Kafka.
func NewRunner(cfg Config, pipelines ...Runnable) (*Runner, error) {
	if len(pipelines) == 0 {
		return nil, errors.New("there is no pipeline to run")
	}
	r := &Runner{
		kafka: kafka.Config{Brokers: cfg.Brokers, Settings: cfg.Settings, Partitions: cfg.Partitions, Replication: cfg.Replication},
		log:   cmp.Or(cfg.Log, slog.Default()),
	}
	for _, p := range pipelines {
		if err := r.add(p); err != nil {
			return nil, err
		}
	}
	for _, m := range r.members {
		m.metrics = consumermetrics.New(cmp.Or(cfg.MetricsSubsystem, "pipeline"), m.group)
		if err := m.metrics.Register(cfg.Metrics); err != nil {
			return nil, fmt.Errorf("pipeline %s: register its metrics: %w", m.group, err)
		}
	}
	return r, nil
}

func (r *Runner) add(p Runnable) error {
	if p == nil {
		return errors.New("one of the pipelines is nil")
	}
	added, err := p.prepare()
	if err != nil {
		return err
	}
	for _, other := range r.members {
		if other.group == added.group {
			return fmt.Errorf("two pipelines have the Group %s: give each its own", added.group)
		}
		if added.stateTopic != "" && other.stateTopic == added.stateTopic {
			return fmt.Errorf("pipelines %s and %s both have the State.Topic %s: give each its own", other.group, added.group, added.stateTopic)
		}
		if err := errors.Join(checkStateNotWritten(added, other), checkStateNotWritten(other, added)); err != nil {
			return err
		}
	}
	r.members = append(r.members, added)
	return nil
}

// checkStateNotWritten fails if writer sends records to owner's state topic, which owner would restore as its state.
func checkStateNotWritten(owner, writer *member) error {
	if containsTopic(writer.emittedTopics, owner.stateTopic) {
		return fmt.Errorf("pipeline %s writes to %s, which is the State.Topic of pipeline %s: give the state its own",
			writer.group, owner.stateTopic, owner.group)
	}
	return nil
}

// Run works until ctx ends, and then returns nil. After a failure that may pass, such as an unreachable broker, a
// pipeline restarts from its last commit. After any other failure, Run stops all the pipelines and returns the error.
//
// Run may be called again once it has returned.
func (r *Runner) Run(ctx context.Context) error {
	// The pipelines share one client for topics and offsets. Heaviside's own services lend theirs.
	client := kafka.ClientFrom(ctx)
	if client == nil {
		var err error
		client, err = kafka.NewClient(r.kafka)
		if err != nil {
			return err
		}
		defer client.Close()
	}
	running, ctx := errgroup.WithContext(ctx)
	for _, m := range r.members {
		env := environment{kafka: r.kafka, client: client, log: r.log.With("group", m.group)}
		running.Go(func() error { return m.run(ctx, env) })
	}
	return running.Wait()
}

// Ready returns nil while every pipeline has joined its group and restored its state, and otherwise the reason why
// one has not. Any goroutine may call it.
func (r *Runner) Ready() error {
	for _, m := range r.members {
		if err := *m.notReady.Load(); err != nil {
			return err
		}
	}
	return nil
}

// environment is what a session gets from the runner.
type environment struct {
	kafka  kafka.Config
	client *kafka.Client
	log    *slog.Logger
	// deadLetterLog is log with a limit on its rate.
	deadLetterLog *slog.Logger
}

// A member is one pipeline of a runner, without its type parameters. It holds what outlives a session.
type member struct {
	group         string
	stateTopic    string
	emittedTopics []Topic
	runSession    func(context.Context, environment) error
	metrics       *consumermetrics.Metrics
	// notReady points to the reason why the pipeline is not ready, which is nil when it is ready.
	notReady atomic.Pointer[error]
}

func newMember(group, stateTopic string, emittedTopics []Topic) *member {
	m := &member{group: group, stateTopic: stateTopic, emittedTopics: emittedTopics}
	m.setNotReady(errors.New("joining group " + group))
	return m
}

func (m *member) setReady()                { m.setNotReady(nil) }
func (m *member) setNotReady(reason error) { m.notReady.Store(&reason) }

// run starts one session after another, until ctx ends or a session fails permanently.
func (m *member) run(ctx context.Context, env environment) error {
	var flush func()
	env.deadLetterLog, flush = loglimit.New(env.log)
	defer flush()
	return retry.Do(ctx, env.log, func(ctx context.Context) error {
		err := m.runSession(ctx, env)
		m.setNotReady(err)
		return err
	})
}
