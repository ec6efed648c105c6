package sink

import (
	"context"
	"encoding/json"
	"slices"
)

// Mailbox holds operators' commands for the tailers of one client id, beside their stored state.
// Any process can use it, whether a tailer runs or not. It is safe for concurrent use.
type Mailbox interface {
	// Put stores a letter durably. See [Letters.Put].
	Put(ctx context.Context, letter Letter) error
	// Letters returns the mailbox's content, with the effect of every Put that has returned in any process.
	// It is cheap enough to call several times a second.
	Letters(ctx context.Context) (Letters, error)
	// Peek returns one value of the stored state, or nil. The value may be one that is never committed.
	Peek(ctx context.Context, key string) ([]byte, error)
	Close()
}

// Glancer is a [Mailbox] that is told of new letters, and so can be watched without a request.
type Glancer interface {
	// SeemsEmpty reports whether no letter has been heard of. It may miss one that has only just been put.
	SeemsEmpty() bool
}

// Letter is one entry of a [Mailbox].
type Letter struct {
	ID   string          `json:"id"`
	Body json.RawMessage `json:"body"`
}

// Letters are in the order in which they were put.
type Letters []Letter

// Put adds a letter at the end, in place of any that has its id. A nil Body only deletes.
func (l *Letters) Put(letter Letter) {
	*l = slices.DeleteFunc(*l, func(other Letter) bool { return other.ID == letter.ID })
	if letter.Body != nil {
		*l = append(*l, letter)
	}
}

// DelayedSaver is a [Writer] whose commits reach the store a little later, so that a crash can undo the last of them.
type DelayedSaver interface {
	// SaveNow returns once no crash can undo the commits so far.
	SaveNow(ctx context.Context) error
}

// SaveNow implements [DelayedSaver].
func (w joinedWriter) SaveNow(ctx context.Context) error { return w.destination.save(ctx) }
