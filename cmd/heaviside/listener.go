package main

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"heaviside/binlog/filter"
	"heaviside/internal/dsn"
	"heaviside/internal/topicname"
	"heaviside/services/listener"
	"heaviside/services/listener/mirror"
)

func listenerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "listener",
		Short: "Turn changes of the currency table into the compacted currency topic",
		Long: `Read Maxwell's messages and write a record for each changed rate, or a tombstone, exactly once.
The listener never connects to MySQL. It reads only the database's name from --mysql.`,
		Example: "  heaviside listener --kafka localhost:9092",
		Args:    cobra.NoArgs,
	}
	mysqlDSN := addMySQLFlag(cmd)
	flags := addMirrorFlags(cmd, "127.0.0.1:8094")
	database := cmd.Flags().String("database", dsn.DefaultDatabase, "database that holds the currency table, unless --mysql names it")
	var currencyTopic string
	addCurrencyTopicFlag(cmd, &currencyTopic)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *mysqlDSN != "" && !cmd.Flags().Changed("database") {
			server, err := dsn.Parse(*mysqlDSN)
			if err != nil {
				return err
			}
			*database = server.DBName
		}
		kafkaConfig, err := flags.kafka.config()
		if err != nil {
			return err
		}
		service, err := listener.New(listener.Config{
			Kafka:         kafkaConfig,
			Database:      *database,
			ChangeTopic:   flags.changeTopic,
			PositionTopic: flags.positionTopic,
			CurrencyTopic: currencyTopic,
			SkipGap:       flags.skipGap,
			Log:           slog.Default(),
			Metrics:       flags.web.metrics,
		})
		if err != nil {
			return err
		}
		collectEarly()
		return flags.web.serve(cmd.Context(), service)
	}
	return cmd
}

func mirrorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mirror DATABASE.TABLE...",
		Short: "Keep a compacted topic equal to each of some tables, for the cache package",
		Long: `Write each row of a table to a compacted topic, as a JSON object under its primary key.
A key of one column is its bare value, and a key of several is a JSON array.

Name the tables as in the tailer's --snapshot, which must take them too: shop.item, 'shop.*' or 'shop./^order/'.
If the tailer writes a topic for each table, pass its kafka_topic as --maxwell-topic.`,
		Example: `  heaviside tail --producer=kafka --kafka.bootstrap.servers=localhost:9092 --snapshot 'shop.*'
  heaviside mirror shop.item
  heaviside mirror 'shop.*' --maxwell-topic 'cdc.%{database}.%{table}'`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := addMirrorFlags(cmd, "127.0.0.1:8095")
	topic := cmd.Flags().String("topic", topicname.PerTable, "topic to write; may contain %{database} and %{table}")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tables, err := filter.ParseTables(strings.Join(args, ","))
		if err != nil {
			return err
		}
		kafkaConfig, err := flags.kafka.config()
		if err != nil {
			return err
		}
		service, err := mirror.New(mirror.Config{
			Kafka:         kafkaConfig,
			Tables:        tables,
			AwaitTables:   true,
			ChangeTopic:   flags.changeTopic,
			PositionTopic: flags.positionTopic,
			OutputTopic:   *topic,
			SkipGap:       flags.skipGap,
			Log:           slog.Default(),
			Metrics:       flags.web.metrics,
		})
		if err != nil {
			return err
		}
		collectEarly()
		return flags.web.serve(cmd.Context(), service)
	}
	return cmd
}

// mirrorFlags are the flags that the listener and mirror commands share.
type mirrorFlags struct {
	kafka                      *kafkaFlags
	web                        *webFlags
	changeTopic, positionTopic string
	skipGap                    bool
}

func addMirrorFlags(cmd *cobra.Command, defaultAddress string) *mirrorFlags {
	flags := &mirrorFlags{kafka: addKafkaFlags(cmd), web: addListenFlag(cmd, defaultAddress)}
	addTailerTopicFlags(cmd, &flags.changeTopic, &flags.positionTopic)
	addSkipGapFlag(cmd, &flags.skipGap)
	return flags
}
