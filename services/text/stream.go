package text

import (
	"context"
	"fmt"
	"io"
	"time"

	"heaviside/internal/kafka"
)

// A batch ends at the first of these limits. So a slow source is sent line by line, and a file in bulk.
const (
	maxBatchWait  = 20 * time.Millisecond
	maxBatchLines = 10_000
	maxBatchBytes = 4 << 20
)

// readAheadLines is how many lines can wait while a batch is being sent.
const readAheadLines = 256

// Stream sends each line of a reader to a pipeline, under the same rules as the pipeline's HTTP route.
type Stream struct {
	Kafka    kafka.Config
	Names    Names
	Pipeline string
	// BareText says that each line is the text of a review, and not JSON.
	BareText bool
	// OnRefused is called for each line that the route would refuse. The stream continues with the next line.
	OnRefused func(line int, cause error)
	// OnProgress is called whenever Kafka has acknowledged a batch.
	OnProgress func(Progress)
}

// Progress says how far a stream has come. Every line up to Line was acknowledged by Kafka, refused, or blank.
type Progress struct {
	Topic               string
	Line, Sent, Refused int
}

// A parsedLine has either a line's record, or the error for which the line is refused.
type parsedLine struct {
	number int
	record kafka.Record
	err    error
}

// Send returns when source has ended and Kafka has acknowledged everything.
// If ctx ends first, a read of source may still be under way after Send has returned.
func (s Stream) Send(ctx context.Context, source io.Reader) (Progress, error) {
	in, err := s.input()
	if err != nil {
		return Progress{}, err
	}
	progress := Progress{Topic: s.Names.resolve(in.topic)}
	client, err := kafka.NewClient(s.Kafka)
	if err != nil {
		return progress, err
	}
	defer client.Close()
	if _, err := client.EnsureTopic(ctx, kafka.Topic{Name: progress.Topic}); err != nil {
		return progress, err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := make(chan parsedLine, readAheadLines)
	var readErr error // set before lines is closed
	go func() {
		defer close(lines)
		readErr = parseLines(ctx, source, in, lines)
	}()
	for {
		batch, more := nextBatch(ctx, lines)
		if err := s.sendBatch(ctx, client, batch, &progress); err != nil {
			return progress, err
		}
		if !more {
			return progress, readErr
		}
	}
}

// input validates the stream's settings, and returns the input that its lines go to.
func (s Stream) input() (*input, error) {
	def, err := findDefinition(s.Pipeline)
	if err != nil {
		return nil, err
	}
	// New validates the names. Without that, a misspelt renaming would send the lines to the default topic.
	if _, err := New(Config{Names: s.Names}); err != nil {
		return nil, err
	}
	if !s.BareText {
		return def.input, nil
	}
	if def.input != reviewsInput {
		return nil, fmt.Errorf("only reviews can be sent as bare text, and not %s", def.name)
	}
	wrapText := func(text []byte) (kafka.Record, error) {
		return newReviewRecord(mustMarshal(map[string]string{"text": string(text)}))
	}
	return &input{topic: def.input.topic, newRecord: wrapText}, nil
}

// parseLines sends each line of source to lines, until source or ctx ends.
func parseLines(ctx context.Context, source io.Reader, in *input, lines chan<- parsedLine) error {
	return readLines(source, func(number int, text []byte) bool {
		record, err := in.parse(text)
		select {
		case lines <- parsedLine{number: number, record: record, err: err}:
			return true
		case <-ctx.Done():
			return false
		}
	})
}

// nextBatch waits for a line, and then takes those that soon follow it. more is false only once lines is closed.
// When ctx ends the batch is dropped, and sendBatch then reports the context's error.
func nextBatch(ctx context.Context, lines <-chan parsedLine) (batch []parsedLine, more bool) {
	var timeout <-chan time.Time // nil, and so never ready, until the first line has come
	size := 0
	for len(batch) < maxBatchLines && size < maxBatchBytes {
		select {
		case line, open := <-lines:
			if !open {
				return batch, false
			}
			if timeout == nil {
				timeout = time.After(maxBatchWait)
			}
			batch = append(batch, line)
			size += len(line.record.Value)
		case <-timeout:
			return batch, true
		case <-ctx.Done():
			return nil, true
		}
	}
	return batch, true
}

func (s Stream) sendBatch(ctx context.Context, client *kafka.Client, batch []parsedLine, progress *Progress) error {
	if len(batch) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	records := make([]kafka.Record, 0, len(batch))
	for _, line := range batch {
		if line.err != nil {
			progress.Refused++
			s.OnRefused(line.number, line.err)
			continue
		}
		line.record.Topic = progress.Topic
		records = append(records, line.record)
	}
	firstLine, lastLine := batch[0].number, batch[len(batch)-1].number
	// An interrupt does not cut the batch short, so that the user learns exactly which line to resume from.
	if err := client.Send(context.WithoutCancel(ctx), records...); err != nil {
		return fmt.Errorf("lines %d to %d may have been sent only in part: %w", firstLine, lastLine, err)
	}
	progress.Line = lastLine
	progress.Sent += len(records)
	s.OnProgress(*progress)
	return nil
}
