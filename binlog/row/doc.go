// Package row decodes the rows of MySQL and MariaDB tables, both from the binlog and from a SELECT.
//
// A [Table] is the shape of a table: its columns and its primary key. It comes from a TABLE_MAP event ([ParseTableMap])
// or from information_schema ([Describe]).
//
// A decoder is built once for each shape. A [Decoder] reads the row images of binlog events, and a [SelectDecoder]
// reads the rows of a snapshot's query. Both split a row into the cells of an [Image], without copying or converting them.
//
// A cell is decoded only when it is asked for, in one of two ways:
//
//   - [Image.AppendJSON] writes it as JSON, spelled as Maxwell's daemon spells it.
//   - A typed reader, such as [Image.Int] or [Image.DateTime], returns it as a Go value. [Column.Kind] says which reader to call.
//
// A row gives the same JSON and the same typed values through either decoder. The exception is a MySQL JSON document
// that holds SQL values such as dates or DECIMALs, since a SELECT returns text from which their types must be inferred.
//
// To read the code, start with image.go and typed.go. Then plan.go and select.go show which functions decode each column type.
package row
