// Package cascade works out the changes that cascading foreign keys make to tables.
//
// InnoDB applies ON DELETE and ON UPDATE rules by itself, so before MySQL 9.6 the binlog has the parent's change and
// none of the children's. An [Engine] reads the keys that lead to the followed tables, through any number of levels.
// It is shown the stream's changes in order, and yields each cascade as an [Effect] on a followed table.
//
// # Using an engine
//
//  1. [New] reads the keys. [Engine.Problems] lists the followed tables that cannot be kept right.
//  2. Give the catalogue [Engine.Captures], open the stream with [Engine.Widen], and pass it to [Engine.Start].
//  3. Pass every statement to [Engine.Statement], and every change to [Engine.Change].
//  4. Call [Engine.Poll] after each call of the stream's Next.
//  5. When [Config.Unsure] names a table, wait for [Engine.Ready] and read that table again.
//
// # Key indexes
//
// To follow a cascade through a table, the engine must know which of that table's rows it reached. The rows are gone
// from the server by then, so the engine keeps their key columns in memory. It does that only for a table in the middle
// of a chain, one whose foreign key is compared under a collation, and every followed child under [Config.Rows].
// The indexes are loaded in the background, and are not stored. [Engine.Inherit] keeps them across a reconnection.
//
// # Reading the source
//
// graph.go turns the tables' definitions into tables and keys, and firing.go works out how far each rule reaches.
// propagate.go follows one change through them. load.go loads the indexes, ddl.go follows the statements,
// and backlog.go allows for keys that were read ahead of the stream.
package cascade
