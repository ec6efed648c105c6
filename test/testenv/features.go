package testenv

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// transactionFeature is Kafka's name for the version of its transaction protocol. At 2 each
// transaction has an epoch of its own (KIP-890). At 0 a broker behaves as Kafka 3 does.
const transactionFeature = "transaction.version"

// TransactionVersion returns a property for [StartKafka] that sets the level of transaction.version. The default level is 2.
func TransactionVersion(level int) string { return fmt.Sprintf("%s=%d", transactionFeature, level) }

// OldKafkaVariable is the environment variable that names a broker at transaction.version 0 for all tests to share.
const OldKafkaVariable = "HEAVISIDE_TEST_KAFKA_V0"

// oldKafkaOfProcess is the broker at level 0 that this process starts when $HEAVISIDE_TEST_KAFKA_V0 is not set.
var oldKafkaOfProcess = sync.OnceValues(func() (*Cluster, error) { return NewCluster(1, TransactionVersion(0)) })

// KafkaAt is [Kafka] for a broker whose transaction.version is level, which is 2 or 0.
func KafkaAt(t testing.TB, level int) string {
	t.Helper()
	addr := os.Getenv(OldKafkaVariable)
	if level != 0 {
		addr = Kafka(t)
	} else if addr == "" {
		cluster, err := oldKafkaOfProcess()
		must(t, err)
		addr = cluster.Brokers
	}
	AwaitTransactionVersion(t, addr, level)
	return addr
}

// SetTransactionVersion changes the level of a running cluster, and waits until every broker has it.
func (c *Cluster) SetTransactionVersion(t testing.TB, level int) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(c.Brokers, ",")...))
	must(t, err)
	defer client.Close()
	const upgrade, safeDowngrade = 1, 2
	update := kmsg.UpdateFeaturesRequestFeatureUpdate{Feature: transactionFeature, MaxVersionLevel: int16(level), UpgradeType: upgrade}
	if level == 0 {
		update.UpgradeType = safeDowngrade
	}
	request := kmsg.NewPtrUpdateFeaturesRequest()
	request.FeatureUpdates = append(request.FeatureUpdates, update)
	Eventually(t, func() error {
		response, err := request.RequestWith(t.Context(), client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	AwaitTransactionVersion(t, c.Brokers, level)
}

// AwaitTransactionVersion waits until each of the brokers reports that transaction.version is level.
func AwaitTransactionVersion(t testing.TB, brokers string, level int) {
	t.Helper()
	for addr := range strings.SplitSeq(brokers, ",") {
		Eventually(t, func() error {
			got, err := transactionVersion(t, addr)
			if got == level || err != nil {
				return err
			}
			return fmt.Errorf("the broker %s has %s, want %d", addr, TransactionVersion(got), level)
		})
	}
}

func transactionVersion(t testing.TB, addr string) (int, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr))
	if err != nil {
		return 0, err
	}
	defer client.Close()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName = "testenv"
	request.ClientSoftwareVersion = "1"
	response, err := request.RequestWith(t.Context(), client.SeedBrokers()[0])
	if err != nil {
		return 0, err
	}
	if len(response.FinalizedFeatures) == 0 {
		return 0, fmt.Errorf("the broker %s lists no features (error code %d)", addr, response.ErrorCode)
	}
	for _, feature := range response.FinalizedFeatures {
		if feature.Name == transactionFeature {
			return int(feature.MaxVersionLevel), nil
		}
	}
	return 0, nil // a feature at level 0 is not listed
}

// featureFlags returns the flags for Kafka's storage tool that set the feature levels among properties.
// A broker ignores feature levels in its properties file.
func featureFlags(properties []string) (flags []string) {
	for _, property := range properties {
		if strings.HasPrefix(property, transactionFeature+"=") {
			flags = append(flags, "--feature", property)
		}
	}
	return flags
}
