package options

import (
	"os"
	"strings"
	"testing"
	"time"

	"heaviside/internal/kafka"
	"heaviside/services/tailer"
)

func parseConnector(t *testing.T, more string, flags ...string) *Tail {
	t.Helper()
	return parse(t, connectorArgs(t, baseConnector+more, flags...))
}

func TestConnectorDefaults(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(defaultConfigFile, []byte("client_id=other\nkafka_topic=maxwell"), 0o600); err != nil {
		t.Fatal(err)
	}
	path := writeFile(t, baseConnector)
	environ := []string{"MYSQL_USERNAME=other", "MAXWELL_PRODUCER=stdout"}
	for _, tail := range []*Tail{
		parseLine(t, "--kafka.bootstrap.servers k:1 --debezium "+path, environ...),
		parseLine(t, "--kafka.bootstrap.servers k:1", append(environ, "HEAVISIDE_DEBEZIUM="+path)...),
	} {
		cfg := tail.Tailer
		expectEqual(t, []any{cfg.Producer, cfg.ClientID, cfg.SchemaDatabase, cfg.Bootstrapper, cfg.Source.Addrs, cfg.Source.User, cfg.SnapshotReaders},
			[]any{tailer.ProducerKafka, "debezium.shop", "", tailer.BootstrapNone, []string{"db.example:3306"}, "cdc", 1})
		expectEqual(t, []bool{cfg.Connector != nil, cfg.Debezium != nil}, []bool{true, true})
		expectNotes(t, tail.Notes)
		expectNotes(t, tail.Remarks, "key.converter is JsonConverter with schemas.enable=true; if Kafka Connect's worker", "value.converter is Json")
	}
}

func TestEveryPropertyIsKnownAndAcceptedAtItsDefault(t *testing.T) {
	defaults := string(must(os.ReadFile("testdata/connector_defaults.properties")))
	parseConnector(t, defaults)
	for name := range must(parseProperties(defaults, "")) {
		_, err := ParseTail(connectorArgs(t, baseConnector+name+"=1"), nil)
		if err != nil && (strings.Contains(err.Error(), "not known") || strings.Contains(err.Error(), "no JDBC driver")) {
			t.Error(err)
		}
	}
}

func TestConnectorsSSLModes(t *testing.T) {
	const mariaDB = "connector.class=io.debezium.connector.mariadb.MariaDbConnector\n"
	for more, want := range map[string]string{
		"":                                        sslPreferred,
		"database.ssl.mode=disabled":              sslDisabled,
		"database.ssl.mode=required":              sslRequired,
		"database.ssl.mode=VERIFY_CA":             sslVerifyCA,
		"database.ssl.mode=verify_identity":       sslVerifyIdentity,
		mariaDB:                                   sslDisabled,
		mariaDB + "database.ssl.mode=disable":     sslDisabled,
		mariaDB + "database.ssl.mode=trust":       sslRequired,
		mariaDB + "database.ssl.mode=verify-ca":   sslVerifyCA,
		mariaDB + "database.ssl.mode=verify-full": sslVerifyIdentity,
	} {
		got := sslRequired
		switch source := parseConnector(t, more).Tailer.Source; {
		case source.TLS == nil:
			got = sslDisabled
		case source.TLSOptional:
			got = sslPreferred
		case !source.TLS.InsecureSkipVerify:
			got = sslVerifyIdentity
		case source.TLS.VerifyConnection != nil:
			got = sslVerifyCA
		}
		if got != want {
			t.Errorf("%q gives %s, want %s", more, got, want)
		}
	}
}

func TestOptionsOverrideProperties(t *testing.T) {
	const more = `name=eu/orders 2
database.server.id=184054
snapshot.max.threads=3
topic.creation.default.partitions=6
topic.creation.default.replication.factor=-1
producer.override.compression.type=zstd
producer.override.max.request.size=5000
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=true
heartbeat.interval.ms=1500
heartbeat.action.query=DO 1
`
	cfg := parseConnector(t, more).Tailer
	expectEqual(t, []any{cfg.ClientID, cfg.Source.ReplicaID, cfg.SnapshotReaders}, []any{"debezium.shop.eu%2Forders%202", uint32(184054), 3})
	expectEqual(t, cfg.Kafka, kafka.Config{
		Brokers: "kafka.example:9092", Partitions: 6, Settings: map[string]string{"compression.type": "zstd", "message.max.bytes": "5000"},
	})
	expectEqual(t, cfg.Connector.HeartbeatQuery, tailer.HeartbeatQuery{SQL: "DO 1", Every: 1500 * time.Millisecond})

	tail := parseConnector(t, more, strings.Fields(`--client_id mine --host other.example --rds_iam --snapshot_readers 8
		--debezium.value.converter.schemas.enable=false --debezium.database.port=3310`)...)
	cfg = tail.Tailer
	expectEqual(t, []any{cfg.ClientID, cfg.Source.Addrs, cfg.Source.Password, cfg.Source.TLSOptional, cfg.SnapshotReaders},
		[]any{"mine", []string{"other.example:3310"}, "", false, 8})
	expectNotes(t, tail.Remarks, "--host overrides database.hostname in ", "--rds_iam overrides database.password",
		"--snapshot_readers overrides snapshot.max.threads",
		"key.converter is Json", "value.converter is JsonConverter with schemas.enable=false")
	expectNotes(t, tail.Notes, "--debezium.value.converter.schemas.enable changes the connector's own value.converter")
}

func TestTopicCreationGroups(t *testing.T) {
	layoutOf := parseConnector(t, `topic.creation.default.partitions=3
topic.creation.default.cleanup.policy=compact
topic.creation.groups=logs, all
topic.creation.logs.include=shop\\.log\\..*, audit
topic.creation.logs.exclude=.*\\.keep
topic.creation.logs.partitions=-1
topic.creation.logs.retention.ms=60000
topic.creation.all.include=shop\\.log.*
topic.creation.all.replication.factor=2
`).Tailer.Kafka.LayoutOf
	logs := kafka.Layout{Partitions: kafka.BrokerDefault, Settings: map[string]string{"retention.ms": "60000"}}
	for topic, want := range map[string]kafka.Layout{
		"shop.log.web":        logs,
		"audit":               logs,
		"shop.log.keep":       {Replication: 2, Settings: map[string]string{}},
		"audit2":              {Settings: map[string]string{"cleanup.policy": "compact"}},
		"heaviside.positions": {},
	} {
		expectEqual(t, layoutOf(topic), want)
	}
}

func TestPropertiesThatAreNoted(t *testing.T) {
	tail := parseConnector(t, `tasks.max=1
max.batch.size=4096
database.allowPublicKeyRetrieval=true
database.useSSL=false
errors.tolerance=all
inconsistent.schema.handling.mode=warn
heartbeat.action.query=DO 1
database.ssl.mode=disabled
database.ssl.truststore=/missing
topic.creation.old.partitions=2
exactly.once.support=required
signal.data.collection=shop.signals
`, "--producer=stdout", "--debezium.signal.data.collection=")
	expectNotes(t, tail.Notes, "errors.tolerance=all is overridden: the tailer stops", "inconsistent.schema.handling.mode=warn is overridden",
		"heartbeat.action.query is ignored", "database.ssl.truststore is ignored", "topic.creation.old.partitions is ignored", "exactly.once.support is not met")
	expectNotes(t, tail.Remarks, "key.converter", "value.converter",
		"these properties have no effect on the messages, and are ignored: database.allowPublicKeyRetrieval, max.batch.size, tasks.max")
}

func TestRefusedProperties(t *testing.T) {
	for more, want := range map[string]string{
		"signal.data.collection=shop.signals":                         "signal.data.collection is not supported: signals are not read; use heaviside snapshot",
		"signal.enabled.channels=source,kafka":                        "signal.enabled.channels is not supported",
		"gtid.source.excludes=abc":                                    "gtid.source.excludes is not supported",
		"post.processors=reselect":                                    "Java classes cannot be loaded",
		"database.useSSL=true":                                        "use database.ssl.mode",
		"database.tinyInt1isBit=false":                                "there is no JDBC driver",
		"producer.override.partitioner.class=com.a.Mine":              "murmur2",
		"producer.override.interceptor.classes=com.a.B":               "producer.override.interceptor.classes in ",
		"bootstrap.servers=kafka:9092":                                "--kafka.NAME",
		"table.whitelist=shop.item":                                   "rename it to table.include.list",
		"database.history.kafka.topic=history":                        "rename it to schema.history.internal.kafka.topic",
		"table.inculde.list=shop.item":                                "table.inculde.list is not known; did you mean table.include.list?",
		"Database.Password=" + secret:                                 "did you mean database.password?",
		"max.bach.size=1":                                             "did you mean max.batch.size?",
		"some.thing=" + secret:                                        "some.thing is not known",
		"column.mask.hashed.MD5.with.salt." + secret + "=a.b.c":       "with.salt.…",
		"database.port=mysql":                                         `is "mysql"; use a whole number from 1 to 65535`,
		"database.hostname=":                                          "database.hostname: it is missing",
		"database.hostname=mysql://cdc:" + secret + "@db/shop":        "database.hostname in ",
		"database.ssl.mode=on":                                        "database.ssl.mode in ",
		"database.ssl.truststore=" + writeFile(t, "\xfe\xed\xfe\xed"): "convert it with keytool",
		"database.ssl.keystore=" + writeFile(t, "junk"):               "check database.ssl.keystore.password",
		"database.zeroDateTimeBehavior=ROUND":                         "always read as under CONVERT_TO_NULL",
		"snapshot.mode=schema_only":                                   "schema_only is now called no_data",
		"snapshot.mode=SCHEMA_ONLY_RECOVERY":                          "schema_only_recovery is now called recovery",
		"errors.tolerance=some":                                       "use one of none, all",
		"topic.creation.groups=a\ntopic.creation.a.include=(":         "topic.creation.a.include: ",
		"topic.creation.groups=a\ntopic.creation.a.partitions=0":      "use a positive number",
		"connector.class=io.debezium.connector.postgresql.PostgresConnector\nslot.name=a\nplugin.name=pgoutput": "connector.class: ",
	} {
		_, err := ParseTail(connectorArgs(t, baseConnector+more), nil)
		expectError(t, err, want)
	}
}

func TestOldNamesBesideTheirSuccessors(t *testing.T) {
	tail := parseConnector(t, `database.server.name=old
table.whitelist=shop.a
table.include.list=shop.b
database.history.consumer.sasl.jaas.config=${env:UNSET}
schema.history.internal.kafka.topic=history`)
	expectNotes(t, tail.Notes, "database.server.name is ignored: it is from Debezium 1, and topic.prefix is set",
		"table.whitelist is ignored", "database.history.consumer.sasl.jaas.config is ignored")

	_, err := ParseTail(connectorArgs(t, baseConnector+"table.whitelist=shop.a\ntable.include.list=\ntable.exclude.list=shop.b"), nil)
	expectError(t, err, "rename it to table.include.list")
}

func TestHarmlessPropertiesGetNoWarning(t *testing.T) {
	tail := parseConnector(t, `database.zeroDateTimeBehavior=CONVERT_TO_NULL
driver.zeroDateTimeBehavior=convertToNull
internal.key.converter=org.apache.kafka.connect.json.JsonConverter
internal.value.converter.schemas.enable=false
event.converting.failure.handling.mode=warn
include.schema.comments=true
unavailable.value.placeholder=?`)
	expectNotes(t, tail.Notes)
}

func TestLeftoversOfRealConnectorsAreAccepted(t *testing.T) {
	parseConnector(t, `snapshot.new.tables=parallel
gtid.new.channel.position=earliest
database.characterSetResults=UTF-8
database.useLegacyDatetimeCode=false
value.converter=io.confluent.connect.avro.AvroConverter
value.converter.schema.registry.url=http://127.0.0.1:1
value.converter.schemas.cache.size=1000
value.converter.latest.compatibility.strict=false
transforms=outbox,unwrap
transforms.outbox.type=io.debezium.transforms.outbox.EventRouter
transforms.outbox.table.field.event.payload.id=aggregate_id
transforms.outbox.debezium.op.invalid.behavior=warn
transforms.unwrap.type=io.debezium.transforms.ExtractNewRecordState
transforms.unwrap.operation.header=true
transforms.unwrap.add.source.fields=table`)
}

func TestUnresolvedPlaceholderOnlyMakesTheHistoryUnreadable(t *testing.T) {
	const history = "schema.history.internal."
	got := parseConnector(t, history+"kafka.topic=h\n"+history+"consumer.sasl.jaas.config=${vault:a:b}").Tailer.Connector.Predecessor.History
	expectEqual(t, got.Topic, "h")
	expectError(t, got.Unreadable, history+"consumer.sasl.jaas.config: the config provider of ${vault:…} is not supported")

	_, err := ParseTail(connectorArgs(t, baseConnector+history+"store.only.captured.tables.ddl=${env:UNSET}"), nil)
	expectError(t, err, `"UNSET" is not set`)
}

func TestAllRefusalsComeAtOnce(t *testing.T) {
	_, err := ParseTail(connectorArgs(t, baseConnector+"database.port=x\nsnapshot.mode=never\nerrors.tolerance=x\ntable.whitelist=a\nsignal.file=f"), nil)
	for _, want := range []string{"has 5 problems", "\ndatabase.port", "\nsnapshot.mode", "\nerrors.tolerance", "\ntable.whitelist", "\nsignal.file"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestRefusedBesideDebezium(t *testing.T) {
	connector := "--debezium " + writeFile(t, baseConnector)
	const toKafka, formatOnly = " --kafka.bootstrap.servers k:1 ", "--format debezium --debezium.topic.prefix shop "
	for line, want := range map[string]string{
		connector:                                "name the brokers",
		connector + toKafka + "--format maxwell": "--format contradicts --debezium",
		connector + toKafka + "--output_nulls=false --snapshot a.b":          "--output_nulls (it shapes Maxwell's messages), nor with --snapshot (use the property snapshot.mode",
		connector + toKafka + "--schema_database maxwell":                    "there is no bootstrap table",
		connector + toKafka + "--replication_host other":                     "there is one server",
		connector + toKafka + "--javascript a.js":                            "--javascript is not supported",
		connector + " --debezium.database.password" + secret:                 "--debezium.database.password… needs a value",
		connector + toKafka + "--debezium.database.password" + secret + " x": "database.password… is not",
		"--debezium.topic.prefix shop":                                       "needs --debezium FILE or --format=debezium",
		"--format debezium":                                                  "topic.prefix",
		formatOnly + "--kafka_topic rows":                                    "--format=debezium cannot go with --kafka_topic",
		formatOnly + "--producer_partition_by table":                         "the key chooses the partition",
		formatOnly + "--dead_letter_topic big":                               "--dead_letter_topic",
		formatOnly + "--output_ddl":                                          "include.schema.changes",
		formatOnly + "--debezium.database.hostname db":                       "use --host",
		formatOnly + "--debezium.table.include.list a.b":                     "need --debezium FILE",
	} {
		_, err := ParseTail(strings.Fields(line), nil)
		expectError(t, err, want)
	}
}

// TestEveryOptionOfMaxwellsFormatIsRefused fails when an option for the format is added, until besideDebeziumFormat has it too.
func TestEveryOptionOfMaxwellsFormatIsRefused(t *testing.T) {
	for _, opt := range tailCommand.options {
		if strings.HasPrefix(opt.name, "output_") && opt.name != "output_file" {
			_, err := ParseTail([]string{"--format=debezium", "--debezium.topic.prefix=shop", "--" + opt.name + "=true"}, nil)
			expectError(t, err, "cannot go with --"+opt.name)
		}
	}
}

func TestDebeziumFormatWithMaxwellsOptions(t *testing.T) {
	tail := parseFile(t, "format=debezium\ndebezium.topic.prefix=shop\nhost=db.example\nsnapshot=shop.item\ndebezium.key.converter.schemas.enable=false")
	cfg := tail.Tailer
	expectEqual(t, []any{cfg.Debezium != nil, cfg.Connector == nil, cfg.Producer, cfg.ClientID, cfg.SchemaDatabase, len(cfg.Snapshot.Names)},
		[]any{true, true, tailer.ProducerStdout, "maxwell", "maxwell", 1})
	expectEqual(t, tail.Remarks, []string{
		"key.converter is JsonConverter with schemas.enable=false", "value.converter is JsonConverter with schemas.enable=true",
	})
}
