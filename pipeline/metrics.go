package pipeline

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// metrics are those of one pipeline. [Config.Metrics] lists their names.
type metrics struct {
	records, commits, deadLetters prometheus.Counter
	inputLag                      prometheus.GaugeFunc
	// handledUpTo is the moment up to which the input has been handled, in Unix milliseconds.
	handledUpTo atomic.Int64
}

func newMetrics(subsystem, group string) *metrics {
	options := func(name, help string) prometheus.Opts {
		return prometheus.Opts{
			Namespace: "heaviside", Subsystem: subsystem, Name: name, Help: help, ConstLabels: prometheus.Labels{"group": group},
		}
	}
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts(options(name, help)))
	}
	m := &metrics{
		records:     counter("records_total", "Input records committed."),
		commits:     counter("commits_total", "Kafka transactions committed."),
		deadLetters: counter("dead_letters_total", "Input records sent to the dead-letter topic."),
	}
	m.handledUpTo.Store(time.Now().UnixMilli())
	m.inputLag = prometheus.NewGaugeFunc(
		prometheus.GaugeOpts(options("input_lag_seconds", "Time since the moment up to which this instance has handled its input.")),
		func() float64 { return time.Since(time.UnixMilli(m.handledUpTo.Load())).Seconds() },
	)
	return m
}

// register does nothing when registerer is nil.
func (m *metrics) register(registerer prometheus.Registerer) error {
	if registerer == nil {
		return nil
	}
	for _, collector := range []prometheus.Collector{m.records, m.commits, m.deadLetters, m.inputLag} {
		if err := registerer.Register(collector); err != nil {
			return err
		}
	}
	return nil
}

// setHandledUpTo never moves the moment backwards or into the future, because any producer can set a record's timestamp.
func (m *metrics) setHandledUpTo(moment time.Time) {
	latest := max(moment.UnixMilli(), m.handledUpTo.Load())
	m.handledUpTo.Store(min(latest, time.Now().UnixMilli()))
}
