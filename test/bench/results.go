// Package bench measures Heaviside beside Maxwell, Debezium and Kafka Streams.
//
// The measures are tests behind the build tag "peers", which scripts/bench
// runs. The rest of the package keeps their results and writes the report.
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

// The figures that a run can give.
const (
	rate    = "per second"
	cpu     = "CPU seconds per million"
	memory  = "peak MiB"
	private = "private MiB"
	share   = "% of the input"
	warmUp  = "warm-up seconds"
	p50     = "p50 ms"
	p99     = "p99 ms"
	nanos   = "ns each"
	allocs  = "allocations"
	emitted = "records out per 1,000 lines"
	flow    = "updates a second beside it"
)

// The contestants that are not peers.
const (
	ours            = "heaviside"
	confluentClient = "confluent-kafka-go"
	franz           = "franz-go"
	baseline        = "baseline"
)

// figures is the outcome of one run.
type figures map[string]float64

// results holds every run, by measure and then by contestant.
type results struct {
	Machine string
	Scale   float64
	Runs    map[string]map[string][]figures
}

// loadResults gives empty results if there is no file yet.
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

// sample is one figure from each of a contestant's runs, in rising order.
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

// best returns the setting, among those of the named programs, with the best
// median: the highest rate, or the lowest of any other figure.
func (r *results) best(measure, figure string, programs ...string) (name string, best sample) {
	for _, contestant := range slices.Sorted(maps.Keys(r.Runs[measure])) {
		program, _, _ := strings.Cut(contestant, ", ")
		s := r.sample(measure, contestant, figure)
		if s != nil && slices.Contains(programs, program) && (best == nil || (s.median() > best.median()) == (figure == rate)) {
			name, best = contestant, s
		}
	}
	return name, best
}

// number writes a figure with three significant digits.
func number(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	if rounded >= 1000 {
		return message.NewPrinter(language.English).Sprintf("%.0f", rounded)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
