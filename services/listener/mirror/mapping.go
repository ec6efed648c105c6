package mirror

import "heaviside/internal/changes"

// Mapping returns the writes that one row message makes to the output topic. It
// is called for inserts, updates, deletes and snapshot rows, in order, and never
// for a repeated change.
//
// current returns a key's value after all earlier messages, or "" if it has none.
// A mapping needs it when a partial row image lacks the unchanged columns.
//
// An error sends the message to the dead-letter topic. Any writes that are returned
// with the error are still made, so a mapping can delete a key whose new value it cannot read.
type Mapping func(message changes.Message, current func(key string) string) ([]Write, error)

// Write sets one key of the output topic. An empty Value deletes the key. So does
// a Value that begins with [UnpublishedPrefix], but the mirror remembers that value.
type Write struct{ Key, Value string }

// UnpublishedPrefix begins a value that a [Mapping] needs for later messages, but
// that consumers must not see. The prefix is stored in the state topic.
const UnpublishedPrefix = "withheld "
