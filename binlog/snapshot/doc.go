// Package snapshot reads a table's existing rows in chunks that can be merged into a binlog stream.
//
// Each [Chunk] names a point in the binlog. Pause the stream while you read a chunk, and send the chunk when the stream
// has reached that point. The chunk then neither misses an older change nor overwrites a newer one.
// This needs no GTIDs, no table lock and no privilege on the table but SELECT.
//
// A [Reader] reads a table in one of two ways:
//
//   - An index walk follows the primary index, with one query for each chunk. It can resume from a stored [Cursor].
//     It is used only where the index is known to serve those queries, since otherwise it could skip rows.
//   - A full scan runs one query for the whole table, and returns its result in pages. It relies on no order,
//     so it works for any table. But it cannot resume, and the stream must stay paused until it ends.
//
// To read the code, start at [Reader.Read]. walk.go and scan.go have the two ways, and index.go chooses between them.
package snapshot
