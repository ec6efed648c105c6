// Package printer implements `heaviside print`, which writes a topic's committed records as text, one record to a line.
//
// [Print] reads the topic. format.go turns a record into a line that is safe to show on a terminal.
package printer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"heaviside/internal/changes"
	"heaviside/internal/kafka"
)

// Config says which records to print, and how.
type Config struct {
	Kafka kafka.Config
	Topic string
	// OnlyNew skips the records that are already in the topic.
	OnlyNew bool
	// ExitAtEnd stops at the topic's current end, instead of waiting for more records.
	ExitAtEnd bool
	// ShowMetadata starts each line with the record's time, partition and offset.
	ShowMetadata bool
}

// Print writes the topic's records to out. The end of ctx is not an error, since Ctrl-C is the usual way to stop.
func Print(ctx context.Context, cfg Config, out io.Writer) error {
	p := &printer{cfg: cfg, out: bufio.NewWriterSize(out, 64<<10)}
	err := p.run(ctx)
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, p.out.Flush())
}

type printer struct {
	cfg Config
	out *bufio.Writer
}

func (p *printer) run(ctx context.Context) error {
	endOffsets, err := p.endOffsets(ctx)
	if err != nil {
		return err
	}
	startOffsets := kafka.FromStart(len(endOffsets))
	if p.cfg.OnlyNew {
		for partition := range startOffsets {
			startOffsets[partition] = endOffsets[partition]
		}
	}
	consumer, err := kafka.NewConsumer(p.cfg.Kafka, p.cfg.Topic, startOffsets)
	if err != nil {
		return err
	}
	defer consumer.Close()
	if p.cfg.ExitAtEnd {
		return consumer.ReadTo(ctx, endOffsets, p.printRecord)
	}
	return p.follow(ctx, consumer)
}

func (p *printer) endOffsets(ctx context.Context) ([]int64, error) {
	client, err := kafka.NewClient(p.cfg.Kafka)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := client.Ping(ctx); err != nil {
		return nil, fmt.Errorf("%w; start `heaviside up`, or name your brokers with --kafka", err)
	}
	info, err := client.Describe(ctx, p.cfg.Topic)
	if err != nil {
		return nil, err
	}
	return client.EndOffsets(ctx, p.cfg.Topic, info.Partitions)
}

// follow prints records until ctx ends. It flushes the output whenever no record is waiting,
// so that a record on a quiet topic appears at once, while a busy topic is written in large blocks.
func (p *printer) follow(ctx context.Context, consumer *kafka.Consumer) error {
	timeout := kafka.PollInterval
	for ctx.Err() == nil {
		record, ok, err := consumer.Poll(timeout)
		if err != nil {
			return err
		}
		if ok {
			timeout = 0 // The next poll must not wait while there is output to flush.
			err = p.printRecord(record)
		} else {
			timeout = kafka.PollInterval
			err = p.out.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *printer) printRecord(record kafka.Record) error {
	line := p.out.AvailableBuffer()
	if p.cfg.ShowMetadata {
		line = appendMetadata(line, record)
	}
	show := appendField
	if changes.IsDebezium(&record) {
		show = appendText // A short Avro key starts with a zero byte, like a count.
	}
	line = show(line, record.Key, noKey)
	line = append(line, '\t')
	line = show(line, record.Value, tombstone)
	line = append(line, '\n')
	_, err := p.out.Write(line)
	return err
}
