package bench

// An operand is one side of a target's ratio: a figure of a measure, from whichever of the programs does best.
type operand struct {
	measure, figure string
	programs        []string
}

// A target bounds the ratio of our figure to another. It is met at or above
// the bound for a rate, and at or below it for any other figure.
type target struct {
	title           string
	ours, reference operand
	bound           float64
	// orElse, if set, is a second way to meet the target.
	orElse *target
}

var cdcPeerNames = []string{"maxwell", "debezium"}

// versusPeers compares Heaviside's figure with the best of the programs, on one measure.
func versusPeers(title, measure, figure string, bound float64, programs ...string) target {
	return target{
		title: title, bound: bound,
		ours:      operand{measure, figure, []string{heaviside}},
		reference: operand{measure, figure, programs},
	}
}

// versusBenchmark compares one figure of two Go benchmarks, or of any two contestants.
func versusBenchmark(title, measure, figure string, bound float64, ours, reference string) target {
	return target{
		title: title, bound: bound,
		ours:      operand{measure, figure, []string{ours}},
		reference: operand{measure, figure, []string{reference}},
	}
}

// versusWorkload compares Heaviside's figure on a large workload with its figure on a small one.
func versusWorkload(title, figure string, bound float64, large, small string) target {
	return target{
		title: title, bound: bound,
		ours:      operand{large, figure, []string{heaviside}},
		reference: operand{small, figure, []string{heaviside}},
	}
}

const rowBenchmark = "Rows/binlog"

func targets() []target {
	headline := versusPeers("Narrow rows a second", "narrow", rate, 10, cdcPeerNames...)
	headline.orElse = new(versusPeers("or else: against the bare client", "narrow", rate, 0.7, confluentClient))
	return append([]target{
		headline,
		versusPeers("Narrow rows a second, the floor", "narrow", rate, 4, cdcPeerNames...),
		versusPeers("One-row transactions a second", "single", rate, 4, cdcPeerNames...),
		versusPeers("Wide updates a second", "wide", rate, 4, cdcPeerNames...),
		versusPeers("Snapshot rows a second", "snapshot", rate, 5, cdcPeerNames...),
		versusPeers("CPU seconds per million narrow rows", "narrow", cpu, 0.2, cdcPeerNames...),
		versusPeers("Peak memory on narrow rows, MiB", "narrow", peakMiB, 0.1, cdcPeerNames...),
		versusBenchmark("Row image to JSON, ns", "row", nanos, 0.1, rowBenchmark, "Rows/go-mysql+map+json"),
		versusPeers("Mirror, CPU seconds per million snapshot rows", "mirror", cpu, 0.125, released),
		versusPeers("Mirror, CPU seconds per million updates", "mirror"+updatesSuffix, cpu, 0.125, released),
		versusPeers("Listener, CPU seconds per million snapshot rows", "listener", cpu, 0.125, released),
		versusPeers("Listener, CPU seconds per million updates", "listener"+updatesSuffix, cpu, 0.125, released),
		versusBenchmark("Live heap with a direct map against a plain one, MiB", "map", heapMiB, 2, directRoute, baseline),
		versusBenchmark("Live heap with a mirror's map against a plain one, MiB", "map", heapMiB, 2, mirrorRoute, baseline),
		versusPeers("Commit to consumer, p50 ms", "latency", p50, 1, "debezium"),
		versusPeers("Commit to consumer, p99 ms", "latency", p99, 1, "debezium"),
		versusPeers("POST to visible, p99 ms", "post", p99, 1.5, baseline),
		versusPeers("`GET /currencies` a second", "get", rate, 0.85, baseline),
		versusBenchmark("Cache read on two cores against one, ns", "reads", nanos, 0.6, "Get/cache-2", "Get/cache"),
		versusBenchmark("Cache update among a million keys against a thousand, ns",
			"updates", nanos, 1.25, "Update/1000000_keys", "Update/1000_keys"),
		versusBenchmark("Cache update among a million keys against a thousand, allocations",
			"updates", allocs, 1, "Update/1000000_keys", "Update/1000_keys"),
		versusPeers("Cache cold start, keys a second", "cold", rate, 0.8, baseline),
		versusPeers("Word count, lines a second", "words", rate, 2, "streams"),
		versusWorkload("Ten times the rows, rows a second", rate, 0.8, "narrow", "tenth"),
		versusWorkload("Ten times the rows, peak MiB", peakMiB, 1.25, "narrow", "tenth"),
		versusWorkload("1,000 tables against one, rows a second", rate, 0.8, "tables", "narrow"),
		versusWorkload("1,000 tables against one, peak MiB", peakMiB, 1.25, "tables", "narrow"),
	}, connectorTargets()...)
}

// connectorComparisons are the measures in which the tailer and Debezium write the same messages.
var connectorComparisons = []struct{ measure, title string }{
	{connectorNarrow, "narrow rows"},
	{connectorSchemas, "narrow rows with schemas"},
	{connectorAvro, "narrow rows in Avro"},
	{connectorSingle, "one-row transactions"},
	{connectorWide, "wide updates"},
	{connectorSnapshot, "snapshot rows"},
}

// connectorTargets returns the targets for Debezium's format.
func connectorTargets() (all []target) {
	const format = "Debezium's format, "
	for _, compared := range connectorComparisons {
		all = append(all,
			versusPeers(format+compared.title+", a second", compared.measure, rate, 8, "debezium"),
			versusPeers(format+compared.title+", peak MiB", compared.measure, peakMiB, 1.0/8, "debezium"))
	}
	return append(all,
		versusWorkload(format+"ten times the rows, rows a second", rate, 0.8, connectorSchemas, connectorTenth),
		versusWorkload(format+"ten times the rows, peak MiB", peakMiB, 1.25, connectorSchemas, connectorTenth),
		versusWorkload(format+"1,000 tables against one, rows a second", rate, 0.8, connectorTables, connectorSchemas),
		versusWorkload(format+"1,000 tables against one, peak MiB", peakMiB, 1.25, connectorTables, connectorSchemas))
}

// A ceiling is a target that bounds one of Heaviside's figures by a fixed number.
type ceiling struct {
	title                       string
	measure, contestant, figure string
	most                        float64
	// fullSizeOnly marks a figure that grows with --scale, so that its bound holds only at scale 1.
	fullSizeOnly bool
}

// The peak after the updates includes the snapshot's, since one process does both.
var ceilings = []ceiling{
	{"Mirror of a million rows, peak MiB", "mirror" + updatesSuffix, heaviside, peakMiB, 350, true},
	{"Listener of a million rows, peak MiB", "listener" + updatesSuffix, heaviside, peakMiB, 350, true},
	{"Write to visible by the direct route, p50 ms", "visible", directRoute, p50, 1, false},
}

// comparison is the result of checking one target.
type comparison struct {
	ours, reference sample
	referenceName   string
	ratio           float64
	met             bool
}

func (c comparison) measured() bool { return c.ours != nil && c.reference != nil }

func (r *results) compare(t target) (result comparison) {
	_, result.ours = r.best(t.ours.measure, t.ours.figure, t.ours.programs...)
	result.referenceName, result.reference = r.best(t.reference.measure, t.reference.figure, t.reference.programs...)
	if t.reference.measure != t.ours.measure {
		result.referenceName = t.reference.measure
	}
	if !result.measured() {
		return result
	}
	result.ratio = result.ours.median() / result.reference.median()
	aboveBound := result.ratio > t.bound
	if t.ours.figure == rate {
		result.met = aboveBound || result.ratio == t.bound
	} else {
		result.met = !aboveBound // this includes 0/0, where neither side allocates
	}
	return result
}
