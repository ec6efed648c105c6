package main

import (
	"errors"
	"log/slog"

	"heaviside/internal/topics"

	"github.com/spf13/cobra"

	"heaviside/internal/rate"
	"heaviside/services/history"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Record every change of a rate, and serve past rates",
		Long: `Record each change of the currency table in MySQL, exactly once, and serve
GET /currencies/SYMBOL/history and Frankfurter's routes under /v1. Several may run at once.`,
		Example: `  heaviside history --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --kafka localhost:9092
  curl 'localhost:8093/currencies/EUR/history?from=2024-01-01'`,
		Args: cobra.NoArgs,
	}
	cfg := history.Config{}
	mysql, kafka, port := addMySQLFlag(cmd), addKafkaFlags(cmd), addWebFlags(cmd, "127.0.0.1:8093")
	cmd.Flags().StringVar(&cfg.Base, "base", string(rate.DefaultBase), "`currency` in which the rates are quoted")
	cmd.Flags().StringVar(&cfg.ChangeTopic, "maxwell-topic", topics.Changes, "topic with the row changes")
	cmd.Flags().StringVar(&cfg.PositionTopic, "position-topic", topics.Positions, "topic on which the tailer reports its position")
	cmd.Flags().DurationVar(&cfg.FreshTimeout, "fresh-timeout", history.DefaultFreshTimeout, "how long a read with ?after= waits for its write")
	cmd.Flags().BoolVar(&cfg.SkipGap, "skip-gap", false, "go on if Kafka has deleted changes that were not yet read")
	addSearchFlags(cmd, &cfg)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if cfg.DSN = *mysql; cfg.DSN == "" {
			return errors.New("name a server with --mysql 'user:password@tcp(host:3306)/cdc', or in HEAVISIDE_MYSQL")
		}
		if cfg.Kafka, err = kafka.config(); err != nil {
			return err
		}
		cfg.Log, cfg.Metrics = slog.Default(), port.metrics
		service, err := history.New(cfg)
		if err != nil {
			return err
		}
		return port.serve(cmd.Context(), service)
	}
	return cmd
}

func addSearchFlags(cmd *cobra.Command, cfg *history.Config) {
	cmd.Flags().StringVar(&cfg.Elasticsearch, "elasticsearch", "",
		"`URL` of an Elasticsearch or OpenSearch that gets each change; HEAVISIDE_ELASTICSEARCH keeps a password out of the process list")
	cmd.Flags().StringVar(&cfg.Index, "elasticsearch-index", history.DefaultIndex, "`name` of the index there")
}
