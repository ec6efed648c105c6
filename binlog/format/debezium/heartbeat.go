package debezium

import (
	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
)

func (f *Format) planHeartbeat() (err error) {
	if f.opts.HeartbeatEvery == 0 {
		return nil
	}
	f.heartbeat, err = f.newPlan(&connect.Record{
		Topic: f.opts.heartbeatTopic,
		Key:   structOf(commonSchemas+"ServerNameKey", 1, field("serverName", constantText(f.opts.TopicPrefix))),
		Value: structOf(commonSchemas+"Heartbeat", 1, field("ts_ms", variable(required(connect.Int64), &f.clock.millis))),

		Partition: required(connect.Int32).WithConstant(connect.Integer(0)),
	})
	return err
}

// EncodeHeartbeat implements [format.HeartbeatEncoder].
func (f *Format) EncodeHeartbeat(emit format.Emit) error {
	f.clock.tick()
	return f.send(f.heartbeat, emit)
}
