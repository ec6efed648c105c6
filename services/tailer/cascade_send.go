package tailer

import (
	"context"
	"fmt"
	"math"

	"heaviside/binlog"
	"heaviside/binlog/format"
)

// These follow a table's key in a [rowsByTable], to give the number of its cascades that are done, and their digest.
const (
	cascadesDoneSuffix   = "/cascades"
	cascadesDigestSuffix = "/digest"
)

// prepareCascades comes between a transaction's two passes. It decides for each table that the cascades
// may have changed whether it gets their messages, or is sent again.
func (t *transactionSender) prepareCascades(ctx context.Context) error {
	for _, target := range t.cascades.targets {
		t.resumeCascades(target)
		if target.whyResent == "" && !target.movesRows {
			continue
		}
		finished, err := t.snapshots.FinishIfStarved(ctx, target.name)
		if err != nil {
			return err
		}
		if target.whyResent == "" && !finished {
			target.whyResent = "it changes the keys of rows that a snapshot is reading"
		}
	}

	for _, target := range t.cascades.targets {
		count := t.counts[target.name]
		hasRows := count != nil && count.transaction == t.current.number && count.lastRow != (binlog.RowID{})
		switch {
		case !hasRows:
			target.endsTable = true
		case target.whyResent != "":
			// Without a start marker before its rows, a mirror would show them on top of a copy that lacks the cascades.
			if err := t.snapshots.Interrupt(ctx, target.name, target.whyResent); err != nil {
				return err
			}
		case target.lastPosition > count.lastRowPosition:
			target.endsTable = true
			count.lastRow = binlog.RowID{}
		}
	}
	return nil
}

// resumeCascades takes up a table's cascades where an earlier session left them, if that session had worked out the same ones.
func (t *transactionSender) resumeCascades(target *cascadeTarget) {
	doneEarlier := t.current.doneEarlier
	if doneEarlier == nil || target.whyResent != "" {
		return
	}
	key := target.name.SQL()
	target.done = doneEarlier[key+cascadesDoneSuffix]
	if doneEarlier[key+cascadesDigestSuffix] != target.digest {
		target.whyResent = "its transaction was sent in part, with other cascades or none"
	}
}

// recordCascades adds the progress of the open transaction's cascades to done.
func (t *transactionSender) recordCascades(done rowsByTable) {
	if !t.current.cascadesArePrepared {
		return
	}
	for _, target := range t.cascades.targets {
		key := target.name.SQL()
		if target.whyResent != "" {
			delete(done, key+cascadesDigestSuffix)
			continue
		}
		done[key+cascadesDoneSuffix] = target.done
		done[key+cascadesDigestSuffix] = target.digest
	}
}

// sendCascades sends the messages that the changes up to a position have caused. They go just before those changes' own messages.
func (t *transactionSender) sendCascades(ctx context.Context, position uint64) error {
	for {
		entry, err := t.cascades.spool.Peek()
		if entry == nil || entry.Position > position {
			return err
		}
		t.cascades.spool.Pop()
		if err := t.sendCascade(ctx, t.cascades.targets[entry.Owner], &entry.Message); err != nil {
			return err
		}
	}
}

func (t *transactionSender) sendCascade(ctx context.Context, target *cascadeTarget, message *format.Message) error {
	target.read++
	if target.whyResent != "" {
		return nil
	}
	if len(target.unmerged) > 0 {
		t.snapshots.ObserveCascade(target.name, target.unmerged[0])
		target.unmerged = target.unmerged[1:]
	}
	if target.read <= target.done {
		return nil // an earlier session has sent this message
	}

	message.AllPartitions = !t.properties.TableOnOnePartition
	mark := t.nextMark(0, target.endsTable && target.read == target.count)
	if err := t.rows.sendEncoded(ctx, message, mark); err != nil {
		return fmt.Errorf("a cascade into %s: %w", target.name, err)
	}
	t.current.begun = true
	target.done = target.read
	if mark.Row%checkClockEvery == 0 && t.batch.Due() {
		return t.batch.Commit(ctx)
	}
	return nil
}

// finishCascades follows a transaction's last row.
func (t *transactionSender) finishCascades(ctx context.Context) error {
	clear(t.cascades.follower.unsure) // the second pass can only repeat the doubts of the first
	if err := t.sendCascades(ctx, math.MaxUint64); err != nil {
		return err
	}
	for _, target := range t.cascades.targets {
		if target.whyResent == "" {
			continue
		}
		// A consumer keeps the rows that come after a start marker, and a cascade may have deleted some of this transaction's own.
		if err := t.snapshots.Interrupt(ctx, target.name, target.whyResent); err != nil {
			return err
		}
	}
	return nil
}
