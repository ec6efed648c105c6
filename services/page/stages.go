package page

import (
	"math"

	dto "github.com/prometheus/client_model/go"
)

// stage is the status of one service in the pipeline.
type stage struct {
	// LagSeconds is how far the service is behind MySQL, or nil if that is not known.
	LagSeconds *float64 `json:"lag_seconds"`
	// Count is how many items the service has handled since it started. For the reader, it is the number of rates in the cache.
	Count int64 `json:"count"`
}

// stageMetrics names the metrics from which each stage's lag and count come. The updater has no lag, since it writes to MySQL.
var stageMetrics = map[string]struct{ lag, count string }{
	"updater":  {"", "heaviside_updater_requests_total"},
	"tailer":   {"heaviside_tailer_lag_seconds", "heaviside_tailer_rows_total"},
	"listener": {"heaviside_listener_lag_seconds", "heaviside_listener_records_total"},
	"reader":   {"heaviside_reader_cache_age_seconds", "heaviside_reader_currencies"},
	"history":  {"heaviside_history_lag_seconds", "heaviside_history_changes_total"},
}

func stagesFromMetrics(families []*dto.MetricFamily) map[string]stage {
	// A metric is either a counter or a gauge, and the getter of the other kind returns 0. Labels are summed over.
	totals := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			totals[family.GetName()] += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	stages := map[string]stage{}
	for name, metrics := range stageMetrics {
		status := stage{Count: int64(totals[metrics.count])}
		if lag, ok := totals[metrics.lag]; ok && !math.IsInf(lag, 0) {
			status.LagSeconds = new(math.Round(max(lag, 0)*1000) / 1000) // Round to milliseconds.
		}
		stages[name] = status
	}
	return stages
}
