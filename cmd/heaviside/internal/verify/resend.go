package verify

import (
	"context"
	"fmt"
	"time"

	"heaviside/internal/retry"
	"heaviside/services/tailer"
	"heaviside/services/tailer/commands"
	"heaviside/services/tailer/requests"
)

// resnapshotAdvice is the remedy when the tailer cannot be asked for a snapshot through MySQL.
const resnapshotAdvice = "restart the tailer once with --resnapshot"

const (
	// requestPollInterval is how often the status of a snapshot request is read.
	requestPollInterval = 200 * time.Millisecond
	// commandPollInterval is the same for a command. It is longer, since each poll reads the position topic.
	commandPollInterval = 500 * time.Millisecond
	// mirrorTimePerRow extends the timeout while a mirror takes in a snapshot, since it reports nothing meanwhile.
	mirrorTimePerRow = 100 * time.Microsecond
)

// resendByCommand asks for a snapshot through Kafka, as `heaviside snapshot` does, and waits until the mirror has published it.
func (v *Verifier) resendByCommand(ctx context.Context, topic *mirrorTopic) error {
	ends, err := topic.client.EndOffsets(ctx, topic.name, 1)
	if err != nil {
		return err
	}
	outcome, err := tailer.SendCommand(ctx, v.cfg.Tailer, commands.Command{Action: commands.Snapshot, Argument: v.table.name.SQL()}, v.cfg.Timeout)
	if err != nil {
		return fmt.Errorf("cannot ask for a snapshot: %w", err)
	}
	if outcome.Result != commands.Done {
		return fmt.Errorf("the tailer has not begun a snapshot of %s: %s", v.table.name, outcome.Message)
	}
	v.cfg.Log.Info("asked the tailer for a snapshot", "client_id", v.cfg.Tailer.ClientID)
	sent, err := v.waitForTailer(ctx)
	if err != nil {
		return err
	}
	// A report with a later time was made after the snapshot's last message.
	timeout := v.cfg.Timeout + time.Duration(sent.Rows)*mirrorTimePerRow
	if err := topic.awaitReport(ctx, timeout, func() bool { return topic.latest.Time > sent.ReportedAt }); err != nil {
		return err
	}
	v.resentFrom = ends[0]
	return nil
}

// waitForTailer returns once the tailer has no unfinished snapshot of the table.
func (v *Verifier) waitForTailer(ctx context.Context) (tailer.SnapshotProgress, error) {
	var previous tailer.SnapshotProgress
	lastProgress := time.Now()
	for time.Since(lastProgress) < v.cfg.Timeout {
		if !retry.Sleep(ctx, commandPollInterval) {
			return previous, ctx.Err()
		}
		current, err := tailer.ReadSnapshotProgress(ctx, &v.cfg.Tailer, v.table.name)
		if err != nil || !current.Unfinished {
			return current, err
		}
		if current.Rows != previous.Rows {
			lastProgress = time.Now()
		}
		previous = current
	}
	return previous, fmt.Errorf("the snapshot of %s has made no progress for %s: see `heaviside status`", v.table.name, v.cfg.Timeout)
}

// resendByRequest asks for a snapshot through the tailer's table of requests, which needs no access to Kafka.
func (v *Verifier) resendByRequest(ctx context.Context, clientID string) (doubt, err error) {
	store := requests.Store{DB: v.table.db, Schema: v.cfg.SchemaDatabase, ClientID: clientID}
	id, err := v.requestSnapshot(ctx, store)
	if err != nil {
		return nil, fmt.Errorf("cannot ask for a snapshot: %w. Or else %s", err, resnapshotAdvice)
	}
	v.cfg.Log.Info("asked the tailer for a snapshot", "client_id", clientID, "request", id)
	completed, err := v.waitForSnapshot(ctx, store, id)
	if err != nil || completed {
		return nil, err
	}
	// A tailer with a read-only account serves the request, but cannot mark it as complete.
	return fmt.Errorf("the tailer with client_id %q has not served request %d in %s.%s within %s: "+
		"its account must be able to read that table, with the same schema_database and a bootstrapper other than none. Or else %s",
		clientID, id, store.Schema, requests.Table, v.cfg.Timeout, resnapshotAdvice), nil
}

// requestSnapshot adds a row to the tailer's table of requests, and returns its id.
func (v *Verifier) requestSnapshot(ctx context.Context, store requests.Store) (int64, error) {
	// An administrator's account can write even to a read-only replica. That would
	// leave an errant transaction there, which breaks a later failover.
	var readOnly string
	if err := store.DB.QueryRowContext(ctx, "SELECT CONCAT(@@GLOBAL.read_only)").Scan(&readOnly); err != nil {
		return 0, err
	}
	if readOnly != "0" && readOnly != "OFF" {
		return 0, fmt.Errorf("%s is read-only; name its primary with --mysql", v.table.addr)
	}
	if err := store.Ensure(ctx); err != nil {
		return 0, err
	}
	return store.Add(ctx, requests.Request{Database: v.table.name.Database, Table: v.table.name.Table, Comment: "heaviside verify --repair"}, 0)
}

// waitForSnapshot returns true once a request is complete, or false if its status
// has not changed for the length of the timeout.
func (v *Verifier) waitForSnapshot(ctx context.Context, store requests.Store, id int64) (bool, error) {
	var previous requests.Status
	lastProgress := time.Now()
	for time.Since(lastProgress) < v.cfg.Timeout && retry.Sleep(ctx, requestPollInterval) {
		status, err := store.Status(ctx, id)
		if err != nil || status.Complete {
			return status.Complete, err
		}
		if status != previous {
			previous = status
			lastProgress = time.Now()
		}
	}
	return false, ctx.Err()
}
