package kafka_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

// enforceTopicPolicy makes the broker refuse a new topic that has a setting which the policy does not allow.
func enforceTopicPolicy(broker *kfake.Cluster, refusal *kerr.Error, allows func(name, value string) bool) {
	broker.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		for _, setting := range topic.Configs {
			if !allows(setting.Name, *setting.Value) {
				response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
				response.Topics = []kmsg.CreateTopicsResponseTopic{{
					Topic: topic.Topic, ErrorCode: refusal.Code, ErrorMessage: new("not allowed: " + setting.Name),
				}}
				return response, nil, true
			}
		}
		return nil, nil, false
	})
}

func TestTopicIsCreatedWithWhatTheBrokerAllows(t *testing.T) {
	topic := kafka.Topic{
		Name:      "state",
		Compacted: true,
		Settings:  map[string]string{"min.compaction.lag.ms": "3600000", "delete.retention.ms": "604800000"},
	}
	for name, test := range map[string]struct {
		refusal *kerr.Error
		allows  func(name, value string) bool
		want    map[string]string
	}{
		"segments of at least 50 MiB": {
			kerr.PolicyViolation,
			func(name, value string) bool {
				n, _ := strconv.Atoi(value)
				return name != "segment.bytes" || n >= 50<<20
			},
			map[string]string{"segment.bytes": "52428800", "min.compaction.lag.ms": "3600000", "delete.retention.ms": "604800000"},
		},
		"no segment size": {
			kerr.InvalidConfig,
			func(name, _ string) bool { return name != "segment.bytes" },
			map[string]string{"min.compaction.lag.ms": "3600000", "delete.retention.ms": "604800000"},
		},
		"no segment size or lag": {
			kerr.InvalidRequest,
			func(name, _ string) bool { return name != "segment.bytes" && name != "min.compaction.lag.ms" },
			map[string]string{"delete.retention.ms": "604800000"},
		},
		"only the policy": {kerr.PolicyViolation, func(name, _ string) bool { return name == "cleanup.policy" }, map[string]string{}},
	} {
		t.Run(name, func(t *testing.T) {
			broker, cfg := startFakeBroker(t)
			enforceTopicPolicy(broker, test.refusal, test.allows)
			client := testenv.KafkaClient(t, cfg.Brokers)
			if _, err := client.EnsureTopic(t.Context(), topic); err != nil {
				t.Fatal(err)
			}
			got, err := client.TopicSettings(t.Context(), topic.Name)
			if err != nil {
				t.Fatal(err)
			}
			test.want["cleanup.policy"] = "compact"
			for name, want := range test.want {
				if got[name] != want {
					t.Errorf("%s is %q, want %s", name, got[name], want)
				}
			}
		})
	}
	t.Run("no compaction", func(t *testing.T) {
		broker, cfg := startFakeBroker(t)
		enforceTopicPolicy(broker, kerr.PolicyViolation, func(name, _ string) bool { return name != "cleanup.policy" })
		_, err := testenv.KafkaClient(t, cfg.Brokers).EnsureTopic(t.Context(), topic)
		if !retry.Permanent(err) || !strings.Contains(err.Error(), "not allowed: cleanup.policy") {
			t.Fatalf("got %v, want a stop that gives the broker's reason", err)
		}
	})
}
