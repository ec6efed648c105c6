package bench

// A side is one figure of a measure, from whichever of the programs does best.
type side struct {
	measure, figure string
	programs        []string
}

// A target bounds the ratio of our figure to another. It is met at or above
// the bound for a rate, and at or below it for any other figure.
type target struct {
	title      string
	ours, them side
	bound      float64
	// orElse, if set, is a second way to meet the target.
	orElse *target
}

var capturePeers = []string{"maxwell", "debezium"}

func against(title, measure, figure string, bound float64, programs ...string) target {
	return target{title: title, ours: side{measure, figure, []string{ours}}, them: side{measure, figure, programs}, bound: bound}
}

// within compares two of a measure's Go benchmarks.
func within(title, measure string, bound float64, a, b string) target {
	return target{title: title, ours: side{measure, nanos, []string{a}}, them: side{measure, nanos, []string{b}}, bound: bound}
}

// growth compares our figures on two workloads.
func growth(title, figure string, bound float64, large, small string) target {
	return target{title: title, ours: side{large, figure, []string{ours}}, them: side{small, figure, []string{ours}}, bound: bound}
}

const rowBenchmark = "Rows/binlog"

func targets() []target {
	headline := against("Narrow rows a second", "narrow", rate, 10, capturePeers...)
	headline.orElse = new(against("or else: against the bare client", "narrow", rate, 0.7, confluentClient))
	return []target{
		headline,
		against("Narrow rows a second, the floor", "narrow", rate, 4, capturePeers...),
		against("One-row transactions a second", "single", rate, 4, capturePeers...),
		against("Wide updates a second", "wide", rate, 4, capturePeers...),
		against("Snapshot rows a second", "snapshot", rate, 5, capturePeers...),
		against("CPU seconds per million narrow rows", "narrow", cpu, 0.2, capturePeers...),
		against("Peak memory on narrow rows, MiB", "narrow", memory, 0.1, capturePeers...),
		within("Row image to JSON, ns", "row", 0.1, rowBenchmark, "Rows/go-mysql+map+json"),
		against("Commit to consumer, p50 ms", "latency", p50, 1, "debezium"),
		against("Commit to consumer, p99 ms", "latency", p99, 1, "debezium"),
		against("POST to visible, p99 ms", "post", p99, 1.5, baseline),
		against("`GET /currencies` a second", "get", rate, 0.85, baseline),
		within("Cache read on two cores against one, ns", "reads", 0.6, "Get/cache-2", "Get/cache"),
		within("Cache update among a million keys against a thousand, ns", "updates", 1.25, "Update/1000000_keys", "Update/1000_keys"),
		{title: "Cache update among a million keys against a thousand, allocations", bound: 1,
			ours: side{"updates", allocs, []string{"Update/1000000_keys"}}, them: side{"updates", allocs, []string{"Update/1000_keys"}}},
		against("Cache cold start, keys a second", "cold", rate, 0.8, baseline),
		against("Word count, lines a second", "words", rate, 2, "streams"),
		growth("Ten times the rows, rows a second", rate, 0.8, "narrow", "tenth"),
		growth("Ten times the rows, peak MiB", memory, 1.25, "narrow", "tenth"),
		growth("1,000 tables against one, rows a second", rate, 0.8, "tables", "narrow"),
		growth("1,000 tables against one, peak MiB", memory, 1.25, "tables", "narrow"),
	}
}

// outcome is a target held against the results.
type outcome struct {
	ours, them sample
	rival      string
	ratio      float64
	met        bool
}

func (o outcome) measured() bool { return o.ours != nil && o.them != nil }

func (r *results) judge(t target) (o outcome) {
	_, o.ours = r.best(t.ours.measure, t.ours.figure, t.ours.programs...)
	o.rival, o.them = r.best(t.them.measure, t.them.figure, t.them.programs...)
	if t.them.measure != t.ours.measure {
		o.rival = t.them.measure
	}
	if o.measured() {
		o.ratio = o.ours.median() / o.them.median()
		o.met = o.ratio == t.bound || (o.ratio > t.bound) == (t.ours.figure == rate)
	}
	return o
}
