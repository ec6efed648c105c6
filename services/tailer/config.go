package tailer

import (
	"io"
	"log/slog"
	"os"

	"heaviside/internal/topics"

	"github.com/prometheus/client_golang/prometheus"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
)

// Producers that [Config.Producer] can name.
const (
	ProducerKafka  = "kafka"
	ProducerStdout = "stdout"
	ProducerFile   = "file"
)

// Values of [Config.Bootstrapper].
const (
	// BootstrapAsync sends a requested snapshot beside the live stream.
	BootstrapAsync = "async"
	// BootstrapSync is taken as async: a chunk can only be sent at its own place in the stream.
	BootstrapSync = "sync"
	// BootstrapNone ignores the bootstrap table.
	BootstrapNone = "none"
)

// Config is a tailer's set-up. Start from [DefaultConfig].
type Config struct {
	// Source is the server whose binlog is read (replication_*, else host and the rest).
	Source binlog.Source
	// StateServer holds SchemaDatabase. With no addresses it is Source.
	StateServer binlog.Source
	// SchemaDatabase has the bootstrap table, and a Maxwell's stored position.
	SchemaDatabase string
	// ClientID names this tailer's position. Tailers that share one are a leader and its standbys.
	ClientID string
	// RequireGTIDs refuses a server that has none (gtid_mode). Where it has them, they are always used.
	RequireGTIDs bool

	Producer   string
	OutputFile string
	Stdout     io.Writer
	// Kafka's Partitions and Replication are the options kafka_partitions and kafka_replication.
	Kafka kafka.Config
	// DeadLetterTopic, when set, gets a stub for each row that is too large, in place of a stop.
	DeadLetterTopic string

	Filter       *maxwell.Filter
	Output       maxwell.Options
	Bootstrapper string

	// InitPosition, when it has a file, replaces the stored position.
	InitPosition binlog.Point
	// Replay stores nothing and fences nobody.
	Replay bool
	// RecaptureSchema takes unknown table definitions from the server.
	RecaptureSchema bool

	// The options below are ours, not Maxwell's.

	// Snapshot (snapshot) lists the tables whose whole content is sent at first
	// sight, and again after DDL that changes their rows.
	Snapshot []binlog.TableName
	// Resnapshot (resnapshot) sends those tables again at this start.
	Resnapshot bool
	// Resync (resync) applies when the binlog cannot be followed from the stored
	// position: go on from its end, and send the Snapshot tables again.
	Resync bool
	// PositionTopic (position_topic) holds the position of the kafka producer.
	PositionTopic string
	// PositionFile (position_file) holds the position of the stdout and file
	// producers. Empty means a file for this server and client id in the user's state folder.
	PositionFile string
	// SpillDir (spill_dir) takes transactions that are too large for memory.
	// Empty means the system's folder for temporary files.
	SpillDir string

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// DefaultConfig returns Maxwell's defaults.
func DefaultConfig() Config {
	return Config{
		Source:         binlog.Source{Addrs: []string{"localhost:3306"}, ReplicaID: binlog.DefaultReplicaID},
		SchemaDatabase: "maxwell",
		ClientID:       "maxwell",
		Producer:       ProducerStdout,
		Stdout:         os.Stdout,
		Filter:         new(maxwell.Filter),
		Output:         maxwell.DefaultOptions(),
		Bootstrapper:   BootstrapAsync,
		PositionTopic:  topics.Positions,
		Log:            slog.Default(),
	}
}
