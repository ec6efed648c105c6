package text

import (
	"context"
	"fmt"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/readahead"
)

// batchLimits bound what is sent to Kafka at once.
var batchLimits = readahead.Limits{Wait: 20 * time.Millisecond, Items: 10_000, Bytes: 4 << 20}

// readAheadMessages is how many messages can wait while a batch is being sent.
const readAheadMessages = 256

// A Position says where in its file a message is, as in "line 7".
type Position struct {
	Unit   string
	Number int
}

// Line returns the position of a message that starts on a line.
func Line(number int) Position { return Position{Unit: "line", Number: number} }

func (p Position) String() string { return fmt.Sprintf("%s %d", p.Unit, p.Number) }

// A Message has either a record with no topic yet, or the error for which it is refused.
type Message struct {
	Position Position
	Record   kafka.Record
	Err      error
}

// A Source calls yield with each message of a file, until yield returns false. Its error says why it could not go on.
type Source func(yield func(Message) bool) error

// Stream sends the messages of a [Source] to a pipeline.
type Stream struct {
	Kafka    kafka.Config
	Names    Names
	Pipeline string
	// OnRefused is called for each message that has an error. The stream continues with the next one.
	OnRefused func(Position, error)
	// OnProgress is called whenever Kafka has acknowledged a batch.
	OnProgress func(Progress)
}

// Progress says how far a stream has come. Every message up to Last was acknowledged by Kafka, or refused.
type Progress struct {
	Topic         string
	Last          Position
	Sent, Refused int
}

// Send returns when source has ended and Kafka has acknowledged everything.
// source runs on its own goroutine. If ctx ends first, it may still be reading after Send has returned.
func (s Stream) Send(ctx context.Context, source Source) (Progress, error) {
	topic, err := s.topic()
	if err != nil {
		return Progress{}, err
	}
	progress := Progress{Topic: topic}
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
	messages := readahead.Start(ctx, readAheadMessages, source)
	for {
		// When ctx ends the batch is dropped, and sendBatch then reports the context's error.
		batch, more := messages.Batch(ctx, batchLimits, func(m Message) int { return len(m.Record.Value) })
		if err := s.sendBatch(ctx, client, batch, &progress); err != nil {
			return progress, err
		}
		if !more {
			return progress, messages.Err()
		}
	}
}

// topic validates the stream's settings, and returns the topic that its messages go to.
func (s Stream) topic() (string, error) {
	def, err := findDefinition(s.Pipeline)
	if err != nil {
		return "", err
	}
	// New validates the names. Without that, a misspelt renaming would send the messages to the default topic.
	if _, err := New(Config{Names: s.Names}); err != nil {
		return "", err
	}
	return s.Names.resolve(def.input.topic), nil
}

func (s Stream) sendBatch(ctx context.Context, client *kafka.Client, batch []Message, progress *Progress) error {
	if len(batch) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	records := make([]kafka.Record, 0, len(batch))
	for _, message := range batch {
		if message.Err != nil {
			progress.Refused++
			s.OnRefused(message.Position, message.Err)
			continue
		}
		message.Record.Topic = progress.Topic
		records = append(records, message.Record)
	}
	first, last := batch[0].Position, batch[len(batch)-1].Position
	// An interrupt does not cut the batch short, so that the user learns exactly where to resume from.
	if err := client.Send(context.WithoutCancel(ctx), records...); err != nil {
		return fmt.Errorf("%s to %s may have been sent only in part: %w", first, last, err)
	}
	progress.Last = last
	progress.Sent += len(records)
	s.OnProgress(*progress)
	return nil
}
