package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"heaviside/internal/retry"
)

const (
	// coordinatorPause is the wait before asking a coordinator again whether it has ended a transaction.
	coordinatorPause = time.Millisecond
	// brokerBackoff is the default of the broker's add.partitions.to.txn.retry.backoff.ms.
	brokerBackoff = 20 * time.Millisecond
)

// protocol is the version of the transaction protocol that a producer speaks all its life.
type protocol struct {
	// kip890 is set under transaction.version 2. Each transaction then has its own
	// epoch, and a partition joins it with its first write.
	kip890 bool
}

// negotiate asks the cluster which protocol it runs.
func negotiate(ctx context.Context, settings *franzSettings) (protocol, error) {
	client, err := settings.newClient()
	if err != nil {
		return protocol{}, err
	}
	defer client.Close()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "heaviside", "1"
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return protocol{}, err
	}
	kip890 := slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	})
	return protocol{kip890: kip890}, kerr.ErrorForCode(response.ErrorCode)
}

// options keep a client to the protocol, and from repeating the requests that a [guard] would refuse.
func (p protocol) options() []kgo.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 5) // later ones name topics by id
	if !p.kip890 {
		versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
		versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
	}
	return []kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			if kind := kmsg.Key(key); kind == kmsg.EndTxn || kind == kmsg.TxnOffsetCommit {
				return time.Nanosecond // zero would mean no limit
			}
			return commitTimeout
		}),
	}
}

// transactor is a transactional id, with what its coordinator has given it.
type transactor struct {
	id         string
	producerID int64
	epoch      int16
	// endedAt is when its last commit was answered.
	endedAt time.Time
}

// end sends one EndTxn.
func (t *transactor) end(ctx context.Context, client *kgo.Client, commit bool) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = t.id, t.producerID, t.epoch, commit
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return err
	}
	if response.Version >= 5 && response.ProducerID >= 0 {
		t.producerID, t.epoch = response.ProducerID, response.ProducerEpoch
	}
	t.endedAt = time.Now()
	return nil
}

// awaitMarkers waits until the coordinator has finished t's last commit, which it does after answering.
// Under KIP-890 the broker holds a write that comes earlier for brokerBackoff, which is far longer.
// This only saves time, so it gives up on any error.
func (p *Producer) awaitMarkers(ctx context.Context, t *transactor) {
	if !p.protocol.kip890 {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, t.endedAt.Add(brokerBackoff))
	defer cancel()
	for ctx.Err() == nil {
		request := kmsg.NewPtrDescribeTransactionsRequest()
		request.TransactionalIDs = []string{t.id}
		response, err := request.RequestWith(ctx, p.client)
		if err != nil || len(response.TransactionStates) != 1 || response.TransactionStates[0].State != "PrepareCommit" {
			return
		}
		time.Sleep(coordinatorPause)
	}
}

// untilAccepted repeats a request for as long as the coordinator answers that it is busy or
// has moved. ask returns that answer's code. A request that gets no answer is not repeated here.
func untilAccepted(ctx context.Context, ask func() (int16, error)) error {
	for pause := coordinatorPause; ; pause = min(2*pause, PollInterval) {
		code, err := ask()
		if err != nil {
			return err
		}
		err = kerr.ErrorForCode(code)
		busy := code == kerr.ConcurrentTransactions.Code || code == kerr.CoordinatorLoadInProgress.Code ||
			code == kerr.CoordinatorNotAvailable.Code || code == kerr.NotCoordinator.Code
		if !busy || !retry.Sleep(ctx, pause) {
			return err
		}
	}
}
