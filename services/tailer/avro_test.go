package tailer_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"heaviside/binlog/format/debezium"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
	"heaviside/services/tailer"
	"heaviside/test/testenv"
	"heaviside/test/testenv/fakeregistry"
)

// useAvro gives the tailer new converters, as a restart of the program does. Its topics start with the database's name.
// more alternates between the names and the values of further properties.
func (r *rig) useAvro(registry *fakeregistry.Registry, more ...string) {
	const class = "io.confluent.connect.avro.AvroConverter"
	values := map[string]string{
		"topic.prefix": r.name, "include.schema.changes": "false",
		"key.converter": class, "key.converter.schema.registry.url": registry.URL,
		"value.converter": class, "value.converter.schema.registry.url": registry.URL,
	}
	for pair := range slices.Chunk(more, 2) {
		values[pair[0]] = pair[1]
	}
	properties := settings.New(values)
	r.cfg.Debezium = debezium.ReadOptions(properties)
	r.must(settingstest.FirstFault(properties))
}

// wantAvroKeys waits until the committed records have exactly these keys, each given as a table's name and an id.
func (r *rig) wantAvroKeys(want ...string) {
	r.t.Helper()
	r.eventually(func() error {
		var got []string
		for _, record := range testenv.ReadTopics(r.t, r.cfg.Kafka.Brokers, r.name+".", testenv.ReadCommitted) {
			const framing = 5
			id, _ := binary.Varint(record.Key[framing:])
			got = append(got, fmt.Sprint(strings.Split(record.Topic, ".")[2], id))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the keys are %v; want %v", got, want)
		}
		return nil
	})
}

func avroRegistry(r *rig) {
	registry := fakeregistry.Start(r.t, fakeregistry.Options{})
	r.useAvro(registry)
	r.start()
	r.exec("CREATE TABLE a (id INT PRIMARY KEY)", "CREATE TABLE b (id INT PRIMARY KEY)", "INSERT INTO a VALUES (1)")
	r.wantAvroKeys("a1")

	// While the registry keeps the tailer waiting, the row before is committed, so no Kafka transaction is open.
	answer := make(chan struct{})
	registry.OnRegister(func(string) {
		select {
		case <-answer:
		case <-r.t.Context().Done():
		}
	})
	r.exec("BEGIN", "INSERT INTO a VALUES (2)", "INSERT INTO b VALUES (1)", "COMMIT")
	r.wantAvroKeys("a1", "a2")
	close(answer)
	r.wantAvroKeys("a1", "a2", "b1")

	// A required field with no default cannot be read from the older messages.
	subject := r.name + "." + r.name + ".b-value"
	r.exec("ALTER TABLE b ADD n INT NOT NULL",
		"BEGIN", "INSERT INTO a VALUES (3)", "INSERT INTO b VALUES (2, 0)", "INSERT INTO a VALUES (4)", "COMMIT")
	r.wantStop(subject, "incompatible with an earlier schema", "compatibility level")

	registry.SetCompatibility(r.t, subject, sr.CompatNone)
	r.useAvro(registry)
	r.start()
	r.exec("INSERT INTO b VALUES (3, 0)")
	r.wantAvroKeys("a1", "a2", "a3", "a4", "b1", "b2", "b3")

	r.cfg.Producer = tailer.ProducerStdout
	if _, err := tailer.New(r.cfg); err == nil || !strings.Contains(err.Error(), "value.converter") {
		r.t.Errorf("with Avro on stdout, got the error %v; want one that names value.converter", err)
	}
}
