package importer

import (
	"fmt"
	"io"

	"heaviside/internal/rate"
)

// Report says what was read, what became of the table and the history, and how to undo it.
func (o *Outcome) Report(out io.Writer) {
	p := printer{out: out, hypothetical: o.Hypothetical}
	o.reportFile(p)
	o.reportTable(p)
	o.reportHistory(p)
	if o.ID == "" {
		p.linef("Nothing was changed.")
		return
	}
	p.readToken(o.table.Token)
	if o.canUndo {
		p.linef("Undo this with: heaviside import --undo %s", o.ID)
	}
}

func (o *Outcome) reportFile(p printer) {
	days := o.file.Days
	total := 0
	for _, day := range days {
		total += len(day.Rates)
	}
	content := count(total, "rate")
	if len(days) > 1 {
		content += fmt.Sprintf(" of %d days, %s to %s", len(days), days[0].Date, o.file.Newest().Date)
	} else if days[0].Date != "" {
		content += " of " + days[0].Date
	}
	p.linef("Read %s (%s): %s, with the base %s.", o.name, o.file.Layout, content, o.base())
	p.notes(o.file.Notes)
}

func (o *Outcome) reportTable(p printer) {
	switch o.table.Verdict {
	case rate.Unchanged:
		p.linef("Table: it already has these rates.")
	case rate.Older:
		p.linef("Table: it keeps its rates, since the file is older. To go back to the file's rates, use --force.")
	default:
		p.tableChanges(o.table)
		if len(o.table.Retired) > 0 {
			p.linef("Retired, since the source no longer publishes them: %s.", listSymbols(o.table.Retired))
		}
		if len(o.table.Kept) > 0 {
			p.linef("Left as they were: %s.", listSymbols(o.table.Kept))
		}
	}
	p.notes(o.table.Notes)
}

func (o *Outcome) reportHistory(p printer) {
	stored := o.history
	switch {
	case stored.Count == 0:
	case stored.Added+stored.Replaced+stored.Implausible == 0:
		p.linef("History: it already has these rates.")
	default:
		p.linef("History: %s %s and %s %d, as units for one %s.",
			p.tense("added", "would add"), count(stored.Added, "rate"), p.tense("replaced", "replace"), stored.Replaced, o.base())
		p.differences(stored.Examples)
		if max(stored.Replaced, stored.Implausible) > len(stored.Examples) {
			p.linef("  and more")
		}
	}
	p.notes(stored.Notes)
}

// refusal returns the error about an implausible file. It has an example, because a log shows it without the report.
func (o *Outcome) refusal() error {
	place, moves := "table", implausibleOnly(o.table.Differences)
	total := len(moves)
	if o.table.Verdict != rate.Implausible {
		place, moves, total = "history", implausibleOnly(o.history.Examples), o.history.Implausible
	}
	var example string
	if len(moves) > 0 {
		example = fmt.Sprintf(", such as %s from %s to %s", moves[0].Symbol, moves[0].Old, moves[0].New)
	}
	return fmt.Errorf("%w: it moves %s in the %s too far%s; check its base, direction and unit, and if it is right, import it with --force",
		errImplausible, count(total, "rate"), place, example)
}
