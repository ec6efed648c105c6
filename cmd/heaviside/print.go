package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"heaviside/internal/kafka"
)

const (
	noKey     = "<no key>"
	tombstone = "<tombstone>"
)

// printer shows a topic's records, one a line.
type printer struct {
	onlyNew, exit, meta bool
	out                 *bufio.Writer
}

func printCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "print TOPIC",
		Short: "Show a topic's records",
		Long: `Show a topic's committed records from its start, and then new ones as they come.

Each line is a key, a tab and a value. An 8-byte big-endian count is shown as a number.
Text that is not safe for a terminal is quoted, with escapes.`,
		Example: "  heaviside print maxwell\n  heaviside print currency --exit\n  heaviside print countout --new",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one topic, as in: heaviside print currency")
			}
			return nil
		},
	}
	var p printer
	kafkaConfig := addKafkaClientFlags(cmd)
	cmd.Flags().BoolVar(&p.onlyNew, "new", false, "skip the records that are already there")
	cmd.Flags().BoolVarP(&p.exit, "exit", "e", false, "stop at the end of the topic")
	cmd.Flags().BoolVar(&p.meta, "meta", false, "start each line with the record's time, partition and offset")
	cmd.MarkFlagsMutuallyExclusive("new", "exit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := kafkaConfig.config()
		if err != nil {
			return err
		}
		p.out = bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
		if err = p.run(cmd.Context(), config, args[0]); cmd.Context().Err() != nil {
			err = nil // Ctrl-C is the usual way to stop
		}
		return errors.Join(err, p.out.Flush())
	}
	return cmd
}

func (p *printer) run(ctx context.Context, config kafka.Config, topic string) error {
	ends, err := topicEnds(ctx, config, topic)
	if err != nil {
		return err
	}
	from := kafka.FromStart(len(ends))
	if p.onlyNew {
		for partition := range from {
			from[partition] = ends[partition]
		}
	}
	consumer, err := kafka.NewConsumer(config, topic, from)
	if err != nil {
		return err
	}
	defer consumer.Close()
	if p.exit {
		return consumer.ReadTo(ctx, ends, p.show)
	}
	return p.follow(ctx, consumer)
}

func topicEnds(ctx context.Context, config kafka.Config, topic string) ([]int64, error) {
	client, err := kafka.NewClient(config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := client.Ping(ctx); err != nil {
		return nil, fmt.Errorf("%w; start `heaviside up`, or name your brokers with --kafka", err)
	}
	info, err := client.Describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	return client.EndOffsets(ctx, topic, info.Partitions)
}

// follow flushes whenever no record is waiting, so that a quiet topic shows at once.
func (p *printer) follow(ctx context.Context, consumer *kafka.Consumer) error {
	for wait := kafka.PollInterval; ctx.Err() == nil; {
		record, ok, err := consumer.Poll(wait)
		switch {
		case ok:
			wait, err = 0, p.show(record)
		case err == nil:
			wait, err = kafka.PollInterval, p.out.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *printer) show(r kafka.Record) error {
	line := p.out.AvailableBuffer()
	if p.meta {
		line = fmt.Appendf(line, "%s\t%d\t%d\t", r.Time.UTC().Format("2006-01-02T15:04:05.000Z"), r.Partition, r.Offset)
	}
	line = append(appendField(line, r.Key, noKey), '\t')
	line = append(appendField(line, r.Value, tombstone), '\n')
	_, err := p.out.Write(line)
	return err
}

func appendField(line, field []byte, whenNull string) []byte {
	switch {
	case field == nil:
		return append(line, whenNull...)
	case len(field) == 8 && field[0] == 0: // no text starts with NUL, and every count below 2^56 does
		return strconv.AppendUint(line, binary.BigEndian.Uint64(field), 10)
	case !utf8.Valid(field) || bytes.ContainsFunc(field, unsafeToShow) || string(field) == whenNull:
		return strconv.AppendQuoteToGraphic(line, string(field))
	default:
		return append(line, field...)
	}
}

// unsafeToShow allows the two joiners, which emoji and several scripts need.
func unsafeToShow(r rune) bool {
	return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r)
}
