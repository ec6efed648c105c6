package debezium

import (
	"testing"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
)

func TestUnwrappedDeleteAndItsTombstone(t *testing.T) {
	r := newRig(t, terse, properties{
		"transforms": "u", "transforms.u.type": "io.debezium.transforms.ExtractNewRecordState",
		"transforms.u.delete.tombstone.handling.mode": "rewrite-with-tombstone",
		"transforms.u.add.fields":                     "snapshot", "transforms.u.add.headers": "op,before.name",
	})
	r.encode(itemTable, format.Delete, []any{1, "a"}, nil)
	r.want(
		`P.shop.item {"id":1} {"id":1,"name":"a","__deleted":"true","__snapshot":null} __op=d __before_name=a`,
		`P.shop.item {"id":1} NULL __op=d __before_name=a __op=d`,
	)
}

func TestARoutedHeartbeatStaysOnPartitionZero(t *testing.T) {
	r := newRig(t, properties{
		"heartbeat.interval.ms": "1000", "transforms": "r", "transforms.r.type": "RegexRouter", "transforms.r.regex": ".*", "transforms.r.replacement": "beats",
	})
	var sent format.Message
	r.must(r.EncodeHeartbeat(func(message *format.Message) error {
		sent = *message
		return nil
	}))
	if sent.Topic != "beats" || sent.PartitionByKey || sent.Partition(3) != 0 {
		t.Errorf("got %+v", sent)
	}
}

func TestADroppedKindOfMessageIsPlannedOnce(t *testing.T) {
	r := newRig(t, terse)
	planned := 0
	r.opts.transform = func(*connect.Record) *connect.Record {
		planned++
		return nil
	}
	encoder := r.encoderOf(itemTable)
	planned = 0
	for range 3 {
		r.must(encoder.Encode(r.change(itemTable, format.Insert, nil, []any{1, "a"}), r.keep))
	}
	r.want()
	if planned != 1 {
		t.Errorf("it was planned %d times", planned)
	}
}
