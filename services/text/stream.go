package text

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heaviside/internal/kafka"
)

// A batch ends at any of these limits. So a slow source is sent line by line, and a file in bulk.
const (
	batchWait     = 20 * time.Millisecond
	maxBatchLines = 10_000
	maxBatchBytes = 4 << 20
	// readAhead is how many lines can wait while a batch is being sent.
	readAhead = 256
)

// Stream sends each line of a reader to a pipeline, under the rules of the pipeline's HTTP route.
type Stream struct {
	Kafka    kafka.Config
	Names    Names
	Pipeline string
	// BareText says that each line is the text of a review, and not JSON.
	BareText bool
	// OnRefused is called for a line that the route would refuse. The stream goes on.
	OnRefused func(line int, cause error)
	// OnProgress is called whenever Kafka has acknowledged more.
	OnProgress func(Progress)
}

// Progress is how far a stream has come. Every line up to Line has been acknowledged, refused or blank.
type Progress struct {
	Topic               string
	Line, Sent, Refused int
}

// A line is a record, or the cause for which it is refused.
type line struct {
	number  int
	record  kafka.Record
	refusal error
}

// Send returns when r has ended and Kafka has acknowledged everything. If ctx
// ends first, a read of r may still be under way.
func (s Stream) Send(ctx context.Context, r io.Reader) (Progress, error) {
	in, err := s.inlet()
	if err != nil {
		return Progress{}, err
	}
	progress := Progress{Topic: s.Names.of(in.topic)}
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
	lines := make(chan line, readAhead)
	var readErr error
	go func() {
		defer close(lines)
		readErr = readLines(r, func(number int, text []byte) bool {
			l := line{number: number}
			l.record, l.refusal = in.admit(text)
			select {
			case lines <- l:
				return true
			case <-ctx.Done():
				return false
			}
		})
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

func (s Stream) inlet() (*inlet, error) {
	p, err := findPipeline(s.Pipeline)
	if err != nil {
		return nil, err
	}
	// A misspelt renaming would send the lines to the default topic.
	if _, err := New(Config{Names: s.Names}); err != nil {
		return nil, err
	}
	if !s.BareText {
		return p.inlet, nil
	}
	if p.inlet != reviewsInlet {
		return nil, fmt.Errorf("only reviews can be sent as bare text, and not %s", p.name)
	}
	return &inlet{topic: p.inlet.topic, record: func(text []byte) (kafka.Record, error) {
		return reviewRecord(marshal(map[string]string{"text": string(text)}))
	}}, nil
}

func (s Stream) sendBatch(ctx context.Context, client *kafka.Client, batch []line, progress *Progress) error {
	if len(batch) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	records := make([]kafka.Record, 0, len(batch))
	for _, l := range batch {
		if l.refusal != nil {
			progress.Refused++
			s.OnRefused(l.number, l.refusal)
			continue
		}
		l.record.Topic = progress.Topic
		records = append(records, l.record)
	}
	last := batch[len(batch)-1].number
	// An interrupt waits for the batch, so that the user learns exactly where to go on from.
	if err := client.Send(context.WithoutCancel(ctx), records...); err != nil {
		return fmt.Errorf("lines %d to %d may have been sent only in part: %w", batch[0].number, last, err)
	}
	progress.Line = last
	progress.Sent += len(records)
	s.OnProgress(*progress)
	return nil
}

// nextBatch waits for a line, and then takes those that soon follow it.
func nextBatch(ctx context.Context, lines <-chan line) (batch []line, more bool) {
	var pause <-chan time.Time
	for size := 0; len(batch) < maxBatchLines && size < maxBatchBytes; {
		select {
		case l, ok := <-lines:
			if !ok {
				return batch, false
			}
			if pause == nil {
				pause = time.After(batchWait)
			}
			batch = append(batch, l)
			size += len(l.record.Value)
		case <-pause:
			return batch, true
		case <-ctx.Done():
			return nil, true
		}
	}
	return batch, true
}

// lineFeeds turns CRLF and a lone CR into LF. It does not wait to see what follows
// a CR, which would hold back a slow source's line.
type lineFeeds struct {
	from    io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}

// readLines hands over each line that is not blank, without its ending, until use
// returns false. A line over [MaxMessage] is cut to a little more than that.
func readLines(r io.Reader, use func(number int, text []byte) bool) error {
	reader := bufio.NewReaderSize(&lineFeeds{from: transform.NewReader(r, encoding.BOMOverride(transform.Nop))}, MaxMessage+len("\n")+1)
	for number := 1; ; number++ {
		text, err := reader.ReadSlice('\n')
		text = bytes.Clone(bytes.TrimSuffix(text, []byte("\n")))
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("read line %d: %w", number, err)
		}
		blank := len(text) <= MaxMessage && len(bytes.TrimSpace(text)) == 0
		if !blank && !use(number, text) || err != nil {
			return nil
		}
	}
}
