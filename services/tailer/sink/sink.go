// Package sink is the seam between the tailer and the place that its messages go to.
//
// The tailer writes to a [Destination], which takes messages and also stores the tailer's [State].
// There are two ways to make one:
//
//   - Kafka implements Destination itself, because one Kafka transaction can commit messages and state
//     together. That is what makes delivery exactly once.
//   - Anything else implements only [Sink], and [Join] pairs it with a [Store] for the state.
//     The state is saved after the messages have been flushed, so delivery is at least once.
//
// An error from any method makes the tailer wait, open a new [Writer], and resume from the committed state.
// For a fault that only an operator can fix, return an error from retry.Stopf, which stops the tailer.
//
// Each destination is a package below this one, and passes the suite in sinktest.
// The tailer chooses among them in services/tailer/wiring.go.
package sink

import (
	"context"
	"errors"

	"heaviside/binlog/format"
	"heaviside/internal/progress"
)

// ErrTooLarge is matched by the error of a Send that refuses a message for its size.
// Nothing of that message has been sent, and the writer can still be used.
// The error should be permanent too, since the tailer returns it if it cannot make the message smaller.
var ErrTooLarge = errors.New("the message is too large for the destination")

// Destination takes a tailer's messages and stores its state. One goroutine uses it.
type Destination interface {
	// Peek returns the stored state without disturbing a running tailer. It may include changes that are never committed.
	Peek(ctx context.Context) (State, error)
	// Lead waits until this tailer is the leader. If that takes a while, it calls onStandby once.
	// The context that it returns ends when leadership is lost.
	Lead(ctx context.Context, onStandby func()) (context.Context, error)
	// Open fences all earlier writers, and returns a new writer with the committed state. Call Lead first.
	Open(ctx context.Context) (Writer, State, error)
	// Close gives up leadership and frees the destination. Close the writer first.
	Close() error
}

// Writer sends messages and commits them. After any error but [ErrTooLarge], close it and open another.
type Writer interface {
	// Send adds a message to the next commit. It copies what it keeps.
	Send(ctx context.Context, message *format.Message) error
	// Commit makes the messages sent so far final, and applies the changes to the stored state. The caller reuses the map.
	// The last commit of a tailer that is shutting down has a ctx that has already ended.
	// So Commit must bound its work with a timeout of its own, and not with ctx.
	Commit(ctx context.Context, changes State) error
	// Report tells consumers how far the committed messages reach. The tailer calls it
	// once before the first message, and then about once a second or more often.
	// report.Snapshots has only the states that have changed since the last call, and at the first call all of them.
	// The first report is published before Report returns. Later ones may be published in the background.
	Report(ctx context.Context, report progress.TailerReport) error
	// Close abandons the messages that were not committed.
	Close()
}

// TopicPreparer is what a [Destination] also implements if the first message to a topic can be slow.
type TopicPreparer interface {
	// PrepareTopic creates a topic if it is missing, so that a later Send does not hold up the stream for that.
	// Any goroutine may call it, several at once, until the destination is closed. It passes over an empty name.
	PrepareTopic(ctx context.Context, topic string) error
	// PrepareTopics does the same for many topics, and faster. If it fails for one, PrepareTopic or Send finds that out.
	PrepareTopics(ctx context.Context, topics []string)
}

// Elected is what a [Destination] also implements if several tailers can share it, as a leader and its standbys.
type Elected interface {
	// Resign gives up leadership, if this tailer has it, and leaves the election until the next call of Lead.
	Resign()
	// ID tells this destination from any other, such as another Kafka cluster.
	ID(ctx context.Context) (string, error)
	// Bookmark notes the present moment in the stored state's history.
	Bookmark(ctx context.Context) (Bookmark, error)
}

// Bookmark is a moment in the history of the stored state.
type Bookmark interface {
	// WrittenSince reports whether any tailer with this client id has stored state or a report since that moment.
	WrittenSince(ctx context.Context) (bool, error)
}
