// Package sender implements `heaviside send`. The work is done by [text.Stream], which sends messages to a text pipeline.
// This package tells the user how that is going, and decides whether the command failed.
package sender

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
	"time"
	"unicode/utf8"

	"heaviside/cmd/heaviside/internal/terminal"
	"heaviside/services/text"
)

const (
	// maxRefusalsShown keeps a file of the wrong kind from flooding the terminal.
	maxRefusalsShown = 20
	// progressInterval is the least time between two lines of progress.
	progressInterval = time.Second
)

// Sender sends one file, and reports its progress and its bad messages.
type Sender struct {
	// Messages gets the lines for the user.
	Messages io.Writer
	// CountsOnce says that the pipeline will drop those messages that it has had before.
	CountsOnce bool

	// mu guards Messages, since a source calls Note from its own goroutine.
	mu              sync.Mutex
	progressShownAt time.Time
	refusals        int
}

// Send sends each message of source through stream. It returns an error if any was not sent.
// It sets the stream's callbacks itself.
func (s *Sender) Send(ctx context.Context, stream text.Stream, source text.Source) error {
	s.progressShownAt = time.Now()
	stream.OnRefused = s.refused
	stream.OnProgress = s.progress
	result, err := stream.Send(ctx, source)
	hasBegun := result.Last.Number > 0
	if err == nil || hasBegun {
		s.Note(fmt.Sprintf("sent %d to %s", result.Sent, result.Topic))
	}
	if s.CountsOnce && result.Sent > 0 {
		s.Note(resendAdvice(result))
	}
	switch {
	case errors.Is(err, context.Canceled) && hasBegun:
		return fmt.Errorf("interrupted; nothing after %s was sent", result.Last)
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted; nothing was sent")
	case err != nil:
		return err
	default:
		return refusalError(result)
	}
}

// resendAdvice says how to send a file of reviews again without counting any twice.
func resendAdvice(result text.Progress) string {
	if result.Refused > 0 {
		// A short review without an id is known by the rows above it, and a corrected row would be one more of those.
		return "a review that was sent before is not counted again; send corrected rows in a file of their own"
	}
	return "a review that was sent before is not counted again, so it is safe to send the whole file again"
}

// Print writes each message of source to out, on a line of its own, and sends nothing. It fails as Send would.
func (s *Sender) Print(ctx context.Context, source text.Source, out io.Writer) error {
	done := make(chan error, 1)
	// A read of standard input cannot be interrupted, so it must not be on this goroutine.
	go func() { done <- s.print(source, out) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errors.New("interrupted; nothing was sent")
	}
}

func (s *Sender) print(source text.Source, out io.Writer) error {
	var result text.Progress
	var writeErr error
	readErr := source(func(message text.Message) bool {
		result.Last = message.Position
		if message.Err != nil {
			result.Refused++
			s.refused(message.Position, message.Err)
			return true
		}
		result.Sent++
		_, writeErr = out.Write(append(escapeControls(message.Record.Value), '\n'))
		return writeErr == nil
	})
	if err := errors.Join(readErr, writeErr); err != nil {
		return err
	}
	s.Note(fmt.Sprintf("would send %d", result.Sent))
	return refusalError(result)
}

// controls matches the characters that can command a terminal, or reorder what it shows. A tab is harmless.
var controls = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// escapeControls writes control characters as JSON does, so that a message in JSON keeps its meaning.
func escapeControls(message []byte) []byte {
	return controls.ReplaceAllFunc(message, func(control []byte) []byte {
		r, _ := utf8.DecodeRune(control)
		return fmt.Appendf(nil, `\u%04x`, r)
	})
}

func refusalError(result text.Progress) error {
	if result.Refused == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d %ss were refused", result.Refused, result.Refused+result.Sent, result.Last.Unit)
}

// Note shows the user a line, which may quote the file. Any goroutine may call it.
func (s *Sender) Note(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintln(s.Messages, terminal.Sanitize(line))
}

func (s *Sender) refused(position text.Position, cause error) {
	s.refusals++
	if s.refusals <= maxRefusalsShown {
		s.Note(fmt.Sprintf("%s: %v", position, cause))
	}
}

func (s *Sender) progress(progress text.Progress) {
	if time.Since(s.progressShownAt) >= progressInterval {
		s.progressShownAt = time.Now()
		s.Note(fmt.Sprintf("sent %d so far, through %s", progress.Sent, progress.Last))
	}
}
