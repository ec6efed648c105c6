// Package bench measures Heaviside's throughput, latency, CPU and memory beside Maxwell, Debezium and Kafka Streams
// (the peers), on the same servers. Each run also checks its output, so a program cannot win by dropping rows.
//
// Run it with scripts/bench, whose --help lists the flags. It needs Linux. Only runs that were taken in turns on one machine can be compared.
//
// A measure is one experiment, such as draining a backlog of narrow rows. A contestant is a program with one
// configuration. A figure is one number from one run. A target bounds the ratio between two figures.
//
// The measures are tests behind the build tag "peers"; start reading at TestBench in main_test.go.
// The files without that tag store the results and write the report.
package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// The figures that a run can give. Each text is a column heading in the report, and a key in results.json.
const (
	rate       = "per second"
	cpu        = "CPU seconds per million"
	machineCPU = "the same, with the servers"
	peakMiB    = "peak MiB"
	privateMiB = "private MiB"
	programMiB = "the program's peak MiB"
	heapMiB    = "its live heap MiB"
	inputShare = "% of the input"
	warmUp     = "warm-up seconds"
	p50        = "p50 ms"
	p99        = "p99 ms"
	nanos      = "ns each"
	allocs     = "allocations"
	emitted    = "records out per 1,000 lines"
	updateRate = "updates a second beside it"
)

// The contestants that are not peers.
const (
	heaviside       = "heaviside"
	confluentClient = "confluent-kafka-go"
	franz           = "franz-go"
	baseline        = "baseline"
	// released is the commit of Heaviside that the mirror and the listener are compared with.
	released = "6884c48"
	// These are the routes from a table to a program's map.
	directRoute = "direct"
	mirrorRoute = "through Kafka"
)

// updatesSuffix ends the name of a measure whose figures come from the second half of another measure's runs.
const updatesSuffix = " updates"

// The measures in which the tailer writes Debezium's format.
const (
	connectorNarrow   = "debezium-narrow"
	connectorSchemas  = "debezium-schemas"
	connectorAvro     = "debezium-avro"
	connectorSingle   = "debezium-single"
	connectorWide     = "debezium-wide"
	connectorSnapshot = "debezium-snapshot"
	connectorTenth    = "debezium-tenth"
	connectorTables   = "debezium-tables"
)

// figures is the outcome of one run.
type figures map[string]float64

// results holds every run, by measure and then by contestant.
type results struct {
	Machine string
	Scale   float64
	Runs    map[string]map[string][]figures
}

// loadResults returns empty results if there is no file yet.
func loadResults(path string) (*results, error) {
	r := &results{Runs: map[string]map[string][]figures{}}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(text, r)
	}
	if err != nil {
		return nil, fmt.Errorf("read the earlier results in %s: %w", path, err)
	}
	return r, nil
}

func (r *results) save(path string) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func (r *results) add(measure, contestant string, f figures) {
	if r.Runs[measure] == nil {
		r.Runs[measure] = map[string][]figures{}
	}
	r.Runs[measure][contestant] = append(r.Runs[measure][contestant], f)
}

// sample has one figure from each of a contestant's runs, in ascending order.
type sample []float64

func (r *results) sample(measure, contestant, figure string) (s sample) {
	for _, run := range r.Runs[measure][contestant] {
		if value, ok := run[figure]; ok {
			s = append(s, value)
		}
	}
	slices.Sort(s)
	return s
}

func (s sample) median() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

// best returns the contestant with the best median, among all settings of the named programs.
// The best is the highest rate, or the lowest of any other figure.
func (r *results) best(measure, figure string, programs ...string) (name string, best sample) {
	for _, contestant := range slices.Sorted(maps.Keys(r.Runs[measure])) {
		program, _, _ := strings.Cut(contestant, ", ")
		candidate := r.sample(measure, contestant, figure)
		if candidate == nil || !slices.Contains(programs, program) {
			continue
		}
		if best == nil || beats(figure, candidate.median(), best.median()) {
			name = contestant
			best = candidate
		}
	}
	return name, best
}

// beats reports whether a value of the figure should replace the best so far.
func beats(figure string, value, best float64) bool {
	if figure == rate {
		return value > best
	}
	return value <= best
}

// formatNumber writes a figure with three significant digits.
func formatNumber(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	if rounded >= 1000 {
		return message.NewPrinter(language.English).Sprintf("%.0f", rounded)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
