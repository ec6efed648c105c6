package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// transactionProtocol is the version of Kafka's transaction protocol that a producer uses.
// It is chosen when the producer starts, and stays the same if the cluster is upgraded later.
type transactionProtocol struct {
	// kip890 is true if the cluster has transaction.version 2 or later. Each transaction then has
	// its own epoch, and the broker adds a partition to the transaction at its first write.
	kip890 bool
}

// detectTransactionProtocol asks the cluster which version of the protocol it runs.
func detectTransactionProtocol(ctx context.Context, config *franzConfig) (transactionProtocol, error) {
	client, err := config.newClient()
	if err != nil {
		return transactionProtocol{}, err
	}
	defer client.Close()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName = "heaviside"
	request.ClientSoftwareVersion = "1"
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return transactionProtocol{}, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return transactionProtocol{}, err
	}
	kip890 := slices.ContainsFunc(response.FinalizedFeatures, func(feature kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return feature.Name == "transaction.version" && feature.MaxVersionLevel >= 2
	})
	return transactionProtocol{kip890: kip890}, nil
}

// clientOptions returns the options that limit a client to this protocol's request versions.
// They also turn off franz-go's retries of EndTxn and TxnOffsetCommit, which the [guard] would block.
func (p transactionProtocol) clientOptions() []kgo.Opt {
	versions := kversion.Stable()
	// Later versions identify topics by id, and our request has only the topic's name.
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 5)
	if !p.kip890 {
		// Version 5 of these requests tells the broker that the client follows KIP-890.
		versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
		versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
	}
	return []kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			if kind := kmsg.Key(key); kind == kmsg.EndTxn || kind == kmsg.TxnOffsetCommit {
				return time.Nanosecond // This leaves no time for a retry. Zero would mean no limit.
			}
			return commitTimeout
		}),
	}
}
