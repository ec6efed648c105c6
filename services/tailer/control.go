package tailer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/retry"
	"heaviside/services/tailer/commands"
	"heaviside/services/tailer/sink"
)

// lookForCommandsEvery is how often a leader looks into its mailbox.
const lookForCommandsEvery = 500 * time.Millisecond

// errNewSession ends a session that a command has made obsolete, or whose batch must be redone. It is no fault.
var errNewSession = errors.New("a new session is needed")

// controlState is the part of the checkpoint that operators' commands change.
type controlState struct {
	Paused bool `json:"paused,omitempty"`
	// ResyncUntil is when the resync command that was last carried out expires. A fault before then makes the tailer
	// skip to the end of the binlog. It is cleared by that skip, or when the stream has proved sound by reaching the end.
	ResyncUntil time.Time `json:"resync_until,omitzero"`
	// LastCommand is committed together with that command's effect. See package commands.
	LastCommand commands.Receipt `json:"last_command,omitzero"`
}

// skipAllowedUntil returns the time up to which a resync, carried out or waiting, allows a skip. It is zero if there is none.
func (c *controlState) skipAllowedUntil(waiting []commands.Command) time.Time {
	until := c.ResyncUntil
	for _, command := range waiting {
		if command.Action == commands.Resync && command.Expires.After(until) {
			until = command.Expires
		}
	}
	return until
}

// controller is the leader's side of the mailbox, and what commands need to be remembered from one session to the next.
// Other goroutines than the one that runs the sessions may use only the atomic fields and arrived.
type controller struct {
	log *slog.Logger
	// box is nil until Run has found where the position is kept, and under --replay.
	box atomic.Pointer[commands.Box]
	// arrived gets a value when commands may be waiting.
	arrived chan struct{}
	// stream is woken with each such value. It is nil unless a session is running.
	stream atomic.Pointer[binlog.Stream]
	// lastWarning is the latest fault of the mailbox that was logged.
	lastWarning atomic.Value

	// paused is set if this tailer last saw a checkpoint that was paused.
	paused bool
	// skipUntil is the latest result of [controlState.skipAllowedUntil].
	skipUntil time.Time

	// filter is the filter in force. It is nil unless a session is running.
	filter atomic.Pointer[filter.Filter]
	// lastFilter is to the stored filter what [Service.lastCheckpoint] is to the checkpoint.
	lastFilter []byte
	// failedFilter is the refusal of a filter with which a session could not start.
	failedFilter commands.Receipt
}

// watch runs beside a leader's work until ctx ends. It keeps reading the mailbox off the goroutine that sends rows.
func (c *controller) watch(ctx context.Context) error {
	box := c.box.Load()
	for box != nil {
		if glancer, ok := box.Mailbox.(sink.Glancer); !ok || !glancer.SeemsEmpty() {
			c.lookForCommands(ctx, box)
		}
		if !retry.Tick(ctx, lookForCommandsEvery) {
			break
		}
	}
	return nil
}

func (c *controller) lookForCommands(ctx context.Context, box *commands.Box) {
	waiting, err := box.Tidy(ctx, time.Now())
	if ctx.Err() == nil {
		_ = c.tolerate(err) // a passing fault is Kafka's, which the leader's own work reports
	}
	if len(waiting) == 0 {
		return
	}
	select {
	case c.arrived <- struct{}{}:
	default:
	}
	if stream := c.stream.Load(); stream != nil {
		stream.Wake()
	}
}

// waiting returns the commands that are still to be carried out, oldest first.
// last is the committed receipt. Its command is answered first, if that has not happened yet.
func (c *controller) waiting(ctx context.Context, last commands.Receipt, writer sink.Writer) ([]commands.Command, error) {
	box := c.box.Load()
	if box == nil {
		return nil, nil
	}
	waiting, err := box.Waiting(ctx)
	if err != nil {
		return nil, c.tolerate(err)
	}
	waiting, settled := sift(waiting, last)
	if saver, ok := writer.(sink.DelayedSaver); ok && len(settled) > 0 {
		if err := saver.SaveNow(ctx); err != nil {
			return nil, err
		}
	}
	for _, answer := range settled {
		if err := box.Answer(ctx, commands.Receipt{ID: answer.Command.ID, Outcome: answer.Outcome}); err != nil {
			return nil, c.tolerate(err) // another command would overwrite the receipt
		}
		if answer.Outcome.Result == commands.Refused {
			c.log.Warn("a command was refused", "command", answer.Command.String(), "cause", answer.Outcome.Message)
		} else {
			c.log.Info("a command was carried out", "command", answer.Command.String(), "outcome", answer.Outcome.Message)
		}
	}
	return waiting, nil
}

// sift is [commands.Sift], except that the command of the committed receipt comes first among those that only need an answer.
func sift(waiting []commands.Command, last commands.Receipt) (live []commands.Command, settled []commands.Settled) {
	if i := slices.IndexFunc(waiting, func(command commands.Command) bool { return command.ID == last.ID }); i >= 0 {
		settled = append(settled, commands.Settled{Command: waiting[i], Outcome: last.Outcome})
		waiting = slices.Delete(waiting, i, i+1)
	}
	live, lapsed := commands.Sift(waiting, time.Now())
	return live, append(settled, lapsed...)
}

// tolerate logs a permanent fault of the mailbox and returns nil for it, since it is no reason to stop the stream.
func (c *controller) tolerate(err error) error {
	if !retry.Permanent(err) {
		return err
	}
	previous := c.lastWarning.Swap(err.Error())
	if previous != err.Error() {
		c.log.Warn("commands cannot be taken until this is fixed", "cause", err.Error())
	}
	return nil
}

// resyncIsAsked reports whether a command allows the stored position to be replaced. A standby may call it.
func (c *controller) resyncIsAsked(ctx context.Context, stored *checkpoint) (bool, error) {
	box := c.box.Load()
	if box == nil {
		return false, nil
	}
	waiting, err := box.Waiting(ctx)
	waiting, _ = sift(waiting, stored.LastCommand)
	return time.Now().Before(stored.skipAllowedUntil(waiting)), c.tolerate(err)
}
