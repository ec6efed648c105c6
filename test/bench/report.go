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

// fill returns the page with the report in its marked place.
func fill(page, report string) (string, error) {
	before, rest, _ := strings.Cut(page, reportBegins)
	_, after, found := strings.Cut(rest, reportEnds)
	if !found {
		return "", fmt.Errorf("the page lacks the lines %q and %q", reportBegins, reportEnds)
	}
	return before + reportBegins + report + reportEnds + after, nil
}

// String gives the median, and the lowest and highest run.
func (s sample) String() string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return number(s[0]) + " (one run)"
	}
	return fmt.Sprintf("%s (%s to %s)", number(s.median()), number(s[0]), number(s[len(s)-1]))
}

func writeRow(w *strings.Builder, cells ...string) {
	w.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func writeHead(w *strings.Builder, cells ...string) {
	writeRow(w, cells...)
	writeRow(w, slices.Repeat([]string{"---"}, len(cells))...)
}

// markdown gives the table of targets, the chart and every figure.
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
	if s := r.sample("row", rowBenchmark, allocs); s != nil {
		writeRow(&w, "Row image to JSON, allocations", s.String(), "", "", "", "none", verdict(s[len(s)-1] == 0))
	}
	w.WriteString("\n### Every figure\n")
	for _, group := range [][]string{
		{"narrow", "single", "wide", "snapshot", "tenth", "tables"}, {"words"}, {"latency", "post"}, {"get", "cold"}, {"row", "reads", "updates"},
	} {
		r.writeFigures(&w, group)
	}
	return w.String()
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (r *results) writeTarget(w *strings.Builder, t target) {
	o, bound := r.judge(t), "at most "
	if t.ours.figure == rate {
		bound = "at least "
	}
	ratio, result := "", "not measured"
	if o.measured() {
		ratio, result = number(o.ratio)+"×", verdict(o.met)
	}
	writeRow(w, t.title, o.ours.String(), o.rival, o.them.String(), ratio, bound+number(t.bound)+"×", result)
	if t.orElse != nil {
		r.writeTarget(w, *t.orElse)
	}
}

// writeFigures writes a table with a column for each figure that these measures have.
func (r *results) writeFigures(w *strings.Builder, measures []string) {
	columns := slices.DeleteFunc([]string{rate, cpu, memory, private, share, warmUp, emitted, flow, p50, p99, nanos, allocs}, func(figure string) bool {
		return !slices.ContainsFunc(measures, func(measure string) bool {
			return slices.ContainsFunc(r.contestants(measure), func(c string) bool { return r.sample(measure, c, figure) != nil })
		})
	})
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
					cells = append(cells, number(s.median()))
				}
			}
			writeRow(w, cells...)
		}
	}
}

// contestants lists a measure's, with ours first.
func (r *results) contestants(measure string) []string {
	key := func(name string) string { return strings.TrimPrefix(name, ours) }
	return slices.SortedFunc(maps.Keys(r.Runs[measure]), func(a, b string) int { return cmp.Compare(key(a), key(b)) })
}
