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
	// regionTable has a key in another order than its columns.
	regionTable = rowtest.ShopTable("item", []int{1, 0}, rowtest.IntColumn("id"), rowtest.TextColumn("Region"), rowtest.TextColumn("note"))
	logTable    = rowtest.ShopTable("log", nil, rowtest.TextColumn("line"))
)

// setup is the format's options, and the columns that the tailer hides before it plans a table.
type setup struct {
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

func plan(tb testing.TB, table *row.Table, configure func(*setup)) *encoder {
	tb.Helper()
	s := setup{Options: DefaultOptions()}
	if configure != nil {
		configure(&s)
	}
	exclusions, err := filter.ParseExclusions(s.ExcludeColumns)
	if err != nil {
		tb.Fatal(err)
	}
	visible, err := exclusions.Hide(table)
	if err != nil {
		tb.Fatal(err)
	}
	planned, err := newFormat(tb, s.Options).Plan(tb.Context(), visible)
	if err != nil {
		tb.Fatal(err)
	}
	return planned.(*encoder)
}

// into returns an emit function that keeps the message in m.
func into(m *format.Message) format.Emit {
	return func(emitted *format.Message) error {
		*m = *emitted
		return nil
	}
}

func encode(tb testing.TB, table *row.Table, configure func(*setup), change format.Change) *format.Message {
	tb.Helper()
	m := new(format.Message)
	if err := plan(tb, table, configure).Encode(&change, into(m)); err != nil {
		tb.Fatal(err)
	}
	return m
}

func expect(tb testing.TB, got []byte, want string) {
	tb.Helper()
	if string(got) != want {
		tb.Errorf("\n got %s\nwant %s", got, want)
	}
}

func everyField(o *setup) {
	o.OutputRowQuery, o.OutputBinlogPosition, o.OutputGTIDPosition = true, true, true
	o.OutputServerID, o.OutputThreadID, o.OutputSchemaID = true, true, true
	o.OutputPrimaryKeys, o.OutputPrimaryKeyColumns = true, true
}
