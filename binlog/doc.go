// Package binlog reads committed row changes from a MySQL or MariaDB server, by connecting as a replica does.
// It is pure Go, and needs no Kafka.
//
// # Reading changes
//
// The example shows these steps:
//
//  1. [Connect] logs in to the [Server] that a [Source] describes.
//  2. [Server.Require] checks the server's settings and the account's grants, and says how to fix them.
//  3. [Server.Open] starts a [Stream] at a [Position]: one that you stored, or else [At] the [Server.End] of the binlog.
//  4. [Stream.Next] emits each committed transaction as a [Tx], and [Tx.Each] gives its changed rows as [Change] values.
//  5. [Stream.Position] says where to resume. Store it once the transactions before it are safe with you.
//
// A stream emits whole transactions, in commit order. It never emits rows that were rolled back, and it holds an
// XA transaction back until it commits. A transaction that is too large for memory waits in a temporary file.
//
// The server must run with binlog_format=ROW. Column names are in the binlog only under binlog_row_metadata=FULL;
// on other servers, supply them through [Options.Complete], as package [heaviside/binlog/catalog] does.
// Package [heaviside/binlog/row] decodes a row's values, and [heaviside/binlog/snapshot] reads a table's existing rows.
//
// # Points and positions
//
// A [Point] is one location in the binlog. It has a file and a byte offset in that file, which are valid on one
// server only. Where the server has GTIDs it also has a GTID set, which stays valid after a failover.
// A [Position] is the pair of points from which a stream resumes. Both can be stored as JSON.
//
// # Errors
//
// A stream never reconnects by itself, and never skips a change that it cannot read. An [*Error] is permanent:
// someone must act, and its [Kind] says how. Every other error is transient. After one, close the stream and
// the server, connect again, and open a new stream at the last position that you stored.
//
// # Writes that were logged as statements
//
// A session can override binlog_format, and then its writes are logged as SQL text, with no rows. The stream traces
// such a write through views, triggers, stored routines and foreign keys. It continues if the write cannot have
// changed a captured table (see [Options.Captured]), and otherwise stops with an error of kind [Gap].
//
// # Reading the source
//
// Start at stream.go. Events come from replica_conn.go through prefetch.go, are dispatched in events.go and
// collected in transaction.go, and are decoded into rows in tx.go. Tracing starts in statement_write.go.
package binlog
