package options

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/kafka"
	"heaviside/services/tailer"
	"heaviside/services/tailer/internal/takeover"
)

func TestConnectorTakeover(t *testing.T) {
	type texts = map[string]string
	own := kafka.Config{Brokers: "own:9092", Settings: texts{"security.protocol": "SSL"}}
	read := func(flag string, given texts) (takeover.Debezium, error) {
		v := values{given: source{"debezium_offset": {text: flag, origin: commandLine}}}
		cfg := tailer.Config{Kafka: own, Connector: new(tailer.Connector)}
		properties := settings.New(given)
		v.readConnectorTakeover(properties, &cfg)
		if unread := properties.Unread(); len(unread) > 0 {
			t.Errorf("%v are not read", unread)
		}
		return cfg.Connector.Predecessor, v.err
	}
	file := filepath.Join(t.TempDir(), "offsets.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}

	const history = "schema.history.internal"
	for _, test := range []struct {
		flag       string
		properties texts
		want       takeover.Debezium
	}{
		{"none", nil, takeover.Debezium{StartsAfresh: true}},
		{"{}", texts{"offset.storage.topic": "worker"}, takeover.Debezium{GivenOffsets: []byte("{}"), OffsetsTopic: "worker"}},
		{file, texts{"offset.storage.topic": "worker", "offsets.storage.topic": "own"}, takeover.Debezium{GivenOffsets: []byte("{}"), OffsetsTopic: "own"}},
		{"", texts{history: "io.debezium.storage.file.history.FileSchemaHistory", history + ".file.filename": "h"},
			takeover.Debezium{History: takeover.History{File: "h"}}},
		{"", texts{history + ".kafka.topic": "h", history + ".kafka.bootstrap.servers": "own:9092", history + ".producer.acks": "1"},
			takeover.Debezium{History: takeover.History{Topic: "h", Kafka: own}}},
		{"", texts{
			history + ".kafka.topic": "h", history + ".kafka.bootstrap.servers": "other:9092",
			history + ".consumer.security.protocol": "SSL", history + ".consumer.max.poll.records": "9",
		}, takeover.Debezium{History: takeover.History{Topic: "h", Kafka: kafka.Config{Brokers: "other:9092", Settings: own.Settings}}}},
	} {
		if got, err := read(test.flag, test.properties); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%q with %v gave %+v and %v", test.flag, test.properties, got, err)
		}
	}

	if got, err := read("", texts{history: "io.debezium.storage.redis.history.RedisSchemaHistory"}); err != nil || got.History.Unreadable == nil {
		t.Errorf("a history in Redis gave %+v and %v", got, err)
	}
	if _, err := read(file+".missing", nil); err == nil || !strings.Contains(err.Error(), "--debezium_offset") {
		t.Errorf("a missing file gave %v", err)
	}
}
