package status

import (
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"heaviside/binlog"
)

const metricPrefix = "heaviside_tailer_"

func (s *Tracker) registerMetrics(registerer prometheus.Registerer) {
	factory := promauto.With(registerer)
	counter := func(name, help string, count *atomic.Uint64) {
		opts := prometheus.CounterOpts{Name: metricPrefix + name, Help: help}
		factory.NewCounterFunc(opts, func() float64 { return float64(count.Load()) })
	}
	gauge := func(name, help string, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: metricPrefix + name, Help: help}, value)
	}
	counter("rows_total", "Messages committed.", &s.rows)
	counter("dead_letters_total", "Rows replaced by a stub on the dead-letter topic.", &s.deadLetters)
	counter("transactions_total", "MySQL transactions that had a row sent.", &s.transactions)
	counter("commits_total", "Kafka transactions committed.", &s.commits)
	gauge("lag_seconds", "Time since the moment up to which every change has been committed; 0 on a standby.", func() float64 {
		return s.Stats().Lag.Seconds()
	})
	gauge("leader", "1 on the leader, 0 on a standby.", func() float64 { return oneIf(s.Stats().Leader) })
	gauge("paused", "1 while the stream is paused.", func() float64 { return oneIf(s.currentPhase() == PhasePaused) })
	if registerer != nil {
		registerer.MustRegister(streamCollector{s})
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func describeMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(metricPrefix+name, help, labels, nil)
}

var (
	positionFileMetric   = describeMetric("position_file", "The number of the binlog file that holds the committed position.")
	positionOffsetMetric = describeMetric("position_offset_bytes", "The committed position's offset in its binlog file.")
	snapshotTablesMetric = describeMetric("snapshot_tables", "Tables, by the state of their snapshots.", "state")

	snapshotRowsMetric     = describeMetric("snapshot_rows", "Rows that a running snapshot has sent.", "database", "table")
	snapshotEstimateMetric = describeMetric("snapshot_estimated_rows", "Estimated rows of a running snapshot.", "database", "table")
	snapshotLeftMetric     = describeMetric("snapshot_seconds_left", "Estimated time until a running snapshot ends.", "database", "table")
)

// streamCollector has the metrics that only a leader knows. Only running snapshots
// have series of their own, so the number of series does not grow with the number of tables.
type streamCollector struct{ tracker *Tracker }

// Describe implements [prometheus.Collector].
func (streamCollector) Describe(out chan<- *prometheus.Desc) {
	out <- positionFileMetric
	out <- positionOffsetMetric
	out <- snapshotTablesMetric
	out <- snapshotRowsMetric
	out <- snapshotEstimateMetric
	out <- snapshotLeftMetric
}

// Collect implements [prometheus.Collector].
func (c streamCollector) Collect(out chan<- prometheus.Metric) {
	position, snapshots := c.tracker.ledStream()
	if position == (binlog.Point{}) {
		return
	}
	isStreaming := c.tracker.currentPhase() == PhaseStreaming
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		// Only a label that is not UTF-8 gives an error, and MySQL's names are UTF-8.
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
			out <- metric
		}
	}
	if number, err := strconv.Atoi(strings.TrimPrefix(filepath.Ext(position.File), ".")); err == nil {
		gauge(positionFileMetric, float64(number))
		gauge(positionOffsetMetric, float64(position.Offset))
	}

	counts := countSnapshots(snapshots)
	gauge(snapshotTablesMetric, float64(counts.Queued), SnapshotQueued)
	gauge(snapshotTablesMetric, float64(counts.Running), SnapshotRunning)
	gauge(snapshotTablesMetric, float64(counts.Complete), SnapshotComplete)
	gauge(snapshotTablesMetric, float64(counts.Cancelled), SnapshotCancelled)
	gauge(snapshotTablesMetric, float64(counts.Incomplete), SnapshotIncomplete)
	for _, snapshot := range runningSnapshots(snapshots) {
		gauge(snapshotRowsMetric, float64(snapshot.Rows), snapshot.Database, snapshot.Table)
		gauge(snapshotEstimateMetric, float64(snapshot.EstimatedRows), snapshot.Database, snapshot.Table)
		if snapshot.SecondsLeft != nil && isStreaming {
			gauge(snapshotLeftMetric, *snapshot.SecondsLeft, snapshot.Database, snapshot.Table)
		}
	}
}
