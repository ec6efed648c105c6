package main

import (
	"cmp"
	"context"
	"log/slog"

	"heaviside/internal/topics"

	"github.com/spf13/cobra"

	"heaviside/binlog"
	"heaviside/internal/dsn"
	"heaviside/services/listener"
)

func listenerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "listener",
		Short: "Turn changes of the currency table into the compacted currency topic",
		Long: `Read Maxwell's messages and write a record for each changed rate, or a tombstone, exactly once.
The listener never connects to MySQL; of --mysql it uses only the database's name.`,
		Example: "  heaviside listener --kafka localhost:9092",
		Args:    cobra.NoArgs,
	}
	mysql, l := addMySQLFlag(cmd), addListenerFlags(cmd, "127.0.0.1:8094")
	cmd.Flags().StringVar(&l.cfg.Database, "database", dsn.DefaultDatabase, "database that holds the currency table, unless --mysql names it")
	addCurrencyTopicFlag(cmd, &l.cfg.CurrencyTopic)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *mysql != "" && !cmd.Flags().Changed("database") {
			server, err := dsn.Parse(*mysql)
			if err != nil {
				return err
			}
			l.cfg.Database = server.DBName
		}
		return l.run(cmd.Context())
	}
	return cmd
}

func mirrorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mirror DATABASE.TABLE",
		Short: "Keep a compacted topic equal to any table, for the cache package",
		Long: `Write each row of a table to a compacted topic, as a JSON object under its primary key.
A key of one column is its bare value, and a key of several is a JSON array.
The tailer must name the table in --snapshot.`,
		Example: `  heaviside tail --producer=kafka --kafka.bootstrap.servers=localhost:9092 --snapshot shop.item
  heaviside mirror shop.item`,
		Args: cobra.ExactArgs(1),
	}
	l := addListenerFlags(cmd, "127.0.0.1:8095")
	topic := cmd.Flags().String("topic", "", "topic to write (default: DATABASE.TABLE)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		table, err := binlog.ParseTableName(args[0])
		if err != nil {
			return err
		}
		l.cfg.Database, l.cfg.Mirror, l.cfg.CurrencyTopic = table.Database, table.Table, cmp.Or(*topic, table.String())
		return l.run(cmd.Context())
	}
	return cmd
}

type listenerFlags struct {
	cfg   listener.Config
	kafka *kafkaFlags
	port  *webFlags
}

func addListenerFlags(cmd *cobra.Command, listen string) *listenerFlags {
	l := &listenerFlags{kafka: addKafkaFlags(cmd), port: addListenFlag(cmd, listen)}
	cmd.Flags().StringVar(&l.cfg.ChangeTopic, "maxwell-topic", topics.Changes, "topic with the row changes")
	cmd.Flags().StringVar(&l.cfg.PositionTopic, "position-topic", topics.Positions, "topic on which the tailer reports its position")
	cmd.Flags().BoolVar(&l.cfg.SkipGap, "skip-gap", false, "go on if Kafka has deleted changes that were not yet read")
	return l
}

func (l *listenerFlags) run(ctx context.Context) (err error) {
	if l.cfg.Kafka, err = l.kafka.config(); err != nil {
		return err
	}
	l.cfg.Log, l.cfg.Metrics = slog.Default(), l.port.metrics
	service, err := listener.New(l.cfg)
	if err != nil {
		return err
	}
	return l.port.serve(ctx, service)
}

func addCurrencyTopicFlag(cmd *cobra.Command, topic *string) {
	cmd.Flags().StringVar(topic, "currency-topic", topics.Currency, "compacted topic with the rates")
}
