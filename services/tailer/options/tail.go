package options

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/binlog/format/maxwell"
	"heaviside/services/tailer"
	"heaviside/services/tailer/monitor"
)

// Tail is the configuration of "heaviside tail".
type Tail struct {
	Tailer tailer.Config
	// Listen is the address for /healthz, /readyz and /metrics, or "".
	Listen string
	// Token is the bearer token that a request must carry to change anything, or "".
	Token string
	// NoAuth allows such requests with no token on an address that is not loopback.
	NoAuth bool
	// Monitor is nil unless Maxwell's HTTP routes are asked for.
	Monitor *monitor.Config
	Logging
}

// ParseTail reads the arguments of heaviside tail, the environment as
// [os.Environ] gives it, and the files that they name. It may return [ErrHelp].
func ParseTail(args, environ []string) (*Tail, error) {
	return tailCommand.load(args, environ).tail(environ)
}

// tail converts the options to the tailer's configuration.
func (v *values) tail(environ []string) (*Tail, error) {
	cfg := tailer.DefaultConfig()
	switch messageFormat := v.messageFormat(); {
	case v.hasConnector():
		v.readConnector(&cfg, environ)
	case messageFormat == formatDebezium:
		v.refusePartitioners()
		v.readMaxwellOptions(&cfg)
		v.readDebeziumFormat(&cfg, environ)
	default:
		v.readMaxwellOptions(&cfg)
		v.readOutput(&cfg.Output)
	}
	// Maxwell turns gtid_mode on if this variable is set at all, even to nothing.
	_, hasGTIDVariable := lookupEnv(environ, "GTID_MODE")
	cfg.RequireGTIDs = v.boolean("gtid_mode", hasGTIDVariable) || cfg.Output.OutputGTIDPosition

	tail := &Tail{Tailer: cfg, Listen: v.text("listen"), Monitor: v.monitorConfig(cfg.Producer)}
	tail.Token, tail.NoAuth = v.text("token"), v.boolean("no_auth", false)
	logging, err := v.finish()
	if err != nil {
		return nil, err
	}
	tail.Logging = logging
	return tail, nil
}

// readMaxwellOptions reads the options that apply to both formats, when there is no connector's configuration.
func (v *values) readMaxwellOptions(cfg *tailer.Config) {
	v.checkDefaultProducer()
	v.readProducer(cfg)
	v.checkUnsupported(cfg.Producer)
	v.readServers(cfg)
	v.readStream(cfg)
}

// readProducer reads the options that say where the messages go.
func (v *values) readProducer(cfg *tailer.Config) {
	cfg.Producer = v.choice("producer", cfg.Producer, tailer.ProducerKafka, tailer.ProducerStdout, tailer.ProducerFile)
	cfg.OutputFile = v.text("output_file")
	cfg.PositionFile = v.text("position_file")
	if cfg.Producer == tailer.ProducerFile && cfg.OutputFile == "" {
		v.failf("producer=file needs output_file")
	}
	if cfg.Producer != tailer.ProducerKafka {
		if !v.has("producer") && v.has("kafka.bootstrap.servers") {
			v.note("messages go to stdout; set producer=kafka to use kafka.bootstrap.servers")
		}
		return
	}
	cfg.Kafka.Brokers, cfg.Kafka.Settings = v.kafkaClientSettings()
	cfg.Kafka.Partitions = int(v.number("kafka_partitions", 0, 0, math.MaxInt32))
	cfg.Kafka.Replication = int(v.number("kafka_replication", 0, 0, math.MaxInt16))
	cfg.DeadLetterTopic = v.topic("dead_letter_topic", "")
	cfg.PositionTopic = v.topic("position_topic", cfg.PositionTopic)
	if strings.Contains(cfg.PositionTopic, "%") {
		v.reject("position_topic", "a plain topic name")
	}
}

// topic returns an option that is a topic's name or a template for one.
func (v *values) topic(name, fallback string) string {
	if !v.has(name) {
		return fallback
	}
	if err := maxwell.CheckTopic(v.text(name)); err != nil {
		v.failf("%s: %w", v.describe(name), err)
	}
	return v.text(name)
}

// readOutput reads the options that say what a message looks like, and which topic and partition it goes to.
func (v *values) readOutput(output *maxwell.Options) {
	for _, field := range []struct {
		name  string
		value *bool
	}{
		{"output_commit_info", &output.OutputCommitInfo},
		{"output_xoffset", &output.OutputXOffset},
		{"output_nulls", &output.OutputNulls},
		{"output_null_zerodates", &output.OutputNullZeroDates},
		{"output_binlog_position", &output.OutputBinlogPosition},
		{"output_gtid_position", &output.OutputGTIDPosition},
		{"output_server_id", &output.OutputServerID},
		{"output_thread_id", &output.OutputThreadID},
		{"output_schema_id", &output.OutputSchemaID},
		{"output_push_timestamp", &output.OutputPushTimestamp},
		{"output_primary_keys", &output.OutputPrimaryKeys},
		{"output_primary_key_columns", &output.OutputPrimaryKeyColumns},
		{"output_row_query", &output.OutputRowQuery},
		{"output_ddl", &output.OutputDDL},
	} {
		*field.value = v.boolean(field.name, *field.value)
	}
	output.RowQueryMaxLength = int(v.number("row_query_max_length", 0, 0, math.MaxInt32))
	output.PartitionColumns = v.list("producer_partition_columns")
	setKeyword(v, "output_naming_strategy", &output.NamingStrategy)
	setKeyword(v, "kafka_key_format", &output.KeyFormat)
	setKeyword(v, "kafka_partition_hash", &output.PartitionHash)
	setKeyword(v, "producer_partition_by", &output.PartitionBy)
	setKeyword(v, "producer_partition_by_fallback", &output.PartitionFallback)
	setText(v, "kafka_topic", &output.Topic)
	output.DDLTopic = v.text("ddl_kafka_topic")
	v.fail(output.Validate())
}

// readStream reads the options that say which rows to send, and where in the binlog to start.
func (v *values) readStream(cfg *tailer.Config) {
	rules, err := filter.Parse(v.text("filter"))
	v.fail(err)
	cfg.Filter = rules
	cfg.ExcludeColumns = v.list("exclude_columns")
	_, err = filter.ParseExclusions(cfg.ExcludeColumns)
	v.fail(err)
	cfg.Bootstrapper = v.choice("bootstrapper", cfg.Bootstrapper, tailer.BootstrapAsync, tailer.BootstrapSync, tailer.BootstrapNone)
	cfg.InitPosition = v.initPosition()
	cfg.Replay = v.boolean("replay", false)
	cfg.RecaptureSchema = v.boolean("recapture_schema", false)
	cfg.Resnapshot = v.boolean("resnapshot", false)
	cfg.Resync = v.boolean("resync", false)
	cfg.SpillDir = v.text("spill_dir")
	cfg.StartAt = v.text("start_at")
	cfg.Columns = v.text("columns")
	cfg.HashKey = v.text("hash_key")
	cfg.Snapshot = v.tables("snapshot")
	cfg.SnapshotOnce = v.tables("snapshot_once")
	cfg.SnapshotReaders = int(v.number("snapshot_readers", int64(cfg.SnapshotReaders), 1, maxSnapshotReaders))
	cfg.SnapshotRate = int(v.number("snapshot_rate", 0, 0, math.MaxInt32))
}

// maxSnapshotReaders keeps a typing mistake from using up the server's connections.
const maxSnapshotReaders = 64

// tables returns an option that is a list of tables' names and patterns.
func (v *values) tables(name string) filter.Tables {
	tables, err := filter.ParseTables(v.text(name))
	if err != nil {
		v.failf("%s: %w", v.describe(name), err)
	}
	return tables
}

// initPositionSyntax is FILE:OFFSET. Maxwell allows a heartbeat id as a third part, which is accepted and ignored.
var initPositionSyntax = regexp.MustCompile(`^([^:]+):(\d+)(?::\d+)?$`)

func (v *values) initPosition() binlog.Point {
	if !v.has("init_position") {
		return binlog.Point{}
	}
	if match := initPositionSyntax.FindStringSubmatch(v.text("init_position")); match != nil {
		if offset, err := strconv.ParseUint(match[2], 10, 32); err == nil {
			const firstEvent = 4 // A binlog file starts with a magic number of four bytes.
			return binlog.Point{File: match[1], Offset: max(offset, firstEvent)}
		}
	}
	v.reject("init_position", "FILE:OFFSET, as in binlog.000012:4")
	return binlog.Point{}
}
