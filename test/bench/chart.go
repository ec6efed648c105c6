package bench

import (
	"fmt"
	"html"
	"strings"
)

var panels = []struct{ measure, figure, title string }{
	{"narrow", rate, "Narrow rows a second"},
	{"single", rate, "One-row transactions a second"},
	{"wide", rate, "Wide updates a second"},
	{"snapshot", rate, "Snapshot rows a second"},
	{"words", rate, "Word count, lines a second"},
	{"narrow", memory, "Peak memory on narrow rows, MiB (less is better)"},
}

// chart draws each program's best median as a bar. Each panel has its own scale, from zero.
func (r *results) chart() string {
	const width, left, longest, line = 760, 170, 490, 22
	var body strings.Builder
	y := 0
	for _, panel := range panels {
		var names []string
		var values []float64
		var most float64
		for _, program := range []string{ours, "maxwell", "debezium", "streams"} {
			if name, s := r.best(panel.measure, panel.figure, program); s != nil {
				names, values, most = append(names, name), append(values, s.median()), max(most, s.median())
			}
		}
		if most == 0 {
			continue
		}
		y += line + 10
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, panel.title)
		for i, name := range names {
			y += line
			length, colour := values[i]/most*longest, "#8c959f"
			if name == ours {
				colour = "#0b62c4"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y, html.EscapeString(name))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, left, y-13, length, colour)
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", left+length+6, y, number(values[i]))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, width, y+line, &body)
}
