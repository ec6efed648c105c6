package format

import (
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// Op says what a [Change] is about.
type Op uint8

const (
	// Insert, Update and Delete are row changes from the binlog.
	Insert Op = iota
	Update
	Delete
	// SnapshotStart is the marker before a snapshot's rows.
	SnapshotStart
	// SnapshotRow is a row as a snapshot read it.
	SnapshotRow
	// SnapshotEnd is the marker after a snapshot's rows.
	SnapshotEnd
	// CascadeDelete and CascadeUpdate are what a foreign key has done to every row that has certain values. See [CascadeEncoder].
	CascadeDelete
	CascadeUpdate
	// Truncate is a TRUNCATE TABLE. It has no images. See [Properties.Truncates].
	Truncate
)

// IsCascade reports whether the change is about all the rows that match a condition.
func (op Op) IsCascade() bool { return op == CascadeDelete || op == CascadeUpdate }

// FromBinlog reports whether the change is a row that was read from the binlog.
func (op Op) FromBinlog() bool { return op <= Delete }

// Change is one changed row, one cascade, one row of a snapshot, or one of a snapshot's two markers.
// It is valid only during the call that receives it.
type Change struct {
	Op Op
	// Time is in Unix seconds. It is the time of the binlog event, or when a snapshot's message was made.
	Time int64
	// Before is the row before an update or a delete. After is the row after an insert or an update, or a snapshot's row.
	// Each is nil otherwise. Unless binlog_row_image is FULL, an image may lack some columns.
	Before, After *row.Image
	// KeyBefore and KeyAfter are the same rows as images of [row.Table.KeySource]. They are nil if Before and After serve as those.
	KeyBefore, KeyAfter *row.Image
	// SchemaID grows with each DDL statement that changes a captured table. Markers have none.
	SchemaID int64
	// Comment is the comment of the bootstrap request that a snapshot serves.
	Comment string
	// Place says where a snapshot's row stands among the others, under [Properties.SnapshotPlaces].
	Place Place

	// The fields below are set only for a change from the binlog. A cascade has those that locate the change that caused it.

	// XID is the server's number for the transaction. XA and MyISAM transactions have none.
	XID    uint64
	HasXID bool
	// Index counts, from 0, the rows of the transaction that pass the filter. Last is set on the last of them.
	Index int
	Last  bool
	// File and Offset say where the row's event starts in the binlog.
	File   string
	Offset uint64
	// RowInEvent counts, from 0, the rows of that event, filtered or not.
	RowInEvent int
	// CommitMicros is when the transaction first committed, in Unix microseconds. It is 0 unless the server logs that, with a GTID or a compressed transaction.
	CommitMicros int64
	// GTID is empty if the transaction has none, or [Properties.GTIDs] is not set.
	GTID     string
	ServerID uint32
	// ThreadID is the connection that ran the transaction. MariaDB does not log it.
	ThreadID    uint32
	HasThreadID bool
	// Query is the statement that changed the row. It is empty if [Properties.Queries] is not set, if the server
	// did not log it, or if it could reveal values that the filter or the rules for columns keep out.
	Query []byte
}

// Place is the place of a row in a snapshot.
type Place uint8

const (
	// OnRequest is for every row of a snapshot that is not the initial one.
	OnRequest Place = iota
	// First and Last are for the two ends of the initial snapshot, which has all the tables.
	First
	Last
	// FirstOfTable and LastOfTable are for the other ends of its tables.
	FirstOfTable
	LastOfTable
	// Between is for the rest of its rows.
	Between
)

// ImageWith returns the image that has the latest value of column i, or nil if neither image has that column.
func (c *Change) ImageWith(i int) *row.Image {
	switch {
	case c.After != nil && c.After.Has(i):
		return c.After
	case c.Before != nil && c.Before.Has(i):
		return c.Before
	}
	return nil
}

// SchemaChange is the effect of a DDL statement on one table or database.
// A notice has no Kind if it describes neither, as for an index. Its names then have only a database.
type SchemaChange struct {
	schema.Change
	// SQL is the whole statement. In a notice it is the part that is about this table.
	SQL string
	// Time is in Unix seconds.
	Time int64
	// File and Offset say where the statement's event starts in the binlog.
	File   string
	Offset uint64
	// GTID is empty if the statement has none.
	GTID     string
	SchemaID int64

	// The fields below are set only under [Properties.Notices].

	// Together has this table, and those of its database that come next to it in the statement.
	Together []string
	// Place is [Between] or [Last] for a notice that opens an initial snapshot, and zero for one from the binlog.
	Place Place
	// These are as in a [Change].
	CommitMicros       int64
	ServerID, ThreadID uint32
	HasThreadID        bool
}

// InSnapshot reports whether the change is a notice that opens an initial snapshot.
func (c *SchemaChange) InSnapshot() bool { return c.Place != OnRequest }
