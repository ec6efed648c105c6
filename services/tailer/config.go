package tailer

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/binlog/format/debezium"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
	"heaviside/internal/owntables"
	"heaviside/internal/topics"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/requests"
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
	// BootstrapSync works like BootstrapAsync, since a chunk can only be sent at its own point in the stream.
	BootstrapSync = "sync"
	// BootstrapNone ignores the bootstrap table.
	BootstrapNone = "none"
)

// Config is a tailer's set-up. Start from [DefaultConfig].
type Config struct {
	// Source is the server whose binlog is read. It comes from the replication_* options, or else from host, user and so on.
	Source binlog.Source
	// StateServer holds SchemaDatabase. With no addresses it is Source.
	StateServer binlog.Source
	// SchemaDatabase has the bootstrap table, and a Maxwell's stored position. It is empty if there is a Connector.
	SchemaDatabase string
	// ClientID names this tailer's position. Tailers that share one are a leader and its standbys.
	ClientID string
	// RequireGTIDs refuses a server that has none (gtid_mode). Where it has them, they are always used.
	RequireGTIDs bool

	// Producer names the destination. OutputFile is for ProducerFile, and Stdout for ProducerStdout.
	Producer   string
	OutputFile string
	Stdout     io.Writer
	// Kafka is for ProducerKafka. Its Partitions and Replication are the options kafka_partitions and kafka_replication.
	Kafka kafka.Config
	// DeadLetterTopic, when set, gets the key of each row that is too large. Without it, such a row stops the tailer.
	DeadLetterTopic string

	// Filter picks the tables and rows that are sent.
	Filter *filter.Filter
	// ExcludeColumns lists the columns that are left out: see [filter.Exclusion].
	ExcludeColumns []string
	// Output says what the messages look like, and which topic and partition each goes to.
	Output maxwell.Options
	// Debezium, if it is not nil, takes the place of Output.
	Debezium *debezium.Options
	// Connector is nil unless the tailer takes the place of a Debezium connector.
	Connector *Connector
	// Bootstrapper says whether the bootstrap table is obeyed.
	Bootstrapper string

	// InitPosition, when it has a file, replaces the stored position.
	InitPosition binlog.Point
	// Replay sends messages without storing a position, and without fencing another tailer.
	Replay bool
	// RecaptureSchema takes unknown table definitions from the server.
	RecaptureSchema bool

	// Maxwell does not have the options below.

	// Snapshot (snapshot) lists the tables whose whole content is sent at first
	// sight, and again after DDL that changes their rows.
	Snapshot filter.Tables
	// SnapshotOnce (snapshot_once) is like Snapshot, but DDL never sends a table again.
	SnapshotOnce filter.Tables
	// SnapshotReaders (snapshot_readers) is the number of connections that read snapshots at once.
	SnapshotReaders int
	// SnapshotRate (snapshot_rate) caps the rows a second of all snapshots together. Zero means no cap.
	SnapshotRate int
	// Resnapshot (resnapshot) sends those tables again at this start.
	Resnapshot bool
	// Resync (resync) applies when the binlog cannot be followed from the stored
	// position: go on from its end, and send the Snapshot tables again.
	Resync bool
	// Columns (columns) has the column rules, and HashKey (hash_key) is the key of those that hash.
	Columns, HashKey string
	// StartAt (start_at) is a time or a GTID set, at which a tailer that has no position starts.
	StartAt string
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
		Source:          binlog.Source{Addrs: []string{"localhost:3306"}, ReplicaID: binlog.DefaultReplicaID},
		SchemaDatabase:  "maxwell",
		ClientID:        "maxwell",
		Producer:        ProducerStdout,
		Stdout:          os.Stdout,
		Filter:          new(filter.Filter),
		Output:          maxwell.DefaultOptions(),
		Bootstrapper:    BootstrapAsync,
		PositionTopic:   topics.Positions,
		SnapshotReaders: 4,
		Log:             slog.Default(),
	}
}

func (c *Config) validate() error {
	if err := c.validateColumnOptions(); err != nil {
		return err
	}
	hasSnapshots := c.hasSnapshots()
	switch {
	case c.ClientID == "" || strings.Contains(c.ClientID, "/"):
		return fmt.Errorf("client_id %q must not be empty or hold a slash", c.ClientID)
	case c.Debezium != nil && c.Debezium.Converters.NeedKafka() && c.Producer != ProducerKafka:
		return errors.New("key.converter or value.converter writes binary messages, which only Kafka can take; " +
			"to see them as text, set both to org.apache.kafka.connect.json.JsonConverter")
	case hasSnapshots && c.Replay:
		return errors.New("--snapshot and --snapshot_once cannot go with --replay, which stores nothing")
	case c.Connector != nil && c.Resnapshot && c.Connector.Snapshots.NoData:
		return errors.New("--resnapshot needs a snapshot.mode that sends rows, such as initial; or use heaviside snapshot")
	case c.Connector == nil && !hasSnapshots && c.Resnapshot:
		return errors.New("--resnapshot needs --snapshot or --snapshot_once to name the tables")
	}
	for _, table := range c.namedSnapshots() {
		if !c.captures(table.Database, table.Table) {
			return fmt.Errorf("%s names %s, whose changes the filter leaves out", c.selection().Option(table), table)
		}
	}
	for _, table := range c.SnapshotOnce.Names {
		if slices.Contains(c.Snapshot.Names, table) {
			return fmt.Errorf("--snapshot and --snapshot_once both name %s; take it out of one", table)
		}
	}
	return nil
}

func (c *Config) hasSnapshots() bool { return !c.Snapshot.Empty() || !c.SnapshotOnce.Empty() }

// namedSnapshots returns the tables that --snapshot and --snapshot_once give by name, and not by a pattern.
func (c *Config) namedSnapshots() []binlog.TableName {
	return slices.Concat(c.Snapshot.Names, c.SnapshotOnce.Names)
}

// selection returns the tables that --snapshot and --snapshot_once take.
func (c *Config) selection() *snapshots.Selection {
	return snapshots.NewSelection(c.Snapshot, c.SnapshotOnce, c.captures)
}

// selectionOn is selection with the names spelled as in a server's binlog.
func (c *Config) selectionOn(server *binlog.Server) *snapshots.Selection {
	if server.LowerCaseNames {
		return c.selection().Lowered()
	}
	return c.selection()
}

// captures reports whether some row of the table could be sent.
func (c *Config) captures(database, table string) bool {
	if database == c.SchemaDatabase {
		return table == requests.Table // Maxwell sends each bootstrap request as an insert
	}
	return !owntables.Contains(table) && c.Filter.MayInclude(database, table)
}

// skipsTracing reports whether a statement-format write to the table is let pass, without tracing its triggers
// and views to the tables that it changes. Under a filter that includes nothing, no such write can matter.
func (c *Config) skipsTracing(database, table string) bool {
	return c.Filter.Blacklisted(database, table) || c.Filter.IncludesNothing()
}

// takesRequests reports whether the tailer obeys the bootstrap table.
func (c *Config) takesRequests() bool { return c.Bootstrapper != BootstrapNone && !c.Replay }
