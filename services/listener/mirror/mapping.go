package mirror

import "heaviside/internal/changes"

// Mapping makes the writes that one row message causes. It is called for inserts,
// updates, deletes, cascades and snapshot rows, in order, and never for a repeated change.
//
// An error sends the message to the dead-letter topic. The writes that were made
// before it still count, so a mapping can delete a key whose new value it cannot read.
// An error for a cascade also makes the output incomplete until the next snapshot.
type Mapping func(message *changes.Message, rows Rows) error

// Rows is what the output topic will hold, once all the writes so far are published.
type Rows interface {
	// Get returns a key's value, which is empty if it has none. The value is valid until the next Set.
	Get(key []byte) []byte
	// Set copies a key's new value. An empty value deletes the key.
	// A value that package rowlog has joined with a detail is published with that detail in a header. Get returns it joined.
	Set(key, value []byte)
}
