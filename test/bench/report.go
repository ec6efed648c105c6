package bench

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The report replaces what lies between these two lines of a page.
const (
	reportBegins = "<!-- scripts/bench writes from here -->\n"
	reportEnds   = "<!-- to here -->\n"
)

// insertReport returns the page with the report between its two marker lines.
func insertReport(page, report string) (string, error) {
	before, rest, _ := strings.Cut(page, reportBegins)
	_, after, found := strings.Cut(rest, reportEnds)
	if !found {
		return "", fmt.Errorf("the page lacks the lines %q and %q", reportBegins, reportEnds)
	}
	return before + reportBegins + report + reportEnds + after, nil
}

// String returns the median, with the lowest and highest run.
func (s sample) String() string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return formatNumber(s[0]) + " (one run)"
	}
	return fmt.Sprintf("%s (%s to %s)", formatNumber(s.median()), formatNumber(s[0]), formatNumber(s[len(s)-1]))
}

func writeRow(w *strings.Builder, cells ...string) {
	w.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func writeHead(w *strings.Builder, cells ...string) {
	writeRow(w, cells...)
	writeRow(w, slices.Repeat([]string{"---"}, len(cells))...)
}

// markdown returns the report: the chart, the table of targets, and tables of every figure.
func (r *results) markdown() string {
	var w strings.Builder
	fmt.Fprintf(&w, "Measured on %s. Each figure is a median, with the lowest and highest run.\n", r.Machine)
	if r.Scale != 1 {
		fmt.Fprintf(&w, "The workloads had %v times their usual size.\n", r.Scale)
	}
	w.WriteString("\n![Rows a second for each program and workload](performance.svg)\n\n")
	writeHead(&w, "Measure", "Heaviside", "Compared with", "Its figure", "Ratio", "Target", "Result")
	for _, t := range targets() {
		r.writeTarget(&w, t)
	}
	if allocations := r.sample("row", rowBenchmark, allocs); allocations != nil {
		most := allocations[len(allocations)-1]
		writeRow(&w, "Row image to JSON, allocations", allocations.String(), "", "", "", "none", verdict(most == 0))
	}
	for _, c := range ceilings {
		r.writeCeiling(&w, c)
	}
	w.WriteString("\n### Every figure\n")
	for _, group := range [][]string{
		{"narrow", "single", "wide", "snapshot", "tenth", "tables"}, {"words"}, {"latency", "post"}, {"get", "cold"}, {"row", "reads", "updates"},
		{"mirror", "mirror" + updatesSuffix, "listener", "listener" + updatesSuffix}, {"map", "map" + updatesSuffix}, {"visible"},
		connectorMeasures(),
	} {
		r.writeFigures(&w, group)
	}
	return w.String()
}

// connectorMeasures lists the measures of Debezium's format.
func connectorMeasures() (names []string) {
	for _, compared := range connectorComparisons {
		names = append(names, compared.measure)
	}
	return append(names, connectorTenth, connectorTables)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (r *results) writeTarget(w *strings.Builder, t target) {
	compared := r.compare(t)
	bound := "at most "
	if t.ours.figure == rate {
		bound = "at least "
	}
	ratio := ""
	result := "not measured"
	if compared.measured() {
		ratio = formatNumber(compared.ratio) + "×"
		result = verdict(compared.met)
	}
	bound += formatNumber(t.bound) + "×"
	writeRow(w, t.title, compared.ours.String(), compared.referenceName, compared.reference.String(), ratio, bound, result)
	if t.orElse != nil {
		r.writeTarget(w, *t.orElse)
	}
}

func (r *results) writeCeiling(w *strings.Builder, c ceiling) {
	ours := r.sample(c.measure, c.contestant, c.figure)
	if c.fullSizeOnly && r.Scale != 1 {
		ours = nil
	}
	result := "not measured"
	if ours != nil {
		result = verdict(ours.median() <= c.most)
	}
	writeRow(w, c.title, ours.String(), "", "", "", "at most "+formatNumber(c.most), result)
}

// hasFigure reports whether any run of these measures gave the figure.
func (r *results) hasFigure(measures []string, figure string) bool {
	for _, measure := range measures {
		for contestant := range r.Runs[measure] {
			if r.sample(measure, contestant, figure) != nil {
				return true
			}
		}
	}
	return false
}

// writeFigures writes a table with a column for each figure that these measures have. Only the first column shows ranges.
func (r *results) writeFigures(w *strings.Builder, measures []string) {
	var columns []string
	for _, figure := range []string{
		rate, cpu, machineCPU, peakMiB, privateMiB, programMiB, heapMiB, inputShare, warmUp, emitted, updateRate, p50, p99, nanos, allocs,
	} {
		if r.hasFigure(measures, figure) {
			columns = append(columns, figure)
		}
	}
	if len(columns) == 0 {
		return
	}
	w.WriteString("\n")
	writeHead(w, append([]string{"Measure", "Program"}, columns...)...)
	for _, measure := range measures {
		for _, contestant := range r.contestants(measure) {
			cells := []string{measure, contestant}
			for i, figure := range columns {
				s := r.sample(measure, contestant, figure)
				if i == 0 || s == nil {
					cells = append(cells, s.String())
				} else {
					cells = append(cells, formatNumber(s.median()))
				}
			}
			writeRow(w, cells...)
		}
	}
}

// contestants lists the contestants of a measure, with Heaviside first.
func (r *results) contestants(measure string) []string {
	key := func(name string) string { return strings.TrimPrefix(name, heaviside) }
	return slices.SortedFunc(maps.Keys(r.Runs[measure]), func(a, b string) int { return cmp.Compare(key(a), key(b)) })
}
