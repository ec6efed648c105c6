package text

import (
	"context"
	"log/slog"
	"strings"

	"heaviside/internal/loglimit"
	"heaviside/pipeline"
)

// maxLoggedBytes limits the part of a text that is logged.
const maxLoggedBytes = 2000

// logEach adds a step that logs each text on a topic. Each topic has its own limit, so a flood on one hides nothing of another.
// The log is not part of the Kafka transaction, so a line can repeat after a crash.
func (b *builder) logEach(group, topic string) {
	log, flush := loglimit.New(b.cfg.Log.With("topic", b.name(topic)))
	handle := func(r pipeline.Record) error {
		// The text is an attribute so that it is escaped, and cannot forge a log line or control the terminal.
		log.Info("received", loggedPart(topic, r))
		return nil
	}
	addStep(b, group, topic, textStep{
		Decode: decodeText,
		NewHandler: func(ctx context.Context, _ *statelessTask) (pipeline.Handler[pipeline.Record], error) {
			context.AfterFunc(ctx, flush)
			return pipeline.Handler[pipeline.Record]{Handle: handle}, nil
		},
		// Texts that expired before they were logged are no reason to stop. Package pipeline logs a warning about them.
		OnGap: func(int32) error { return nil },
	})
}

// loggedPart returns a record's text, or only the key of a rejected review, whose words must not be shown.
func loggedPart(defaultTopic string, r pipeline.Record) slog.Attr {
	if defaultTopic == "rejected-reviews-topic" {
		return excerpt("key", r.Key)
	}
	return excerpt("text", r.Value)
}

// excerpt returns text as an attribute. A text over the limit is cut, and followed by its whole size.
func excerpt(name string, text []byte) slog.Attr {
	if len(text) <= maxLoggedBytes {
		return slog.String(name, string(text))
	}
	return slog.Group("", name, strings.ToValidUTF8(string(text[:maxLoggedBytes]), "")+"…", "bytes", len(text))
}
