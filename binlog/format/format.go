// Package format is the seam between a change in MySQL and the messages that describe it.
//
// The tailer describes each changed row, and each step of a snapshot, as a [Change].
// A [Format] turns changes into [Message] values, and knows nothing of where those go.
// Each format is a package below this one; heaviside/binlog/format/maxwell is the model to copy.
// The tailer chooses among them in services/tailer/wiring.go.
//
// Filtering comes before the format. A format never sees a row that the filter excludes,
// and an excluded column reaches it with [row.Column.Hidden] set. The images still hold
// that column's value, so a format must leave it out of a message's value. A hashed or masked
// column reaches it as a text column whose values are already replaced.
package format

import (
	"context"
	"errors"
	"iter"
	"time"

	"heaviside/binlog/row"
)

// Format writes one kind of message. A format and its encoders are used by one goroutine, so they may share buffers.
type Format interface {
	// Properties says what the format needs, and where its messages go. The answer never changes.
	Properties() Properties
	// TopicOf returns the topic that gets a table's inserts. It returns "" if that takes more than the table's name to tell.
	// Unlike the other methods, it may be called from any goroutine.
	TopicOf(database, table string) string
	// Plan returns the encoder for one shape of a table, which is its definition between two DDL statements.
	// All work that does not depend on a row's values belongs here. An error stops the tailer.
	//
	// Plan is called again for the same shape after any DDL, and for each chunk and marker of a snapshot.
	// A Kafka transaction may be open during the call, so Plan must be quick, and must leave any slow work to a [Preparer].
	//
	// If a snapshot's table cannot be read, Plan gets a table with a name and no columns.
	// Its encoder is then given only [SnapshotStart] and [SnapshotEnd].
	Plan(ctx context.Context, table *row.Table) (Encoder, error)
	// EncodeSchemaChange emits the messages for the effect of a DDL statement on one table or database.
	// It is called only if [Properties.SchemaChanges] or [Properties.Notices] is set.
	EncodeSchemaChange(change *SchemaChange, emit Emit) error
}

// Encoder writes the messages for one shape of a table.
type Encoder interface {
	// Encode emits the messages for a change. There may be one, several or none.
	// It runs for every row, so it should not allocate. An error of its own stops the tailer.
	//
	// All the messages of a change are committed together, and have the same [Message.Mark]. The largest should
	// come first: if a later one is too large for the destination, the tailer stops, even with an [OversizeEncoder].
	Encode(change *Change, emit Emit) error
}

// Emit sends a message. It copies what it keeps, so the encoder may reuse the message as soon as Emit returns.
// An encoder must stop at Emit's first error, and return that error unchanged.
type Emit func(*Message) error

// OversizeEncoder is what an [Encoder] implements in order to support a dead-letter topic.
// Without it, a row whose message is too large for the destination stops the tailer.
type OversizeEncoder interface {
	// EncodeDeadLetter emits a small message that identifies the row, to the topic that the template names.
	EncodeDeadLetter(change *Change, topicTemplate string, emit Emit) error
	// Smaller yields encoders that write the change with more and more of its largest values left out.
	// For a table that a mirror may follow, the tailer tries them in turn after the dead letter, until one's message fits.
	Smaller(change *Change) iter.Seq[Encoder]
}

// CascadeEncoder is what an [Encoder] implements in order to describe the work of a cascading foreign key,
// which most servers do not log. Without it, the tailer sends the whole table again after each cascade.
type CascadeEncoder interface {
	// EncodeCascade emits one message for a [CascadeDelete] or a [CascadeUpdate]. The change's Before has only the columns
	// of the foreign key, with the values of the rows that are affected. For an update, After has those that change.
	// It returns [ErrUnmatchable] if a consumer could not tell from the message which rows are meant.
	EncodeCascade(change *Change, emit Emit) error
}

// ErrUnmatchable is matched by the error of a [CascadeEncoder] that cannot describe a cascade.
var ErrUnmatchable = errors.New("a consumer could not find the rows of a cascade")

// Properties is what the tailer must know about a format before the first row.
type Properties struct {
	// Name is the format's value of the option format.
	Name string
	// Topic gets the messages about rows. It may be a template: see [IsTemplate].
	Topic string
	// SchemaChangeTopic gets the messages about DDL. It is empty if those go to Topic, or are not sent.
	SchemaChangeTopic string
	// TableOnOnePartition promises that all messages about a table reach one partition
	// of one topic, and so keep their order. Snapshots to Kafka need that.
	TableOnOnePartition bool

	// SchemaChanges asks for calls of [Format.EncodeSchemaChange].
	SchemaChanges bool
	// Notices asks for those calls in the form of Debezium's schema-change notices, also before an initial snapshot.
	Notices NoticeScope
	// Queries asks for [Change.Query], and GTIDs for [Change.GTID]. Both take time to work out, and are empty otherwise.
	Queries, GTIDs bool
	// Declarations asks for [row.Table.Declared] and [row.Column.Declared].
	Declarations bool
	// Truncates asks for a [Truncate] change for each TRUNCATE TABLE.
	Truncates bool
	// SnapshotPlaces asks for [Change.Place] in place of a snapshot's two markers.
	SnapshotPlaces bool
	// Unmarked keeps Heaviside's own headers off the messages. It is for a format that Heaviside's consumers do not read.
	Unmarked bool
	// Transactions asks for calls of a [TransactionEncoder].
	Transactions bool
	// HeartbeatEvery, unless it is 0, asks for calls of a [HeartbeatEncoder] that often.
	HeartbeatEvery time.Duration
}

// NoticeScope says which of a connector's tables get notices of their DDL.
type NoticeScope uint8

// The scopes.
const (
	NoNotices NoticeScope = iota
	CapturedTables
	CapturedDatabases
	AllTables
)
