package bench

import (
	"fmt"
	"html"
	"strings"
)

// panels lists the bar charts of the picture, from top to bottom.
var panels = []struct{ measure, figure, title string }{
	{"narrow", rate, "Narrow rows a second"},
	{"single", rate, "One-row transactions a second"},
	{"wide", rate, "Wide updates a second"},
	{"snapshot", rate, "Snapshot rows a second"},
	{"words", rate, "Word count, lines a second"},
	{"narrow", peakMiB, "Peak memory on narrow rows, MiB (less is better)"},
}

// chart returns an SVG picture with a bar for each program's best median. Each panel has its own scale, from zero.
func (r *results) chart() string {
	const width, barsLeft, longestBar, lineHeight = 760, 170, 490, 22 // in pixels
	var body strings.Builder
	y := 0
	for _, panel := range panels {
		var names []string
		var values []float64
		var largest float64
		for _, program := range []string{heaviside, "maxwell", "debezium", "streams"} {
			if name, best := r.best(panel.measure, panel.figure, program); best != nil {
				names = append(names, name)
				values = append(values, best.median())
				largest = max(largest, best.median())
			}
		}
		if largest == 0 {
			continue
		}
		y += lineHeight + 10
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, panel.title)
		for i, name := range names {
			y += lineHeight
			length := values[i] / largest * longestBar
			colour := "#8c959f"
			if name == heaviside {
				colour = "#0b62c4"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y, html.EscapeString(name))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, barsLeft, y-13, length, colour)
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", barsLeft+length+6, y, formatNumber(values[i]))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, width, y+lineHeight, &body)
}
