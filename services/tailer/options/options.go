// Package options reads Maxwell's flags, environment variables and
// config.properties into the set-up of a tailer or of a bootstrap request.
// No error or note of this package quotes a password.
package options

import (
	"cmp"
	"log/slog"
	"maps"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/binlog/format/maxwell"
	"heaviside/services/tailer"
	"heaviside/services/tailer/monitor"
)

// Tail is everything that heaviside tail is told.
type Tail struct {
	Tailer tailer.Config
	// Listen is the address for /healthz, /readyz and /metrics, or "".
	Listen string
	// Monitor is nil unless Maxwell's HTTP routes are asked for.
	Monitor  *monitor.Config
	LogLevel slog.Level
	// Notes say which options have no effect, and why. Log each once.
	Notes []string
}

// ParseTail reads the arguments of heaviside tail, the environment as
// [os.Environ] gives it, and the files that they name. It may return [ErrHelp].
func ParseTail(args, environ []string) (*Tail, error) {
	v, err := tailCommand.load(args, environ)
	if err != nil {
		return nil, err
	}
	cfg := tailer.DefaultConfig()
	v.readProducer(&cfg)
	v.checkLacking(cfg.Producer)
	v.readServers(&cfg)
	v.readOutput(&cfg.Output)
	v.readStream(&cfg)
	// Maxwell takes the variable's mere presence as gtid_mode.
	_, forced := lookup(environ, "GTID_MODE")
	cfg.RequireGTIDs = v.boolean("gtid_mode", forced) || cfg.Output.OutputGTIDPosition

	tail := &Tail{Tailer: cfg, Listen: v.text("listen"), Monitor: v.monitor(cfg.Producer), LogLevel: v.logLevel()}
	if v.err != nil {
		return nil, v.err
	}
	tail.Notes = v.notes
	return tail, nil
}

func (v *values) readProducer(cfg *tailer.Config) {
	cfg.Producer = v.choice("producer", cfg.Producer, tailer.ProducerKafka, tailer.ProducerStdout, tailer.ProducerFile)
	cfg.OutputFile, cfg.PositionFile = v.text("output_file"), v.text("position_file")
	if cfg.Producer == tailer.ProducerFile && cfg.OutputFile == "" {
		v.failf("producer=file needs output_file")
	}
	if cfg.Producer != tailer.ProducerKafka {
		if !v.has("producer") && v.has("kafka.bootstrap.servers") {
			v.note("messages go to stdout; set producer=kafka to use kafka.bootstrap.servers")
		}
		return
	}
	cfg.Kafka.Brokers, cfg.Kafka.Settings = v.kafka()
	cfg.Kafka.Partitions = int(v.number("kafka_partitions", 0, 0, math.MaxInt32))
	cfg.Kafka.Replication = int(v.number("kafka_replication", 0, 0, math.MaxInt16))
	cfg.DeadLetterTopic = v.topic("dead_letter_topic", "")
	if cfg.PositionTopic = v.topic("position_topic", cfg.PositionTopic); strings.Contains(cfg.PositionTopic, "%") {
		v.reject("position_topic", "a plain topic name")
	}
}

func (v *values) topic(name, otherwise string) string {
	if !v.has(name) {
		return otherwise
	}
	if err := maxwell.CheckTopic(v.text(name)); err != nil {
		v.failf("%s: %w", v.describe(name), err)
	}
	return v.text(name)
}

// checkLacking refuses or notes each given option that we do not have.
func (v *values) checkLacking(producer string) {
	for _, name := range slices.Sorted(maps.Keys(v.given)) {
		o, _ := v.command.find(name)
		switch {
		case !v.has(name) || !o.is(ignored|refused):
		case name == "encrypt" && strings.EqualFold(v.text(name), "none"):
		case o.arg == "" && !v.boolean(name, false):
		case o.is(refused):
			v.failf("%s is not supported: %s", v.describe(name), o.help)
		case name == "ha" && producer != tailer.ProducerKafka:
			v.failf("%s needs producer=kafka, through which tailers elect a leader; here each would send every row", v.describe(name))
		default:
			v.note("%s is ignored: %s", name, o.help)
		}
	}
}

func (v *values) readOutput(o *maxwell.Options) {
	for _, field := range []struct {
		name string
		on   *bool
	}{
		{"output_commit_info", &o.OutputCommitInfo},
		{"output_xoffset", &o.OutputXOffset},
		{"output_nulls", &o.OutputNulls},
		{"output_null_zerodates", &o.OutputNullZeroDates},
		{"output_binlog_position", &o.OutputBinlogPosition},
		{"output_gtid_position", &o.OutputGTIDPosition},
		{"output_server_id", &o.OutputServerID},
		{"output_thread_id", &o.OutputThreadID},
		{"output_schema_id", &o.OutputSchemaID},
		{"output_push_timestamp", &o.OutputPushTimestamp},
		{"output_primary_keys", &o.OutputPrimaryKeys},
		{"output_primary_key_columns", &o.OutputPrimaryKeyColumns},
		{"output_row_query", &o.OutputRowQuery},
		{"output_ddl", &o.OutputDDL},
	} {
		*field.on = v.boolean(field.name, *field.on)
	}
	o.RowQueryMaxLength = int(v.number("row_query_max_length", 0, 0, math.MaxInt32))
	o.ExcludeColumns, o.PartitionColumns = v.list("exclude_columns"), v.list("producer_partition_columns")
	setWord(v, "output_naming_strategy", &o.NamingStrategy)
	setWord(v, "kafka_key_format", &o.KeyFormat)
	setWord(v, "kafka_partition_hash", &o.PartitionHash)
	setWord(v, "producer_partition_by", &o.PartitionBy)
	setWord(v, "producer_partition_by_fallback", &o.PartitionFallback)
	o.Topic, o.DDLTopic = cmp.Or(v.text("kafka_topic"), o.Topic), v.text("ddl_kafka_topic")
	_, err := filter.ParseExclusions(o.ExcludeColumns)
	v.fail(err)
	v.fail(o.Validate())
}

// readStream reads which rows are wanted, and from where in the binlog.
func (v *values) readStream(cfg *tailer.Config) {
	rules, err := filter.Parse(v.text("filter"))
	v.fail(err)
	cfg.Filter = rules
	cfg.Bootstrapper = v.choice("bootstrapper", cfg.Bootstrapper, tailer.BootstrapAsync, tailer.BootstrapSync, tailer.BootstrapNone)
	cfg.InitPosition = v.initPosition()
	cfg.Replay, cfg.RecaptureSchema = v.boolean("replay", false), v.boolean("recapture_schema", false)
	cfg.Resnapshot, cfg.Resync = v.boolean("resnapshot", false), v.boolean("resync", false)
	cfg.SpillDir = v.text("spill_dir")
	for _, item := range v.list("snapshot") {
		name, err := binlog.ParseTableName(strings.ReplaceAll(item, "`", ""))
		if err != nil {
			v.failf("%s: %w", v.describe("snapshot"), err)
		}
		if !slices.Contains(cfg.Snapshot, name) {
			cfg.Snapshot = append(cfg.Snapshot, name)
		}
	}
}

// position is FILE:OFFSET and Maxwell's optional heartbeat, which we have no use for.
var position = regexp.MustCompile(`^([^:]+):(\d+)(?::\d+)?$`)

func (v *values) initPosition() binlog.Point {
	if !v.has("init_position") {
		return binlog.Point{}
	}
	if m := position.FindStringSubmatch(v.text("init_position")); m != nil {
		if offset, err := strconv.ParseUint(m[2], 10, 32); err == nil {
			const firstEvent = 4 // follows the file's magic number
			return binlog.Point{File: m[1], Offset: max(offset, firstEvent)}
		}
	}
	v.reject("init_position", "FILE:OFFSET, as in binlog.000012:4")
	return binlog.Point{}
}

// monitor follows Maxwell's rule for when its HTTP server starts.
func (v *values) monitor(producer string) *monitor.Config {
	const defaultPort = 8080
	port := v.number("http_port", defaultPort, 0, math.MaxUint16)
	address := strings.Trim(cmp.Or(v.text("http_bind_address"), "127.0.0.1"), "[]")
	cfg := &monitor.Config{
		Addr:          net.JoinHostPort(address, strconv.FormatInt(port, 10)),
		PathPrefix:    strings.TrimSuffix("/"+strings.Trim(v.text("http_path_prefix"), "/"), "/"),
		MetricsPrefix: cmp.Or(v.text("metrics_prefix"), "MaxwellMetrics"),
		Diagnostic:    v.boolean("http_diagnostic", false),
		MaxLag:        time.Duration(v.number("http_diagnostic_timeout", 10_000, 1, math.MaxInt32)) * time.Millisecond,
		Kafka:         producer == tailer.ProducerKafka,
	}
	if !pathPrefix.MatchString(cfg.PathPrefix) {
		v.reject("http_path_prefix", "a path of letters, digits, '-', '_' and '.'")
	}
	cfg.Metrics = !v.has("metrics_type") && (port != defaultPort || v.has("http_bind_address") || cfg.PathPrefix != "")
	for _, kind := range v.list("metrics_type") {
		switch kind = strings.ToLower(kind); kind {
		case "http":
			cfg.Metrics = true
		case "slf4j", "jmx", "datadog", "stackdriver":
			v.note("metrics_type %s is ignored: metrics are served over HTTP only", kind)
		default:
			v.reject("metrics_type", "http")
		}
	}
	if !cfg.Metrics && !cfg.Diagnostic {
		return nil
	}
	if !v.has("http_bind_address") {
		v.note("Maxwell's HTTP routes are on loopback only; for monitors on other machines set http_bind_address=0.0.0.0")
	}
	return cfg
}

var pathPrefix = regexp.MustCompile(`^(/[\w.~-]+)*$`)
