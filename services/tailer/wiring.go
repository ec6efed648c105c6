package tailer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium"
	"heaviside/binlog/format/maxwell"
	"heaviside/services/tailer/sink"
	"heaviside/services/tailer/sink/filestore"
	"heaviside/services/tailer/sink/kafkasink"
	"heaviside/services/tailer/sink/linesink"
)

// The least time between two progress reports on Kafka. A reader that waits for its own write waits for
// the next report, so they are frequent. Without --snapshot there is seldom a mirror to report to.
const (
	reportEveryWithSnapshots = 20 * time.Millisecond
	reportEveryOtherwise     = time.Second
)

// newFormat returns the format that the configuration names. A new format is added here.
func newFormat(cfg *Config) (format.Format, error) {
	if cfg.Debezium != nil {
		return debezium.New(cfg.Debezium)
	}
	messageFormat, err := maxwell.New(cfg.Output)
	if err != nil {
		return nil, err
	}
	return withSharedTopicWarning(cfg, messageFormat), nil
}

// newDestination returns the destination that the configuration names. A new destination is added here.
func newDestination(ctx context.Context, cfg *Config, messageFormat format.Format) (sink.Destination, error) {
	switch cfg.Producer {
	case ProducerKafka:
		return newKafkaDestination(cfg, messageFormat)
	case ProducerStdout:
		return withPositionFile(ctx, cfg, func() (sink.Sink, error) { return linesink.New(cfg.Stdout), nil })
	case ProducerFile:
		return withPositionFile(ctx, cfg, func() (sink.Sink, error) {
			file, err := linesink.OpenFile(cfg.OutputFile)
			if err != nil {
				return nil, fmt.Errorf("output_file: %w", err)
			}
			return file, nil
		})
	default:
		return nil, fmt.Errorf("there is no producer %q; use kafka, stdout or file", cfg.Producer)
	}
}

func newKafkaDestination(cfg *Config, messageFormat format.Format) (sink.Destination, error) {
	reportEvery := reportEveryOtherwise
	if cfg.hasSnapshots() {
		reportEvery = reportEveryWithSnapshots
	}
	properties := messageFormat.Properties()
	return kafkasink.New(kafkasink.Config{
		Kafka:         cfg.Kafka,
		ClientID:      cfg.ClientID,
		PositionTopic: cfg.PositionTopic,
		Format:        properties.Name,
		Topic:         properties.Topic,
		OtherTopics:   []string{cfg.DeadLetterTopic, properties.SchemaChangeTopic},
		TopicOf:       messageFormat.TopicOf,
		PartitionBy:   string(cfg.Output.PartitionBy),
		Ordered:       !properties.TableOnOnePartition && !properties.Unmarked,
		ReportEvery:   reportEvery,
		Replay:        cfg.Replay,
		Log:           cfg.Log,
	})
}

// withPositionFile makes a destination of a sink and the position file.
// The sink is opened only once the file is locked, so that a second tailer cannot touch the first one's output.
func withPositionFile(ctx context.Context, cfg *Config, openSink func() (sink.Sink, error)) (sink.Destination, error) {
	store, err := openPositionFile(cfg)
	if err != nil {
		return nil, err
	}
	messages, err := openSink()
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	destination, err := sink.Join(ctx, messages, store)
	if err != nil {
		return nil, err
	}
	cfg.Log.Info("the position is kept in a file", "path", cfg.PositionFile)
	return destination, nil
}

func openPositionFile(cfg *Config) (*filestore.Store, error) {
	if cfg.Replay {
		return filestore.ReadOnly(cfg.PositionFile), nil
	}
	return filestore.Open(cfg.PositionFile)
}
