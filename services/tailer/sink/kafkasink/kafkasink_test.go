package kafkasink_test

import (
	"log/slog"
	"testing"
	"time"

	"heaviside/internal/kafka"
	"heaviside/services/tailer/sink"
	"heaviside/services/tailer/sink/kafkasink"
	"heaviside/services/tailer/sink/sinktest"
	"heaviside/test/testenv"
)

func TestContract(t *testing.T) {
	brokers := testenv.Kafka(t)
	sinktest.Run(t, func(t *testing.T) sinktest.Target {
		cfg := kafkasink.Config{
			Kafka:         kafka.Config{Brokers: brokers},
			ClientID:      testenv.Name("client"),
			PositionTopic: testenv.Name("positions"),
			Topic:         testenv.Name("messages"),
			ReportEvery:   time.Second,
			Log:           slog.New(slog.NewTextHandler(t.Output(), nil)),
		}
		return sinktest.Target{
			Connect: func() (sink.Destination, error) { return kafkasink.New(cfg) },
			Received: func() (values []string) {
				for _, record := range testenv.ReadTopic(t, brokers, cfg.Topic) {
					values = append(values, string(record.Value))
				}
				return values
			},
			Topic:       cfg.Topic,
			ExactlyOnce: true,
		}
	})
}
