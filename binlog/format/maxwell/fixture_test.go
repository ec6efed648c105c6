package maxwell

import (
	"testing"

	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

var (
	itemTable = rowtest.ShopTable("item", []int{0}, rowtest.IntColumn("id"), rowtest.IntColumn("qty"))
	// regionTable has a primary key whose order differs from the order of its columns.
	regionTable = rowtest.ShopTable("item", []int{1, 0}, rowtest.IntColumn("id"), rowtest.TextColumn("Region"), rowtest.TextColumn("note"))
	logTable    = rowtest.ShopTable("log", nil, rowtest.TextColumn("line"))
)

// absent stands for a column that a row image lacks.
var absent = rowtest.Absent{}

// testOptions is the format's options, and the columns that the tailer hides before it plans a table.
type testOptions struct {
	Options
	ExcludeColumns []string
}

func newFormat(tb testing.TB, opts Options) *Format {
	tb.Helper()
	f, err := New(opts)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

// plan returns the encoder for a table, as the tailer would make it. configure may be nil.
func plan(tb testing.TB, table *row.Table, configure func(*testOptions)) *encoder {
	tb.Helper()
	opts := testOptions{Options: DefaultOptions()}
	if configure != nil {
		configure(&opts)
	}
	exclusions, err := filter.ParseExclusions(opts.ExcludeColumns)
	if err != nil {
		tb.Fatal(err)
	}
	visible, err := exclusions.Hide(table)
	if err != nil {
		tb.Fatal(err)
	}
	planned, err := newFormat(tb, opts.Options).Plan(tb.Context(), visible)
	if err != nil {
		tb.Fatal(err)
	}
	return planned.(*encoder)
}

// captureInto returns an emit function that copies each message to dst.
func captureInto(dst *format.Message) format.Emit {
	return func(emitted *format.Message) error {
		*dst = *emitted
		return nil
	}
}

func encode(tb testing.TB, table *row.Table, configure func(*testOptions), change format.Change) *format.Message {
	tb.Helper()
	message := new(format.Message)
	if err := plan(tb, table, configure).Encode(&change, captureInto(message)); err != nil {
		tb.Fatal(err)
	}
	return message
}

func expect(tb testing.TB, got []byte, want string) {
	tb.Helper()
	if string(got) != want {
		tb.Errorf("\n got %s\nwant %s", got, want)
	}
}

func enableEveryField(opts *testOptions) {
	opts.OutputRowQuery = true
	opts.OutputBinlogPosition = true
	opts.OutputGTIDPosition = true
	opts.OutputServerID = true
	opts.OutputThreadID = true
	opts.OutputSchemaID = true
	opts.OutputPrimaryKeys = true
	opts.OutputPrimaryKeyColumns = true
}

// cells has a row's values, in the order of its table's columns.
type cells = []any

// update returns a change with the two images. Nil cells give a nil image.
func update(tb testing.TB, table *row.Table, before, after cells) format.Change {
	tb.Helper()
	return format.Change{Op: format.Update, Before: rowtest.Image(tb, table, before...), After: rowtest.Image(tb, table, after...)}
}
