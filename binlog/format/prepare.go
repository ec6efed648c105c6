package format

import (
	"context"
	"errors"
)

// ErrUnprepared is matched by the error of an encoder that cannot go on until [Preparer.Prepare] has been called.
// It has emitted none of the change's messages, so the tailer prepares the format, and passes the same change again.
var ErrUnprepared = errors.New("the format must be prepared first")

// Preparer is what a [Format] also implements if it has slow work, such as registering a schema.
// The tailer has that work done while no Kafka transaction is open.
type Preparer interface {
	// Unprepared reports whether there is such work. A call of [Format.Plan] may add some, and so may a row.
	Unprepared() bool
	// Prepare does all of it, once for the life of the format. The tailer tries again after an error, unless that is from retry.Stopf.
	Prepare(ctx context.Context) error
}
