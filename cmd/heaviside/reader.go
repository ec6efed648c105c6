package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"heaviside/services/reader"
)

func readerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reader",
		Short: "Serve the rates from memory",
		Long:  "Keep the currency topic in memory and serve GET /currencies. The reader never connects to MySQL.",
		Example: `  heaviside reader --kafka localhost:9092
  curl localhost:8092/currencies`,
		Args: cobra.NoArgs,
	}
	cfg := reader.Config{}
	kafkaFlags := addKafkaClientFlags(cmd)
	webFlags := addListenFlag(cmd, "127.0.0.1:8092")
	addCurrencyTopicFlag(cmd, &cfg.CurrencyTopic)
	addReaderFlags(cmd, &cfg)
	historyURL := cmd.Flags().String("history-url", "", "`URL` of the history service, which /convert?date= needs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		kafkaConfig, err := kafkaFlags.config()
		if err != nil {
			return err
		}
		cfg.Kafka = kafkaConfig
		cfg.Log = slog.Default()
		cfg.Metrics = webFlags.metrics
		if *historyURL != "" {
			if cfg.Day, err = reader.HistoryAt(*historyURL, cfg.Log); err != nil {
				return err
			}
		}
		service, err := reader.New(cfg)
		if err != nil {
			return err
		}
		return webFlags.serve(cmd.Context(), service)
	}
	return cmd
}

func addReaderFlags(cmd *cobra.Command, cfg *reader.Config) {
	addBaseFlag(cmd, &cfg.Base)
	cmd.Flags().DurationVar(&cfg.FreshTimeout, "fresh-timeout", reader.DefaultFreshTimeout, "how long a read with ?after= waits for its write")
}
