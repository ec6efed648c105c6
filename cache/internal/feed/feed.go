// Package feed is the seam between the maps of package live and the sources that fill them.
//
// A source writes rows to each [Table], and then publishes them. Readers see nothing until it does.
package feed

import (
	"context"
	"errors"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// ErrMissingRow is in the error of [Table.ApplyImage] when an update has only
// some of a row's columns, and the map does not have the row. Loading the table again fixes that.
var ErrMissingRow = errors.New("the row is not in the map, and its update lacks some columns")

// Source keeps the tables of a sink current.
type Source interface {
	// Run returns nil when ctx ends. It retries by itself, so any error that it returns is permanent.
	// It makes no call to the sink after it has returned.
	Run(ctx context.Context, sink Sink) error
}

// Sink is a set of tables. Its methods are safe for concurrent use.
type Sink interface {
	// Tables returns the tables to fill. There is at least one, and no two have the same name.
	Tables() []Table
	// Publish shows these tables' writes so far to readers, all at once, and calls the program's callbacks.
	// A table's first Publish means that it is loaded. Nothing may write to these tables during the call.
	Publish(tables ...Table)
}

// Table takes the rows of one table. Report and Waiting are safe for concurrent use. The other
// methods are for one goroutine at a time, but different tables may be written concurrently.
//
// No method keeps its arguments' bytes. Errors name the table and the key, and
// are permanent (see retry.Permanent), except for [ErrMissingRow].
type Table interface {
	Name() binlog.TableName
	// Check reports whether rows of this shape fit the program's types. Call it
	// before a load and after DDL, so that an empty table is checked too.
	Check(shape *row.Table) error
	// Reads reports whether the program's types have a field for a column of this shape.
	Reads(shape *row.Table, column int) bool
	// Reset sends later writes to a new, empty map. Readers keep the old one until the next Publish.
	Reset()
	// ApplyImage writes one change. before is nil for an insert or a snapshot's row, which replaces
	// any row with its key. after is nil for a delete. Images may be partial, and an update may change the key.
	ApplyImage(shape *row.Table, before, after *row.Image) error
	// ApplyJSON writes one record of a mirror's topic. A nil value deletes the row.
	ApplyJSON(key, value []byte) error
	// UnmatchedFields lists the fields for which the latest record of ApplyJSON had no column.
	UnmatchedFields() []string
	// Report says how current the published rows are, so call it after Publish. It clears the reason given to Waiting.
	// Call it for every table when the source advances, also for those that did not change.
	// Call it before a table's first Publish too, so that the status is there as soon as the rows are.
	Report(Progress)
	// Waiting says why the table is not loaded yet, or why it is not advancing, such as an unreachable server.
	Waiting(reason string)
}

// Progress says how current a table's published rows are.
type Progress struct {
	// The rows have every change before Point, and every change that was committed before Time.
	// Each is zero if it is unknown.
	Point binlog.Point
	Time  time.Time
	// Incomplete says why rows may be missing or wrong. It is empty if none are.
	Incomplete string
}
