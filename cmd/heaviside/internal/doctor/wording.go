package doctor

// optionNames are the words by which a fix refers to options.
type optionNames struct {
	address, login, clientCertificate, brokers, kafkaSettings, topic, topicSizes string
	// These are imperatives.
	encrypt, separateTables, separateFields string
}

// options returns the words for the way in which the user has described the tailer.
func (c *checker) options() optionNames {
	names := optionNames{
		address:           "--host and --port (or --replication_host)",
		login:             "--user, --password and the --ssl options (or their replication_ forms)",
		clientCertificate: "--ssl_cert names",
		brokers:           "--kafka.bootstrap.servers",
		kafkaSettings:     "kafka.*",
		encrypt:           "set --ssl=VERIFY_IDENTITY, with --ssl_ca for a private authority",
		topic:             "kafka_topic",
		topicSizes:        "kafka_partitions or kafka_replication",
		separateTables:    "put %{database} in kafka_topic",
		separateFields:    "separate the fields of kafka_topic with a dash, as in %{database}-%{table}",
	}
	if c.cfg.Form == DSNForm {
		names.address = "--mysql"
		names.login = "the user, password and TLS parameters in --mysql"
		names.clientCertificate = "ssl_cert names in --mysql"
		names.brokers = "--kafka"
		names.kafkaSettings = "-X"
		names.encrypt = "add tls=true, or ssl_ca=FILE, to --mysql"
	}
	if c.tailer.Debezium != nil {
		names.topic = "topic.prefix"
		names.separateTables = "rename a table"
		names.separateFields = "set topic.delimiter=-, or leave one of the tables out"
	}
	if c.tailer.Connector != nil {
		names.address = "database.hostname and database.port"
		names.login = "database.user, database.password and database.ssl.*"
		names.clientCertificate = "database.ssl.keystore or --ssl_cert names"
		names.encrypt = "set database.ssl.mode=verify_identity, with database.ssl.truststore for a private authority"
		names.topicSizes = "topic.creation.*"
	}
	return names
}
