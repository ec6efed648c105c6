// Package merge brings the rows of a snapshot up to date with a binlog stream that does not wait for them.
//
// A snapshot's chunk is read while the stream flows. By the time that the chunk can be sent, the stream may have
// sent newer changes to its rows. If the chunk were sent as it was read, it would undo those changes.
//
// So the caller shows each live change of the table to a merger before it sends that change. It holds a chunk
// until the stream has passed the chunk's Newest point, and then takes the rows from the merger. Each row that comes
// out is exactly as the table had it at the stream's position. Neither the stream nor a writer in MySQL has waited.
//
//   - A [Walk] serves a table that is read in ranges of its primary key. Each chunk is a recent read, so it
//     keeps the last moment's changes, and applies them to the chunk.
//   - A [Scan] serves a table that is read in one long query, and that may have no key. Its rows can be hours old, so it
//     keeps no values. It has a row sent just before the row's first change, and leaves it out when the scan comes to it.
//
// A [Ledger] serves a consumer that cannot empty its copy when a snapshot begins. It counts the rows that have come
// by the stream, even long before the table is read, so that either merger's rows can leave them out.
//
// The caller also shows a merger each [Cascade] into the table, in its place among the changes. Both mergers keep
// the cascades that a read may lack, and apply them to its rows.
//
// A change is located by the point at which its transaction starts. A read whose At is later includes the change.
package merge
