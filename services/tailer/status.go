package tailer

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"heaviside/internal/progress"
	"heaviside/services/tailer/internal/batch"
)

// Stats is what a tailer has done since it started.
type Stats struct {
	// Rows counts the messages committed, and DeadLetters the rows replaced by a stub.
	Rows, DeadLetters uint64
	// Transactions counts MySQL's transactions that had a row sent.
	Transactions uint64
	// Commits counts Kafka transactions, or flushes of a file.
	Commits uint64
	// Leader is false for a standby.
	Leader bool
	// Lag is the time since the moment up to which every change has been
	// committed. It keeps growing while the stream is stalled, and is 0 on a standby.
	Lag time.Duration
}

// stalledAfter is how long a leader may make no progress and still count as ready.
const stalledAfter = 15 * time.Second

// status is what a running tailer shows to other goroutines: its readiness and its figures.
type status struct {
	// notReady points to the reason why the tailer is not ready, which is nil when it is.
	notReady atomic.Pointer[error]
	standby  atomic.Bool
	// activeAt is when the stream last moved. currentAt is the time up to which
	// every change has been committed. Both are in Unix milliseconds.
	activeAt, currentAt atomic.Int64

	rows, deadLetters, transactions, commits atomic.Uint64
}

// start sets the status of a tailer that has yet to connect, and registers its metrics. registerer may be nil.
func (s *status) start(registerer prometheus.Registerer) {
	s.currentAt.Store(time.Now().UnixMilli())
	s.setNotReady(errors.New("starting"))
	s.registerMetrics(registerer)
}

func (s *status) setNotReady(reason error) { s.notReady.Store(&reason) }
func (s *status) setReady()                { s.setNotReady(nil) }

func (s *status) enterStandby() {
	s.standby.Store(true)
	s.setReady()
}

// leaveStandby does nothing if the tailer was not a standby.
func (s *status) leaveStandby() {
	wasStandby := s.standby.Swap(false)
	if wasStandby {
		s.currentAt.Store(time.Now().UnixMilli()) // the time spent standing by is not lag
		s.setNotReady(errors.New("taking over"))
	}
}

func (s *status) noteCommit(counts batch.Counts) {
	s.commits.Add(1)
	s.rows.Add(counts.Messages - counts.DeadLetters)
	s.deadLetters.Add(counts.DeadLetters)
	s.transactions.Add(counts.Transactions)
	s.activeAt.Store(time.Now().UnixMilli())
}

func (s *status) noteReport(report progress.Report) {
	s.activeAt.Store(time.Now().UnixMilli())
	if report.Time != 0 {
		s.currentAt.Store(report.Time)
	}
}

func (s *status) ready() error {
	if reason := *s.notReady.Load(); reason != nil {
		return reason
	}
	idle := time.Since(time.UnixMilli(s.activeAt.Load()))
	if !s.standby.Load() && idle > stalledAfter {
		return fmt.Errorf("the stream has not moved for %s", idle.Round(time.Second))
	}
	return nil
}

func (s *status) stats() Stats {
	stats := Stats{
		Rows:         s.rows.Load(),
		DeadLetters:  s.deadLetters.Load(),
		Transactions: s.transactions.Load(),
		Commits:      s.commits.Load(),
		Leader:       !s.standby.Load(),
	}
	if stats.Leader {
		stats.Lag = max(time.Since(time.UnixMilli(s.currentAt.Load())), 0)
	}
	return stats
}

func (s *status) registerMetrics(registerer prometheus.Registerer) {
	factory := promauto.With(registerer)
	counter := func(name, help string, count *atomic.Uint64) {
		opts := prometheus.CounterOpts{Name: "heaviside_tailer_" + name, Help: help}
		factory.NewCounterFunc(opts, func() float64 { return float64(count.Load()) })
	}
	gauge := func(name, help string, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "heaviside_tailer_" + name, Help: help}, value)
	}
	counter("rows_total", "Messages committed.", &s.rows)
	counter("dead_letters_total", "Rows replaced by a stub on the dead-letter topic.", &s.deadLetters)
	counter("transactions_total", "MySQL transactions that had a row sent.", &s.transactions)
	counter("commits_total", "Kafka transactions committed.", &s.commits)
	gauge("lag_seconds", "Time since the moment up to which every change has been committed; 0 on a standby.", func() float64 {
		return s.stats().Lag.Seconds()
	})
	gauge("leader", "1 on the leader, 0 on a standby.", func() float64 {
		if s.standby.Load() {
			return 0
		}
		return 1
	})
}
