package tailer

import (
	"context"
	"errors"
	"fmt"

	"heaviside/binlog"
	"heaviside/services/tailer/internal/takeover"
	"heaviside/services/tailer/status"
)

// ConnectorOffsets returns a stopped tailer's position as the JSON for Kafka Connect's PATCH /connectors/NAME/offsets.
// It fails unless a Debezium connector that starts there goes on with no gap and no repeat. It changes nothing.
func ConnectorOffsets(ctx context.Context, cfg Config) ([]byte, error) {
	if cfg.Connector == nil {
		return nil, errors.New("an offset belongs to a connector, so give the tailer's --debezium too")
	}
	tailers, err := ReadStatus(ctx, cfg)
	if err != nil {
		return nil, err
	}
	state, _, err := readStored(ctx, &cfg)
	if err != nil {
		return nil, err
	}
	stored, err := readCheckpoint(state)
	if err != nil {
		return nil, err
	}
	if err := checkHandBack(&tailers, stored); err != nil {
		return nil, err
	}
	at := stored.Position.Emitted
	offset := takeover.Offset{File: at.File, Pos: at.Offset, GTIDs: at.GTIDs}
	return offset.RESTBody(cfg.Connector.Predecessor.TopicPrefix)
}

// checkHandBack returns nil if the stored position says all that a connector must know. stored may be nil.
func checkHandBack(tailers *status.Status, stored *checkpoint) error {
	const runAgain = "Start the tailer, and stop it again "
	switch snapshots := tailers.SnapshotCounts; {
	case tailers.Leader != nil || len(tailers.Standbys) > 0:
		return fmt.Errorf("a tailer with the client_id %q is running, so its position still moves. Stop it and its standbys with SIGTERM", tailers.ClientID)
	case stored == nil:
		return fmt.Errorf("the client_id %q has no stored position", tailers.ClientID)
	case snapshots.Running+snapshots.Queued > 0:
		return errors.New("the tailer has stopped in a snapshot, which a connector cannot finish. " + runAgain + "once `heaviside status` shows none")
	case !isSamePlace(stored.Position.Reread, stored.Position.Emitted):
		return errors.New("the tailer has stopped while an XA transaction was prepared, whose rows a connector would miss. " +
			runAgain + "once that transaction has ended")
	case len(stored.Partial) > 0:
		return errors.New("the tailer has stopped inside a transaction, whose rows a connector would repeat. " + runAgain + "once it has caught up")
	case stored.Position.Emitted.File == "":
		return errors.New("the position has no binlog file yet, and a connector needs one. " + runAgain + "after a few seconds")
	default:
		return nil
	}
}

func isSamePlace(a, b binlog.Point) bool {
	return a.GTIDs == b.GTIDs && (a.ByGTID || a.Compare(b) == 0)
}
