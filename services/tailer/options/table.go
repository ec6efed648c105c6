package options

import (
	"slices"
	"strings"
)

// option describes one flag or properties key.
type option struct {
	name string
	// arg names the value in the help. An option without one is a boolean.
	arg string
	// help is what it does or, if we lack it, why it is ignored or refused.
	help  string
	marks mark
}

type mark uint8

const (
	// ours is not Maxwell's. It can also be set as HEAVISIDE_<NAME>.
	ours mark = 1 << iota
	// flagOnly would be dangerous in a file, which is read at every start.
	flagOnly
	// verbatim keeps white space around the value.
	verbatim
	// ignored is a Maxwell option that we lack and that leaves the output as it is.
	ignored
	// refused is one that we lack and that changes the output.
	refused
)

func (o option) is(m mark) bool { return o.marks&m != 0 }

// group is a heading of the help.
type group struct {
	title   string
	options []option
}

const kafkaPrefix = "kafka."

var connectionOptions = []option{
	{"host", "HOST[,…]", "MySQL server; several, each HOST or HOST:PORT, for failover (localhost)", 0},
	{"port", "PORT", "its port (3306)", 0},
	{"user", "NAME", "its account", 0},
	{"password", "TEXT", "that account's password", verbatim},
	{"ssl", "MODE", "DISABLED (default), PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", 0},
	{"ssl_ca", "FILE", "PEM file of the authorities to trust (the system's)", ours},
	{"ssl_cert", "FILE", "PEM client certificate", ours},
	{"ssl_key", "FILE", "its PEM key", ours},
	{"replication_host", "HOST[,…]", "server with the tables and the binlog, if not host", 0},
	{"replication_port", "PORT", "its port (3306)", 0},
	{"replication_user", "NAME", "its account", 0},
	{"replication_password", "TEXT", "that account's password", verbatim},
	{"replication_ssl", "MODE", "its TLS mode (as ssl)", 0},
	{"schema_database", "NAME", "database on host with the bootstrap table (maxwell)", 0},
	{"client_id", "NAME", "names a tailer's position and its bootstrap requests (maxwell)", 0},
}

var generalOptions = []option{
	{"config", "FILE", "properties file (./config.properties, if it exists)", flagOnly},
	{"env_config", "VARIABLE", "environment variable that holds options as a JSON object", flagOnly},
	{"env_config_prefix", "PREFIX", "read options from the environment variables that start with this", 0},
	{"log_level", "LEVEL", "debug, info (default), warn or error", 0},
	{"help", "", "show this text", flagOnly},
}

var tailGroups = []group{
	{"MySQL", connectionOptions},
	{"What to read", []option{
		{"filter", "RULES", "for example 'exclude: *.*, include: shop.*'", 0},
		{"snapshot", "DB.TABLE,…", "send these tables whole at first sight, and after DDL that changes their rows", ours},
		{"resnapshot", "", "send the snapshot tables again at this start", ours},
		{"bootstrapper", "MODE", "async (default) or sync to serve bootstrap requests, none to ignore them", 0},
		{"gtid_mode", "", "refuse a server without GTIDs; where it has them, they are always used", 0},
		{"init_position", "FILE:OFFSET", "start here, in place of the stored position", flagOnly},
		{"replay", "", "store no position and fence no other tailer", flagOnly},
		{"resync", "", "if the stored position is lost, go on from the binlog's end and resnapshot", ours},
		{"recapture_schema", "", "take unknown table definitions from the server", flagOnly},
		{"replica_server_id", "N", "server id to read the binlog under", 0},
		{"spill_dir", "DIR", "for transactions and table scans too large for memory (the temporary folder)", ours},
	}},
	{"Where to write", []option{
		{"producer", "NAME", "stdout (default), file or kafka", 0},
		{"output_file", "FILE", "the file producer appends to this", 0},
		{"position_file", "FILE", "position of the stdout and file producers (in the user's state folder)", ours},
		{"kafka.bootstrap.servers", "HOST:PORT,…", "Kafka's brokers; any other kafka.NAME sets the client's NAME", 0},
		{"kafka_topic", "TOPIC", "may hold %{database}, %{table} and %{type} (maxwell)", 0},
		{"ddl_kafka_topic", "TOPIC", "for DDL messages (as kafka_topic)", 0},
		{"dead_letter_topic", "TOPIC", "gets a stub for a row that is too large, in place of a stop", 0},
		{"position_topic", "TOPIC", "holds the kafka producer's position", ours},
		{"kafka_partitions", "N", "partitions of a topic that has to be created (the broker's default)", ours},
		{"kafka_replication", "N", "replicas of a topic that has to be created (the broker's default)", ours},
		{"kafka_key_format", "FORMAT", "hash (default) or array", 0},
		{"kafka_partition_hash", "HASH", "default or murmur3", 0},
		{"producer_partition_by", "MODE", "database (default), table, primary_key, transaction_id, thread_id, column or random", 0},
		{"producer_partition_columns", "NAME,…", "the columns of the column mode", 0},
		{"producer_partition_by_fallback", "MODE", "for rows without those columns", 0},
	}},
	{"What a message holds", []option{
		{"output_commit_info", "", "xid and commit (true)", 0},
		{"output_xoffset", "", "xoffset, the row's index in its transaction (true)", 0},
		{"output_nulls", "", "columns that are NULL (true)", 0},
		{"output_null_zerodates", "", "null in place of 0000-00-00", 0},
		{"output_binlog_position", "", "position", 0},
		{"output_gtid_position", "", "gtid", 0},
		{"output_server_id", "", "server_id", 0},
		{"output_thread_id", "", "thread_id", 0},
		{"output_schema_id", "", "schema_id", 0},
		{"output_push_timestamp", "", "push_ts", 0},
		{"output_primary_keys", "", "primary_key", 0},
		{"output_primary_key_columns", "", "primary_key_columns", 0},
		{"output_row_query", "", "query, if the server logs statements beside rows", 0},
		{"row_query_max_length", "N", "cut query to this length (0: no limit)", 0},
		{"output_ddl", "", "send a message for each change to a table's definition", 0},
		{"output_naming_strategy", "NAME", "underscore_to_camelcase", 0},
		{"exclude_columns", "NAME,/RE/,…", "leave these out of data, old and query; a NAME may be db.table.column", 0},
	}},
	{"Monitoring", []option{
		{"listen", "HOST:PORT", "serve /healthz, /readyz and /metrics", ours},
		{"metrics_type", "TYPE", "http serves Maxwell's /ping, /metrics, /prometheus and /healthcheck", 0},
		{"metrics_prefix", "NAME", "starts the names of those metrics (MaxwellMetrics)", 0},
		{"http_port", "PORT", "port of Maxwell's routes (8080)", 0},
		{"http_bind_address", "ADDRESS", "their address (127.0.0.1)", 0},
		{"http_path_prefix", "PATH", "their path (/)", 0},
		{"http_diagnostic", "", "serve Maxwell's /diagnostic", 0},
		{"http_diagnostic_timeout", "MS", "the lag at which it fails (10000)", 0},
	}},
	{"General", generalOptions},
}

var bootstrapGroups = []group{
	{"Request", []option{
		{"database", "NAME", "the table's database", flagOnly},
		{"table", "NAME", "the table to send", flagOnly},
		{"where", "SQL", "send only the rows that match", flagOnly},
		{"comment", "TEXT", "copied to every message", flagOnly | verbatim},
		{"monitor", "ID", "show the progress of an earlier request", flagOnly},
		{"abort", "ID", "delete a request, which stops it", flagOnly},
	}},
	{"MySQL", connectionOptions},
	{"General", generalOptions},
}

// lacking lists the options of Maxwell 1.45 that we do not have. A name that
// ends in ? is a boolean.
var lacking = slices.Concat(
	lack(refused, "scripts can change or drop rows, and there is no JavaScript engine; use filter and exclude_columns, or transform the topic downstream", "javascript"),
	lack(refused, "messages would go out in clear; use TLS to Kafka, and exclude_columns for what must not leave MySQL", "encrypt"),
	lack(refused, "Java classes cannot be loaded; the producers are kafka, stdout and file", "custom_producer.factory"),
	lack(ignored, "it serves encrypt", "secret_key"),
	lack(ignored, "a failed send is retried or stops the tailer, and never drops a row; see dead_letter_topic", "ignore_producer_error?"),
	lack(ignored, "a send that is not acknowledged fails its Kafka transaction, which is sent again", "producer_ack_timeout"),
	lack(ignored, "tailers that share a client_id elect a leader through Kafka", "ha?", "jgroups_config", "raft_member_id"),
	lack(ignored, "a failover is followed by GTID; list the servers in host", "master_recovery?"),
	lack(ignored, "the tailer always watches its connection, and reconnects with back-off", "binlog_heartbeat?", "replication_reconnection_retries"),
	lack(ignored, "table definitions come from the binlog's server", "schema_host", "schema_port", "schema_user", "schema_password", "schema_ssl"),
	lack(ignored, "no schema history is kept in MySQL", "max_schemas", "ignore_missing_schema?"),
	lack(ignored, "the filter is fixed at start, so there is no /config route", "http_config?"),
	lack(ignored, "the tailer stays in the foreground; run it under a service manager", "daemon?"),
	lack(ignored, "metrics are served over HTTP only; alert on replication.lag",
		"metrics_age_slo", "metrics_slf4j_interval", "metrics_datadog_type", "metrics_datadog_host", "metrics_datadog_port",
		"metrics_datadog_interval", "metrics_datadog_tags", "metrics_datadog_apikey", "metrics_datadog_site"),
	lack(ignored, "it applies to Java only",
		"jdbc_options", "replication_jdbc_options", "schema_jdbc_options", "kafka_version", "metrics_jvm?",
		"buffer_memory_usage", "binlog_event_queue_size", "custom_health.factory"),
	lack(ignored, otherProducer, strings.Fields(`
		redis_type redis_key redis_stream_json_key redis_host redis_port redis_auth redis_database redis_sentinels
		redis_sentinel_master_name rabbitmq_exchange rabbitmq_exchange_type rabbitmq_routing_key_template
		rabbitmq_declare_exchange? rabbitmq_exchange_durable? rabbitmq_exchange_autodelete? rabbitmq_message_persistent?
		rabbitmq_use_ssl? rabbitmq_host rabbitmq_port rabbitmq_user rabbitmq_pass rabbitmq_virtual_host
		rabbitmq_handshake_timeout rabbitmq_uri nats_url nats_subject kinesis_stream kinesis_md5_keys? sqs_queue_uri
		sqs_service_endpoint sqs_signing_region sns_topic sns_attrs sns_service_endpoint sns_signing_region
		pubsub_project_id pubsub_topic ddl_pubsub_topic pubsub_message_ordering_key pubsub_emulator
		pubsub_request_bytes_threshold pubsub_message_count_batch_size pubsub_publish_delay_threshold pubsub_retry_delay
		pubsub_retry_delay_multiplier pubsub_max_retry_delay pubsub_initial_rpc_timeout pubsub_rpc_timeout_multiplier
		pubsub_max_rpc_timeout pubsub_total_timeout bigquery_project_id bigquery_dataset bigquery_table`)...),
)

const otherProducer = "it belongs to another producer"

func lack(m mark, why string, names ...string) []option {
	list := make([]option, len(names))
	for i, name := range names {
		list[i] = option{name: name, arg: "VALUE", help: why, marks: m}
		if name, boolean := strings.CutSuffix(name, "?"); boolean {
			list[i].name, list[i].arg = name, ""
		}
	}
	return list
}

// command is the set of options that one subcommand takes.
type command struct {
	name    string
	options []option
}

var (
	tailCommand      = command{"tail", append(flatten(tailGroups), lacking...)}
	bootstrapCommand = command{"bootstrap", flatten(bootstrapGroups)}
)

func flatten(groups []group) []option {
	var all []option
	for _, g := range groups {
		all = append(all, g.options...)
	}
	return all
}

// find returns the option with exactly this name.
func (c command) find(name string) (option, bool) {
	if i := slices.IndexFunc(c.options, func(o option) bool { return o.name == name }); i >= 0 {
		return c.options[i], true
	}
	if c.name == tailCommand.name && strings.HasPrefix(name, kafkaPrefix) && name != kafkaPrefix {
		return option{name: name, arg: "VALUE", marks: verbatim}, true
	}
	return option{}, false
}
