package kafka

// This file has the requests to a transaction coordinator that we send ourselves, rather than through franz-go's producer.

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/retry"
)

const (
	// coordinatorBackoff is the wait before asking a busy coordinator again.
	coordinatorBackoff = time.Millisecond
	// brokerAddPartitionsBackoff is the default of the broker's add.partitions.to.txn.retry.backoff.ms.
	brokerAddPartitionsBackoff = 20 * time.Millisecond
)

// producerIdentity is a transactional id, with the producer id and epoch that its coordinator has assigned to it.
// Every request in a transaction carries them, and the broker refuses one that has an older epoch.
type producerIdentity struct {
	transactionalID string
	producerID      int64
	epoch           int16
	// lastEndTime is when the coordinator responded to the last EndTxn.
	lastEndTime time.Time
}

// sendEndTxn sends one EndTxn request, which commits or aborts the open transaction. It never retries.
func (id *producerIdentity) sendEndTxn(ctx context.Context, client *kgo.Client, outcome kgo.TransactionEndTry) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID = id.transactionalID
	request.ProducerID = id.producerID
	request.ProducerEpoch = id.epoch
	request.Commit = outcome == kgo.TryCommit
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return err
	}
	// Under KIP-890 the response has the producer id and epoch for the next transaction.
	if response.Version >= 5 && response.ProducerID >= 0 {
		id.producerID = response.ProducerID
		id.epoch = response.ProducerEpoch
	}
	id.lastEndTime = time.Now()
	return nil
}

// waitForCommitMarkers waits until the coordinator has written the commit markers of identity's last transaction.
//
// The coordinator responds to EndTxn first, and writes the markers afterwards. Under KIP-890, a broker that gets
// the next transaction's first write in between holds it for brokerAddPartitionsBackoff, which is far longer than
// the markers take. Waiting here only reduces latency, so any error ends the wait and is ignored.
func (p *Producer) waitForCommitMarkers(ctx context.Context, identity *producerIdentity) {
	if !p.protocol.kip890 {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, identity.lastEndTime.Add(brokerAddPartitionsBackoff))
	defer cancel()
	for ctx.Err() == nil {
		request := kmsg.NewPtrDescribeTransactionsRequest()
		request.TransactionalIDs = []string{identity.transactionalID}
		response, err := request.RequestWith(ctx, p.client)
		if err != nil || len(response.TransactionStates) != 1 || response.TransactionStates[0].State != "PrepareCommit" {
			return
		}
		time.Sleep(coordinatorBackoff)
	}
}

// retryWhileCoordinatorBusy calls send again for as long as the coordinator responds that it is busy or has moved.
// send returns the error code in the response, or an error if there was no response.
// A request that got no response is not repeated, because it may still reach the broker.
func retryWhileCoordinatorBusy(ctx context.Context, send func() (code int16, err error)) error {
	backoff := coordinatorBackoff
	for {
		code, err := send()
		if err != nil {
			return err
		}
		if !isCoordinatorBusy(code) || !retry.Sleep(ctx, backoff) {
			return kerr.ErrorForCode(code)
		}
		backoff = min(2*backoff, PollInterval)
	}
}

func isCoordinatorBusy(code int16) bool {
	switch code {
	case kerr.ConcurrentTransactions.Code, kerr.CoordinatorLoadInProgress.Code, kerr.CoordinatorNotAvailable.Code, kerr.NotCoordinator.Code:
		return true
	default:
		return false
	}
}
