package importer

import (
	"fmt"
	"io"
	"math/big"
	"strings"
	"text/tabwriter"

	"heaviside/cmd/heaviside/internal/terminal"
	"heaviside/internal/rate"
)

// maxListed limits the rows of differences and the symbols in a line, except in a dry run. It is enough for the ECB's list.
const maxListed = 40

// printer writes a report. Most of its text comes from a file or a server, so it escapes all of it.
type printer struct {
	out io.Writer
	// hypothetical is set if the report is about what would happen.
	hypothetical bool
}

func (p printer) linef(format string, args ...any) {
	fmt.Fprintln(p.out, terminal.SanitizeLine(fmt.Sprintf(format, args...)))
}

// tense chooses between the words for what happened and those for what would.
func (p printer) tense(did, would string) string {
	if p.hypothetical {
		return would
	}
	return did
}

// columns writes rows with their cells aligned.
func (p printer) columns(indent string, rows [][]string) {
	var text strings.Builder
	aligner := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(aligner, terminal.SanitizeLine(cell), "\t")
		}
		fmt.Fprintln(aligner)
	}
	_ = aligner.Flush() // A strings.Builder never fails.
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(p.out, indent+strings.TrimRight(line, " \n"))
	}
}

// differences writes a row for each difference, under a header.
func (p printer) differences(differences []rate.Difference) {
	if len(differences) == 0 {
		return
	}
	shown := implausibleFirst(differences)
	if !p.hypothetical {
		shown = shown[:min(len(shown), maxListed)]
	}
	rows := [][]string{{"SYMBOL", "DATE", "OLD", "NEW", "CHANGE"}}
	for _, d := range shown {
		row := []string{string(d.Symbol), d.Date, figure(d.Old), figure(d.New), change(d)}
		if d.Implausible {
			row = append(row, "implausible")
		}
		rows = append(rows, row)
	}
	p.columns("  ", rows)
	if hidden := len(differences) - len(shown); hidden > 0 {
		p.linef("  and %d more", hidden)
	}
}

// tableChanges says what an import or an undo did to the currency table.
func (p printer) tableChanges(result rate.ImportResult) {
	counts := countChanges(result.Differences)
	p.linef("Table: %s %s, %s %d and %s %d, as units for one %s.",
		p.tense("added", "would add"), count(counts.added, "rate"), p.tense("replaced", "replace"), counts.replaced,
		p.tense("removed", "remove"), counts.removed, result.Table.Base)
	var listed []rate.Difference
	for _, d := range result.Differences {
		if d.Old != d.New && (p.hypothetical || !d.Old.IsZero()) {
			listed = append(listed, d)
		}
	}
	p.differences(listed)
}

func (p printer) notes(notes []string) {
	for _, note := range notes {
		p.linef("%s", note)
	}
}

// readToken says how to read the rates that a write has just set.
func (p printer) readToken(token string) {
	if token != "" {
		p.linef("Read the rates with /currencies?after=%s", token)
	}
}

type changeCounts struct{ added, replaced, removed int }

func countChanges(differences []rate.Difference) (counts changeCounts) {
	for _, d := range differences {
		switch {
		case d.Old == d.New:
		case d.Old.IsZero():
			counts.added++
		case d.New.IsZero():
			counts.removed++
		default:
			counts.replaced++
		}
	}
	return counts
}

func figure(value rate.Decimal) string {
	if value.IsZero() {
		return "-"
	}
	return value.String()
}

func change(d rate.Difference) string {
	switch {
	case d.Old.IsZero():
		return "added"
	case d.New.IsZero():
		return "removed"
	}
	move := d.New.DividedBy(d.Old)
	fraction, _ := move.Sub(move, big.NewRat(1, 1)).Float64()
	return fmt.Sprintf("%+.2f%%", 100*fraction)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func listSymbols(symbols []rate.Symbol) string {
	var names []string
	for _, symbol := range symbols[:min(len(symbols), maxListed)] {
		names = append(names, string(symbol))
	}
	list := strings.Join(names, ", ")
	if hidden := len(symbols) - len(names); hidden > 0 {
		list += fmt.Sprintf(" and %d more", hidden)
	}
	return list
}
