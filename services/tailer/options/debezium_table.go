package options

// These tables say what to do with a property that no part of the program has read. They cover Debezium 3.7.1's
// connectors for MySQL and MariaDB, and what Kafka Connect 4.1 adds to a source connector. Each list has white space
// between its names, and a name that ends in * stands for all that start like it.

// withoutEffect has the properties that cannot change the messages, whatever their values.
const withoutEffect = `
	binlog.buffer.size binlog.net.read.timeout binlog.net.write.timeout connect.keep.alive connect.keep.alive.interval.ms
	connect.keep.alive.max.reconnect.attempts connect.timeout.ms connection.validation.timeout.ms use.nongraceful.disconnect
	database.dbname database.jdbc.driver database.protocol database.query.timeout.ms ddl.parser.type
	schema.include.list schema.exclude.list schema.history.internal.producer.* gtid.new.channel.position

	max.batch.size max.queue.size max.queue.size.in.bytes poll.interval.ms poll.dispatch.interval.ms queue.provider.type
	memory.management.schemas.class memory.management.tables.class executor.shutdown.timeout.ms streaming.delay.ms topic.cache.size
	errors.max.retries retriable.restart.connector.wait.ms guardrail.collections.max guardrail.collections.limit.action
	custom.metric.tags custom.sanitize.pattern statistics.metrics.enabled internal.advanced.metrics.enable
	internal.custom.retriable.exception internal.log.position.check.enable internal.offset.activity.monitor.interval.ms

	min.row.count.to.stream.results query.fetch.size snapshot.delay.ms snapshot.fetch.size snapshot.lock.timeout.ms
	snapshot.max.threads.multiplier legacy.snapshot.max.threads internal.legacy.snapshot.max.threads
	snapshot.locking.mode snapshot.locking.mode.custom.name snapshot.query.mode.custom.name snapshot.mode.custom.name
	snapshot.mode.configuration.based.* snapshot.tables.order.by.row.count snapshot.new.tables

	read.only incremental.snapshot.allow.schema.changes incremental.snapshot.chunk.size incremental.snapshot.watermarking.strategy
	signal.poll.interval.ms signal.emit.failure.backoff.ms signal.emit.failure.max.retries internal.signal.*
	notification.http.* notification.sink.topic.name openlineage.integration.config.file.path openlineage.integration.job.*
	openlineage.integration.dataset.*

	tasks.max tasks.max.enforce config.action.reload config.providers config.providers.* plugin.path topic.creation.enable
	connector.plugin.version key.converter.plugin.version value.converter.plugin.version header.converter.plugin.version
	errors.retry.timeout errors.retry.delay.max.ms errors.log.enable errors.log.include.messages errors.deadletterqueue.*
	transaction.boundary transaction.boundary.interval.ms offset.flush.interval.ms offset.flush.timeout.ms
	admin.override.* consumer.override.* internal.key.converter* internal.value.converter*`

// driverSettingsWithoutEffect has the same for the settings of the JDBC driver, which a connector takes as database.NAME or driver.NAME.
// The time zones only tell the driver what the server's is. The tailer reads every TIMESTAMP as an instant.
const driverSettingsWithoutEffect = `
	allowPublicKeyRetrieval autoReconnect characterEncoding useUnicode connectTimeout socketTimeout tcpKeepAlive
	useCursorFetch connectionTimeZone serverTimezone useLegacyDatetimeCode`

// onlyForAvro has the properties of Avro's converters, which any other converter ignores.
const onlyForAvro = `
	schema.registry.* basic.auth.* bearer.auth.* apicurio.registry.* auto.register.schemas normalize.schemas use.latest.version
	use.schema.id latest.compatibility.strict key.subject.name.strategy value.subject.name.strategy connect.meta.data
	scrub.invalid.names ignore.default.for.nullables enhanced.avro.schema.support schemas.cache.config max.schemas.per.subject`

// lacking has the properties for what Heaviside cannot do. They are refused, unless they ask for nothing.
var lacking = []struct {
	names string
	// harmless has the values that ask for nothing, in any letter case. So does an empty value.
	harmless string
	advice   string
}{
	{"signal.enabled.channels", "source", signalAdvice},
	{"signal.*", "", signalAdvice},
	{"notification.enabled.channels", "log", "use heaviside status to follow a snapshot"},
	{"gtid.source.includes gtid.source.excludes", "", "the changes of every source server are sent"},
	{"gtid.source.filter.dml.events", "true false", ""},
	{"gtid.ignore.on.recovery", "false", "use --init_position to start at a file and an offset"},
	{"database.initial.statements", "", "the tailer sets up its own sessions; remove it if it only sets a timeout or the like"},
	{"database.useSSL database.requireSSL database.verifyServerCertificate driver.useSSL driver.requireSSL driver.verifyServerCertificate",
		"false", "use database.ssl.mode"},
	{"database.zeroDateTimeBehavior driver.zeroDateTimeBehavior", "CONVERT_TO_NULL convertToNull", "a zero date is always read as under CONVERT_TO_NULL"},
	{"database.characterSetResults driver.characterSetResults", "utf8 utf-8 utf8mb4", "text is always read whole, and sent as UTF-8"},
	{"database.sslMode driver.sslMode", "disabled preferred", "use database.ssl.mode"},
	{"resolve.create.table.like.schema openlineage.integration.enabled internal.snapshot.scan.all.columns.force", "false", ""},
	{"snapshot.query.mode", "select_all", javaAdvice},
	{"heartbeat.topics.prefix", "__debezium-heartbeat", "Debezium 3 ignores it; rename it to topic.heartbeat.prefix, or remove it"},
	{"connector.adapter", "mysql", "choose the connector with connector.class"},
	{"source.struct.version", "v2", "Debezium 3 has only v2"},
	{"post.processors post.processors.*", "", javaAdvice},
	{"sourceinfo.struct.maker",
		"io.debezium.connector.mysql.MySqlSourceInfoStructMaker io.debezium.connector.mariadb.MariaDbSourceInfoStructMaker", javaAdvice},
	{"transaction.metadata.factory", "io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory", javaAdvice},
	{"bootstrap.servers security.protocol sasl.* ssl.* producer.*", "", "give a worker's Kafka settings as --kafka.NAME"},
	{"offset.storage offset.storage.*", "", "use offset.storage.topic, or --debezium_offset"},
}

const (
	signalAdvice = "signals are not read; use heaviside snapshot, pause and resume instead"
	javaAdvice   = "Java classes cannot be loaded"
)

// renamed has the properties of Debezium 1.x that 3.x ignores, and their new names. One that ends in * is a prefix.
var renamed = []struct{ old, current string }{
	{"database.server.name", "topic.prefix"},
	{"database.whitelist", "database.include.list"},
	{"database.blacklist", "database.exclude.list"},
	{"table.whitelist", "table.include.list"},
	{"table.blacklist", "table.exclude.list"},
	{"column.whitelist", "column.include.list"},
	{"column.blacklist", "column.exclude.list"},
	{"database.history*", "schema.history.internal"},
	{"sanitize.field.names", "field.name.adjustment.mode"},
	{"heartbeat.topics.prefix", "topic.heartbeat.prefix"},
	{"transaction.topic", "topic.transaction"},
}

// lists has the properties that list aliases, each with the start of the names of an alias's own properties.
// A connector ignores the properties of an alias that is not in its list.
var lists = []struct{ name, prefix string }{
	{"transforms", "transforms."},
	{"predicates", "predicates."},
	{"topic.creation.groups", "topic.creation."},
	{selectOverrides, selectOverrides + "."},
}

// failureModes has the properties with which a connector can skip what it cannot handle, and their values. The first stops.
var failureModes = map[string][]string{
	"errors.tolerance":                            {"none", "all"},
	"event.processing.failure.handling.mode":      {"fail", "warn", "skip", "ignore"},
	"event.deserialization.failure.handling.mode": {"fail", "warn", "skip", "ignore"},
	"inconsistent.schema.handling.mode":           {"fail", "warn", "skip", "ignore"},
}
