package main

import (
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/importer"
	"heaviside/cmd/heaviside/internal/up"
	"heaviside/internal/dsn"
	"heaviside/services/tailer"
)

func upCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run every service in one process, with every route on one port",
		Long: `Run every service in one process, with every route on one port.

Without --mysql it runs a private server, from mysqld or mariadbd on PATH. Without --kafka it runs
an embedded broker, which is meant for evaluation and development. Both keep their data in --data-dir.`,
		Example: `  heaviside up
  heaviside up --import https://www.ecb.europa.eu/stats/eurofxref/eurofxref-daily.xml --every 1h
  heaviside up --block-list blocked.txt
  heaviside up --mysql 'user:password@tcp(db:3306)/cdc' --kafka broker:9092`,
		Args: cobra.NoArgs,
	}
	cfg := up.Config{Tailer: tailer.DefaultConfig()}
	mysqlDSN := addMySQLFlag(cmd)
	kafkaFlags := addKafkaFlags(cmd)
	webFlags := addWebFlags(cmd, "127.0.0.1:8091")
	flags := cmd.Flags()
	// Unlike the other commands, this one has no default for --kafka: an empty value means the embedded broker.
	kafkaFlags.brokers = ""
	flags.Lookup("kafka").DefValue = ""
	flags.StringVar(&cfg.DataDir, "data-dir", "heaviside-data", "`folder` for the private server and the embedded broker")
	flags.IntVar(&cfg.KafkaPort, "kafka-port", 9092, "loopback `port` of the embedded broker")
	addSkipGapFlag(cmd, &cfg.SkipGap)
	addMaxChangeFlag(cmd, &cfg.MaxChange)
	addTailerFlags(cmd, &cfg)
	addReaderFlags(cmd, &cfg.Reader)
	addSearchFlags(cmd, &cfg.History)
	textFlags := addTextFlags(cmd)
	sourceName := flags.String("import", "", "`URL` or file of rates to import at the start; HEAVISIDE_IMPORT keeps it out of the process list")
	source := addSourceFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *mysqlDSN != "" {
			// Report a malformed DSN before anything is started.
			if _, err := dsn.Parse(*mysqlDSN); err != nil {
				return err
			}
		}
		kafkaConfig, err := kafkaFlags.config()
		if err != nil {
			return err
		}
		if kafkaConfig.Brokers == "" && kafkaConfig.Replication > 1 {
			return errors.New("the embedded broker is one node, so --replication above 1 needs --kafka")
		}
		cfg.Text, err = textFlags.config()
		if err != nil {
			return err
		}
		cfg.Feed, err = newFeed(cmd, *sourceName, source, webFlags.metrics)
		if err != nil {
			return err
		}
		cfg.DSN = *mysqlDSN
		cfg.Kafka = kafkaConfig
		cfg.Web = webFlags.config
		cfg.Metrics = webFlags.metrics
		return up.Run(cmd.Context(), cfg, cmd.OutOrStdout())
	}
	return cmd
}

// newFeed returns the feed that --import asks for, or nil if there is none.
func newFeed(cmd *cobra.Command, name string, flags *sourceFlags, metrics prometheus.Registerer) (*importer.Feed, error) {
	if name == "" {
		if flags.every != 0 {
			return nil, errors.New("--every needs --import, with the URL or file to import")
		}
		return nil, refuseFlags(cmd, "without --import", sourceFlagNames)
	}
	source, err := importer.NewSource(name, cmd.InOrStdin(), flags.options)
	if err != nil {
		return nil, err
	}
	return importer.NewFeed(source, flags.every, slog.Default(), metrics)
}

// addTailerFlags adds the options of `heaviside tail` that the tailer's errors suggest as remedies.
// They keep Maxwell's spelling, with underscores, so that those suggestions work with this command too.
func addTailerFlags(cmd *cobra.Command, cfg *up.Config) {
	flags := cmd.Flags()
	flags.StringVar(&cfg.Tailer.ClientID, "client_id", cfg.Tailer.ClientID, "`name` under which the tailer keeps its position")
	flags.BoolVar(&cfg.Tailer.Resync, "resync", false,
		"if the binlog cannot be followed from the stored position, continue from its end with a new snapshot")
	flags.BoolVar(&cfg.Tailer.Resnapshot, "resnapshot", false, "send the whole currency table again")
	flags.StringVar(&cfg.Filter, "filter", "",
		"Maxwell's filter `rules`; with --mysql, they follow a rule that includes only the DSN's database")
	flags.StringSliceVar(&cfg.Tailer.ExcludeColumns, "exclude_columns", nil, "`columns` to leave out of the row changes")
	flags.StringVar(&cfg.Tailer.DeadLetterTopic, "dead_letter_topic", "", "`topic` for the keys of rows that are too large for Kafka")
	flags.BoolVar(&cfg.Tailer.RecaptureSchema, "recapture_schema", false, "take unknown table definitions from the server")
	flags.StringVar(&cfg.Tailer.SpillDir, "spill_dir", "", "`folder` for transactions and table scans that are too large for memory")
}
