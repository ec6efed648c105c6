package bootstrap

import (
	"fmt"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"heaviside/services/tailer/requests"
)

// unknownTotal makes the progress bar a spinner.
const unknownTotal = -1

// progressDisplay shows on standard error how many rows have been sent.
// On a terminal it draws a bar. Otherwise it writes a line whenever the number changes.
type progressDisplay struct {
	bar      *progressbar.ProgressBar
	lastRows int64
}

func (p *progressDisplay) update(status requests.Status) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		p.drawBar(status)
	} else {
		p.writeLine(status)
	}
}

func (p *progressDisplay) writeLine(status requests.Status) {
	if status.Rows != p.lastRows && status.Total > 0 {
		fmt.Fprintf(os.Stderr, "%d of %d rows (%d%%)\n", status.Rows, status.Total, min(100*status.Rows/status.Total, 100))
	}
	p.lastRows = status.Rows
}

func (p *progressDisplay) drawBar(status requests.Status) {
	total := status.Total
	rows := status.Rows
	if total == 0 {
		total = unknownTotal
	} else {
		rows = min(rows, total) // The table may have grown since it was counted.
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
			progressbar.OptionShowIts(), progressbar.OptionSetItsString("rows"), progressbar.OptionSetRenderBlankState(true))
	}
	_ = p.bar.Set64(rows) // A closed terminal is no reason to stop waiting.
}

// finish ends the bar's line. It is safe to call more than once.
func (p *progressDisplay) finish() {
	if p.bar != nil {
		_ = p.bar.Exit()
		fmt.Fprintln(os.Stderr)
		p.bar = nil
	}
}
