package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"heaviside/services/history"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Record every change of a rate, and serve past rates",
		Long: `Record each change of the currency table in MySQL, exactly once, and serve
GET /currencies/SYMBOL/history, GET /days/DATE, and Frankfurter's routes under /v1 and /v2.
Several instances may run at once.`,
		Example: `  heaviside history --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --kafka localhost:9092
  curl 'localhost:8093/currencies/EUR/history?from=2024-01-01'`,
		Args: cobra.NoArgs,
	}
	cfg := history.Config{}
	mysqlDSN := addMySQLFlag(cmd)
	kafkaFlags := addKafkaFlags(cmd)
	webFlags := addWebFlags(cmd, "127.0.0.1:8093")
	addBaseFlag(cmd, &cfg.Base)
	addTailerTopicFlags(cmd, &cfg.ChangeTopic, &cfg.PositionTopic)
	cmd.Flags().DurationVar(&cfg.FreshTimeout, "fresh-timeout", history.DefaultFreshTimeout, "how long a read with ?after= waits for its write")
	addSkipGapFlag(cmd, &cfg.SkipGap)
	addSearchFlags(cmd, &cfg)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *mysqlDSN == "" {
			return errNoMySQL
		}
		kafkaConfig, err := kafkaFlags.config()
		if err != nil {
			return err
		}
		cfg.DSN = *mysqlDSN
		cfg.Kafka = kafkaConfig
		cfg.Log = slog.Default()
		cfg.Metrics = webFlags.metrics
		service, err := history.New(cfg)
		if err != nil {
			return err
		}
		return webFlags.serve(cmd.Context(), service)
	}
	return cmd
}

func addSearchFlags(cmd *cobra.Command, cfg *history.Config) {
	cmd.Flags().StringVar(&cfg.Elasticsearch, "elasticsearch", "",
		"`URL` of an Elasticsearch or OpenSearch server that receives each change; "+
			"HEAVISIDE_ELASTICSEARCH keeps a password out of the process list")
	cmd.Flags().StringVar(&cfg.Index, "elasticsearch-index", history.DefaultIndex, "`name` of the index on that server")
}
