package options

// These tables list the supported options, in the order of the help. Each row is an [option]: its name, the placeholder
// for its value, its help and its traits. A default goes in parentheses at the end of the help.

var connectionOptions = []option{
	{"host", "HOST[,…]", "MySQL server; for failover, list several as HOST or HOST:PORT (localhost)", 0},
	{"port", "PORT", "MySQL port (3306)", 0},
	{"user", "NAME", "MySQL user", 0},
	{"password", "TEXT", "MySQL password", verbatim},
	{"ssl", "MODE", "TLS mode: DISABLED (default), PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", 0},
	{"ssl_ca", "FILE", "PEM file of the certificate authorities to trust (the system's)", heavisideOnly},
	{"ssl_cert", "FILE", "PEM file of the client certificate", heavisideOnly},
	{"ssl_key", "FILE", "PEM file of the client certificate's private key", heavisideOnly},
	{"replication_host", "HOST[,…]", "server that has the tables and the binlog, if it is not --host", 0},
	{"replication_port", "PORT", "port of --replication_host (3306)", 0},
	{"replication_user", "NAME", "user on --replication_host", 0},
	{"replication_password", "TEXT", "password on --replication_host", verbatim},
	{"replication_ssl", "MODE", "TLS mode for --replication_host (same as --ssl)", 0},
	{"schema_database", "NAME", "database on --host that has the bootstrap table (maxwell)", 0},
	{"client_id", "NAME", "name under which a tailer keeps its position and takes bootstrap requests (maxwell)", 0},
}

var generalOptions = []option{
	{"config", "FILE", "properties file (./config.properties, if it exists)", flagOnly},
	{"env_config", "VARIABLE", "environment variable that holds options as a JSON object", flagOnly},
	{"env_config_prefix", "PREFIX", "read options from the environment variables that start with PREFIX", 0},
	{"log_level", "LEVEL", "debug, info (default), warn or error", 0},
	{"help", "", "show this text", flagOnly},
}

var tailGroups = []group{
	{"MySQL", connectionOptions},
	{"What to read", []option{
		{"filter", "RULES", "which rows to send, as in 'exclude: *.*, include: shop.*'", 0},
		{"snapshot", "DB.TABLE,…", "send these tables whole at first, and again after DDL that changes their rows", heavisideOnly},
		{"resnapshot", "", "send the --snapshot tables again at this start", heavisideOnly},
		{"bootstrapper", "MODE", "async (default) or sync to serve bootstrap requests, none to ignore them", 0},
		{"gtid_mode", "", "refuse a server without GTIDs; if a server has them, they are always used", 0},
		{"init_position", "FILE:OFFSET", "start here instead of at the stored position", flagOnly},
		{"replay", "", "do not store the position, and do not fence other tailers", flagOnly},
		{"resync", "", "if the stored position is lost, skip to the binlog's end and resnapshot", heavisideOnly},
		{"recapture_schema", "", "take unknown table definitions from the server", flagOnly},
		{"replica_server_id", "N", "server id with which to connect as a replica", 0},
		{"spill_dir", "DIR", "folder for transactions and scans too large for memory (the temporary folder)", heavisideOnly},
	}},
	{"Where to write", []option{
		{"producer", "NAME", "stdout (default), file or kafka", 0},
		{"output_file", "FILE", "file that the file producer appends to", 0},
		{"position_file", "FILE", "position file of the stdout and file producers (in the user's state folder)", heavisideOnly},
		{"kafka.bootstrap.servers", "HOST:PORT,…", "Kafka brokers; any other --kafka.NAME sets the Kafka client's setting NAME", 0},
		{"kafka_topic", "TOPIC", "topic for rows; may contain %{database}, %{table} and %{type} (maxwell)", 0},
		{"ddl_kafka_topic", "TOPIC", "topic for DDL messages (same as --kafka_topic)", 0},
		{"dead_letter_topic", "TOPIC", "if a row is too large, send its key to this topic instead of stopping", 0},
		{"position_topic", "TOPIC", "topic in which the kafka producer keeps its position", heavisideOnly},
		{"kafka_partitions", "N", "partitions of a topic that has to be created (the broker's default)", heavisideOnly},
		{"kafka_replication", "N", "replicas of a topic that has to be created (the broker's default)", heavisideOnly},
		{"kafka_key_format", "FORMAT", "form of a message's key: hash (default) or array", 0},
		{"kafka_partition_hash", "HASH", "hash function that chooses the partition: default or murmur3", 0},
		{"producer_partition_by", "MODE",
			"database (default), table, primary_key, transaction_id, thread_id, column or random", 0},
		{"producer_partition_columns", "NAME,…", "columns to hash for --producer_partition_by=column", 0},
		{"producer_partition_by_fallback", "MODE", "how to partition a row that has no value in those columns", 0},
	}},
	{"What a message holds", []option{
		{"output_commit_info", "", "include xid and commit (true)", 0},
		{"output_xoffset", "", "include xoffset, the row's index in its transaction (true)", 0},
		{"output_nulls", "", "include columns that are NULL (true)", 0},
		{"output_null_zerodates", "", "write null instead of 0000-00-00", 0},
		{"output_binlog_position", "", "include position, the binlog file and offset", 0},
		{"output_gtid_position", "", "include gtid", 0},
		{"output_server_id", "", "include server_id", 0},
		{"output_thread_id", "", "include thread_id", 0},
		{"output_schema_id", "", "include schema_id", 0},
		{"output_push_timestamp", "", "include push_ts, the time at which the message was made", 0},
		{"output_primary_keys", "", "include primary_key, the key's values", 0},
		{"output_primary_key_columns", "", "include primary_key_columns, the key's column names", 0},
		{"output_row_query", "", "include query, the SQL statement, if the server logs it with the rows", 0},
		{"row_query_max_length", "N", "truncate query to this length (0: no limit)", 0},
		{"output_ddl", "", "send a message for each change to a table's definition", 0},
		{"output_naming_strategy", "NAME", "underscore_to_camelcase writes field and column names in camelCase", 0},
		{"exclude_columns", "NAME,/RE/,…", "leave these columns out of data, old and query; a NAME may be db.table.column", 0},
	}},
	{"Monitoring", []option{
		{"listen", "HOST:PORT", "serve /healthz, /readyz and /metrics", heavisideOnly},
		{"metrics_type", "TYPE", "http serves Maxwell's /ping, /metrics, /prometheus and /healthcheck", 0},
		{"metrics_prefix", "NAME", "prefix for the names of Maxwell's metrics (MaxwellMetrics)", 0},
		{"http_port", "PORT", "port of Maxwell's routes (8080)", 0},
		{"http_bind_address", "ADDRESS", "address of Maxwell's routes (127.0.0.1)", 0},
		{"http_path_prefix", "PATH", "path prefix of Maxwell's routes (/)", 0},
		{"http_diagnostic", "", "serve Maxwell's /diagnostic", 0},
		{"http_diagnostic_timeout", "MS", "lag above which /diagnostic fails (10000)", 0},
	}},
	{"General", generalOptions},
}

var bootstrapGroups = []group{
	{"Request", []option{
		{"database", "NAME", "database of the table to send", flagOnly},
		{"table", "NAME", "table to send", flagOnly},
		{"where", "SQL", "send only the rows that match this condition", flagOnly},
		{"comment", "TEXT", "text to include in every message", flagOnly | verbatim},
		{"monitor", "ID", "show the progress of an earlier request", flagOnly},
		{"abort", "ID", "delete a request, which stops it", flagOnly},
	}},
	{"MySQL", connectionOptions},
	{"General", generalOptions},
}
