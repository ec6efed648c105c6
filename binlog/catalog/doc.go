// Package catalog knows the definition of each captured table at the stream's current point in the binlog.
//
// A row in the binlog is preceded by a TABLE_MAP event that gives its columns' types. Unless the server has
// binlog_row_metadata=FULL, that event lacks the columns' names, the primary key and the labels of ENUM and SET
// columns. Asking the server for them is not enough: it shows today's definition, and the stream may be reading a
// backlog from before an ALTER TABLE. So a [Catalog] keeps the definitions itself, and updates them as DDL goes by.
//
// # Using a catalogue
//
//  1. [Capture] reads the definitions from the server at the first start. [Load] restores them at later starts.
//  2. [Catalog.Apply] takes every DDL statement, in binlog order.
//  3. [Catalog.Complete] fills in a TABLE_MAP from the definition of its table.
//  4. [Catalog.Dirty] returns the records that have changed. The caller stores them atomically with its position.
//
// A caller that keeps copies of tables also asks [Catalog.Impact], after each statement, which copies are out of date.
//
// # How a statement is applied
//
// Start reading at apply.go.
//
//  1. The statement is split into steps, one for each table or database that it names (step.go). This needs no
//     parser, so a statement that cannot be parsed affects only those tables.
//  2. The body of a CREATE TABLE or ALTER TABLE is reduced to what decides the format of a row (rewrite.go), and is
//     parsed into an edit (parse.go). The edit is applied to the old definition as a server would apply it (edit.go).
//  3. The result is checked against the server's definition (check.go). If the two differ, the catalogue looks
//     ahead: it reads the binlog from the current point to the end for more DDL (lookahead.go). If no later
//     statement changes the table, today's definition also holds at the current point, and replaces the parser's.
//     Otherwise the parser's stands.
//
// # Declarations
//
// With [Config.Declarations], the catalogue also keeps what a message's schema needs: nullability, defaults, the spelling
// of types, and a unique key that stands in for a primary key. It reads them as Debezium does (declare_column.go and
// declare_table.go), from the binlog's DDL or else from SHOW CREATE TABLE (declare_server.go).
//
// # Unknown tables
//
// A table is unknown when neither the parser nor the server can give its definition. That stops nothing until one of
// its rows needs names. Then [Catalog.Complete] asks the server once more, and if later DDL makes the answer useless,
// it returns an [*Error] with a [Remedy]. The catalogue never decodes a row with a definition that it is unsure of,
// unless the operator has asked for that with [Recapture].
//
// # Terms
//
// A captured table is one whose rows the caller wants. A followed table is one whose definition is stored: a captured
// table, or one that is likely to be renamed into the place of one. "Today" is the server's present state, at the
// end of its binlog. A label is one of the values that an ENUM or SET column allows.
package catalog
