package mirror

import (
	"errors"

	"heaviside/internal/changes"
	"heaviside/internal/marks"
)

// A table's messages are in order if they are all on one partition, or if each has a [marks.Order] by which
// input.go merges the partitions. This file detects the other cases, in which the mirror may hold old rows.

// The values of [metadata.Partition] that are not a partition's number.
const (
	noPartition    int32 = -1
	everyPartition int32 = -2
)

const incompleteAdvice = ", so the mirror is incomplete until the next `heaviside snapshot` of the table"

var (
	errOutOfOrder = errors.New("the message is older than the one before it, as when two tailers spread tables over one topic" +
		incompleteAdvice)
	errScattered = errors.New("the table's messages have come from more than one partition, and not all have the header " +
		marks.OrderHeader + incompleteAdvice)
)

// checkOrder makes the table incomplete, and says why, if a message may be out of order.
func (t *table) checkOrder(message *changes.Message, partition int32) error {
	meta := &t.meta
	if message.Order.N != 0 {
		isBehind := message.Order.N <= meta.Order
		meta.Order = message.Order.N
		meta.Partition = everyPartition
		meta.Scattered = false
		if isBehind {
			t.loseTrack()
			return errOutOfOrder
		}
		return nil
	}
	if message.Mark.Epoch == 0 {
		return nil // Maxwell's messages are applied as they come, and never make a table complete.
	}

	wasScattered := meta.Scattered
	if meta.Partition != noPartition && meta.Partition != partition {
		meta.Scattered = true
		t.loseTrack()
	}
	meta.Partition = partition
	switch snapshot := (marks.Mark{Epoch: message.Mark.Epoch, Snapshot: message.Mark.Snapshot}); {
	case message.Kind() == marks.SnapshotStart:
		// A new snapshot makes up for any disorder, unless some of its own rows are on other partitions.
		meta.Scattered = message.Spread.Partitions > 1 || snapshot == meta.Stray
	case snapshot.Snapshot != 0 && snapshot != meta.Snapshot:
		meta.Stray = snapshot
	}
	if meta.Scattered && !wasScattered {
		return errScattered
	}
	return nil
}
