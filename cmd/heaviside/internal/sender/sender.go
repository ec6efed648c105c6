// Package sender implements `heaviside send`. The work is done by [text.Stream], which sends lines to a text pipeline.
// This package tells the user how that is going, and decides whether the command failed.
package sender

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"heaviside/cmd/heaviside/internal/terminal"
	"heaviside/services/text"
)

const (
	// maxRefusalsShown keeps a file of the wrong kind from flooding the terminal.
	maxRefusalsShown = 20
	// progressInterval is the least time between two lines of progress.
	progressInterval = time.Second
)

// Send sends each line of input through stream, and reports progress and bad lines to messages.
// It returns an error if any line was not sent. It sets the stream's callbacks itself.
func Send(ctx context.Context, stream text.Stream, input io.Reader, messages io.Writer) error {
	report := &reporter{out: messages, progressShownAt: time.Now()}
	stream.OnRefused = report.lineRefused
	stream.OnProgress = report.progress
	result, err := stream.Send(ctx, input)
	if err == nil || result.Line > 0 {
		fmt.Fprintf(messages, "sent %d to %s\n", result.Sent, result.Topic)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("interrupted; nothing after line %d was sent", result.Line)
	case err != nil:
		return err
	case result.Refused > 0 && result.Sent == 0:
		return fmt.Errorf("all %d lines were refused; json and reviews take one JSON object a line, and reviews --text takes bare texts",
			result.Refused)
	case result.Refused > 0:
		return fmt.Errorf("%d of %d lines were refused", result.Refused, result.Refused+result.Sent)
	default:
		return nil
	}
}

type reporter struct {
	out             io.Writer
	progressShownAt time.Time
	refusals        int
}

func (r *reporter) lineRefused(line int, cause error) {
	r.refusals++
	if r.refusals <= maxRefusalsShown {
		fmt.Fprintf(r.out, "line %d: %s\n", line, terminal.Sanitize(cause.Error()))
	}
}

func (r *reporter) progress(progress text.Progress) {
	if time.Since(r.progressShownAt) >= progressInterval {
		r.progressShownAt = time.Now()
		fmt.Fprintf(r.out, "sent %d so far, through line %d\n", progress.Sent, progress.Line)
	}
}
