// Package statustext writes a tailer's status as text for a terminal. The text stays short however many tables there are.
package statustext

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"heaviside/cmd/heaviside/internal/terminal"
	"heaviside/internal/sumup"
	tailerstatus "heaviside/services/tailer/status"
)

// maxListed is the number of standbys, of commands and of running snapshots that get a line each.
const maxListed = 10

// Format returns the text of a status, with times relative to now.
func Format(status *tailerstatus.Status, now time.Time) string {
	p := &page{now: now}
	p.line("Client id", status.ClientID)
	p.tailers(status)
	p.position(status)
	p.list("Commands", status.WaitingCommands)
	p.snapshots(status)
	return p.text.String()
}

type page struct {
	text strings.Builder
	now  time.Time
}

// line sanitizes the value, since it can quote names and messages from a server.
func (p *page) line(label, value string) {
	fmt.Fprintf(&p.text, "%-11s%s\n", label, terminal.SanitizeLine(strings.ReplaceAll(value, "\n", " ")))
}

// list writes the first few values, with the label beside the first.
func (p *page) list(label string, values []string) {
	for i, value := range values {
		if i == maxListed {
			p.line("", fmt.Sprintf("and %d more, which --json lists", len(values)-i))
			return
		}
		p.line(label, value)
		label = ""
	}
}

func (p *page) tailers(status *tailerstatus.Status) {
	if leader := status.Leader; leader != nil {
		p.line("Phase", describePhase(leader))
		p.line("Leader", fmt.Sprintf("%s, since %s", identify(leader), p.moment(leader.LeaderSince)))
	} else {
		p.line("Phase", describeLeaderlessPhase(status))
		p.line("Leader", "none is running")
	}
	if status.Paused && status.Phase != tailerstatus.PhasePaused {
		p.line("Paused", "yes, until a command resumes the stream")
	}

	var others []string
	for _, other := range status.Standbys {
		others = append(others, identify(&other)+": "+describePhase(&other))
	}
	p.list("Standbys", others)

	if last := status.LastSeen; last != nil {
		outcome := "it went silent while its phase was " + describePhase(last)
		if last.Phase == tailerstatus.PhaseStopped {
			outcome = describePhase(last)
		}
		p.line("Last seen", fmt.Sprintf("%s, at %s: %s", identify(last), p.moment(last.SeenAt), outcome))
	}
}

func identify(instance *tailerstatus.Instance) string {
	return fmt.Sprintf("%s, process %d", instance.Host, instance.PID)
}

func describeLeaderlessPhase(status *tailerstatus.Status) string {
	if status.Phase == tailerstatus.PhaseStandby {
		return "waiting for a standby to take over"
	}
	return string(status.Phase)
}

func describePhase(instance *tailerstatus.Instance) string {
	text := string(instance.Phase)
	if instance.Step != "" {
		text += " (" + instance.Step + ")"
	}
	if instance.Error != "" {
		text += ": " + instance.Error
	}
	return text
}

func (p *page) moment(at time.Time) string {
	return fmt.Sprintf("%s (%s ago)", at.UTC().Format(time.RFC3339), max(p.now.Sub(at), 0).Round(time.Second))
}

func (p *page) position(status *tailerstatus.Status) {
	position := status.Position
	if position == nil {
		p.line("Position", "none is stored for this client id")
		return
	}
	p.line("Position", fmt.Sprintf("%s:%d", position.File, position.Offset))
	if position.GTIDs != "" {
		p.line("GTID set", position.GTIDs)
	}

	inTime := "unknown in time"
	if status.LagSeconds != nil {
		inTime = duration(*status.LagSeconds)
	}
	inBytes := "unknown in bytes: " + cmp.Or(status.LagBytesError, "MySQL was not asked")
	if status.LagBytes != nil {
		inBytes = byteSize(*status.LagBytes) + " of binlog"
	}
	p.line("Lag", inTime+", "+inBytes)
}

func byteSize(bytes uint64) string {
	const mebibyte = 1 << 20
	if bytes < mebibyte {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/mebibyte)
}

func duration(seconds float64) string {
	exact := time.Duration(seconds * float64(time.Second))
	if exact < 10*time.Second {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return exact.Round(time.Second).String()
}

func (p *page) snapshots(status *tailerstatus.Status) {
	if len(status.Snapshots) == 0 {
		p.line("Snapshots", "none")
		return
	}
	counts := status.SnapshotCounts
	p.line("Snapshots", fmt.Sprintf("%d complete, %d running, %d queued, %d cancelled",
		counts.Complete, counts.Running, counts.Queued, counts.Cancelled))

	var running, incomplete []string
	namesByState := map[string][]string{}
	for _, snapshot := range status.Snapshots {
		name := snapshot.Database + "." + snapshot.Table
		if snapshot.State == tailerstatus.SnapshotRunning {
			running = append(running, name+": "+describeProgress(&snapshot))
		}
		if snapshot.State == tailerstatus.SnapshotIncomplete {
			incomplete = append(incomplete, name+": "+snapshot.Waiting)
		}
		namesByState[snapshot.State] = append(namesByState[snapshot.State], name)
	}
	p.list("Running", running)
	p.list("Incomplete", incomplete)
	if queued := namesByState[tailerstatus.SnapshotQueued]; len(queued) > 0 {
		p.line("Queued", sumup.Names(queued))
	}
	if cancelled := namesByState[tailerstatus.SnapshotCancelled]; len(cancelled) > 0 {
		p.line("Cancelled", sumup.Names(cancelled))
	}
}

func describeProgress(snapshot *tailerstatus.Snapshot) string {
	rows := fmt.Sprintf("%d rows", snapshot.Rows)
	if snapshot.EstimatedRows > snapshot.Rows {
		rows = fmt.Sprintf("%d of about %d rows (%d%%)", snapshot.Rows, snapshot.EstimatedRows, 100*snapshot.Rows/snapshot.EstimatedRows)
	}
	parts := []string{rows}
	if snapshot.RowsPerSecond > 0 {
		parts = append(parts, fmt.Sprintf("%.0f rows/s", snapshot.RowsPerSecond))
	}
	if snapshot.SecondsLeft != nil {
		parts = append(parts, "about "+duration(*snapshot.SecondsLeft)+" left")
	}
	if snapshot.Waiting != "" {
		parts = append(parts, "waiting: "+snapshot.Waiting)
	}
	return strings.Join(parts, ", ")
}
