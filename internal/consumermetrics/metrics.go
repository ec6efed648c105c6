// Package consumermetrics has the metrics of a loop that consumes a topic exactly once, such as a pipeline or a mirror.
package consumermetrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Metrics are those of one consumer group.
type Metrics struct {
	Records, Commits, DeadLetters prometheus.Counter
	inputLag                      prometheus.GaugeFunc
	// handledUpTo is the moment up to which the input has been handled, in Unix milliseconds.
	handledUpTo atomic.Int64
}

// New returns metrics that are named heaviside_SUBSYSTEM_…, and have the label "group".
func New(subsystem, group string) *Metrics {
	options := func(name, help string) prometheus.Opts {
		return prometheus.Opts{
			Namespace: "heaviside", Subsystem: subsystem, Name: name, Help: help, ConstLabels: prometheus.Labels{"group": group},
		}
	}
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts(options(name, help)))
	}
	m := &Metrics{
		Records:     counter("records_total", "Input records committed."),
		Commits:     counter("commits_total", "Kafka transactions committed."),
		DeadLetters: counter("dead_letters_total", "Input records sent to the dead-letter topic."),
	}
	m.handledUpTo.Store(time.Now().UnixMilli())
	m.inputLag = prometheus.NewGaugeFunc(
		prometheus.GaugeOpts(options("input_lag_seconds", "Time since the moment up to which this instance has handled its input.")),
		func() float64 { return time.Since(time.UnixMilli(m.handledUpTo.Load())).Seconds() },
	)
	return m
}

// Register does nothing when registerer is nil.
func (m *Metrics) Register(registerer prometheus.Registerer) error {
	if registerer == nil {
		return nil
	}
	for _, collector := range []prometheus.Collector{m.Records, m.Commits, m.DeadLetters, m.inputLag} {
		if err := registerer.Register(collector); err != nil {
			return err
		}
	}
	return nil
}

// SetHandledUpTo never moves the moment backwards or into the future, because any producer can set a record's timestamp.
func (m *Metrics) SetHandledUpTo(moment time.Time) {
	latest := max(moment.UnixMilli(), m.handledUpTo.Load())
	m.handledUpTo.Store(min(latest, time.Now().UnixMilli()))
}
