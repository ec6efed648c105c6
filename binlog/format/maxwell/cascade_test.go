package maxwell

import (
	"errors"
	"testing"

	"heaviside/binlog/format"
	"heaviside/test/rowtest"
)

var lineTable = rowtest.ShopTable("line", []int{0}, rowtest.IntColumn("id"), rowtest.IntColumn("order_id"), rowtest.IntColumn("item_id"))

func TestCascadeMessages(t *testing.T) {
	where := rowtest.Image(t, lineTable, absent, 7, absent)
	change := format.Change{Op: format.CascadeDelete, Time: 5, XID: 81, HasXID: true, Last: true, File: "b.1", Offset: 4, Query: []byte("DELETE"), Before: where}
	var message format.Message
	emit := func(configure func(*testOptions)) {
		t.Helper()
		if err := plan(t, lineTable, configure).EncodeCascade(&change, captureInto(&message)); err != nil {
			t.Fatal(err)
		}
	}
	emit(nil)
	expect(t, message.Value, `{"database":"shop","table":"line","type":"cascade-delete","ts":5,"data":{"order_id":7}}`)

	change.Op, change.After = format.CascadeUpdate, rowtest.Image(t, lineTable, absent, nil, absent)
	emit(func(opts *testOptions) {
		opts.OutputNulls, opts.NamingStrategy, opts.KeyFormat, opts.Topic = false, CamelCase, KeyArray, "%{table}.%{type}"
		opts.OutputRowQuery, opts.OutputBinlogPosition, opts.OutputPrimaryKeys = true, true, true
	})
	expect(t, message.Value, `{"database":"shop","table":"line","type":"cascade-update","ts":5,"position":"b.1:4","data":{"orderId":null},"old":{"orderId":7}}`)
	expect(t, message.Key, `["shop","line",[]]`)
	expect(t, []byte(message.Topic), "line.cascade-update")
}

func TestACascadeThatAConsumerCouldNotMatchIsRefused(t *testing.T) {
	twins := rowtest.ShopTable("line", nil, rowtest.IntColumn("order_id"), rowtest.IntColumn("orderId"))
	encoder := plan(t, twins, func(opts *testOptions) { opts.NamingStrategy = CamelCase })
	for _, value := range []any{7, nil} {
		change := format.Change{Op: format.CascadeDelete, Before: rowtest.Image(t, twins, value, absent)}
		if err := encoder.EncodeCascade(&change, captureInto(new(format.Message))); !errors.Is(err, format.ErrUnmatchable) {
			t.Errorf("the value %v gives %v", value, err)
		}
		encoder = plan(t, twins, nil)
	}
}
