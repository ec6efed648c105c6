package main

import (
	"errors"
	"fmt"
	"strings"

	"heaviside/internal/topics"

	"github.com/spf13/cobra"

	"heaviside/binlog"
	"heaviside/cmd/heaviside/internal/doctor"
	"heaviside/internal/dsn"
	"heaviside/services/listener"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a MySQL server and a Kafka cluster, and say how to mend each fault",
		Long: `Check settings, grants, binlog retention, foreign keys, topics and the stored position.
Give it the tailer's accounts. It changes nothing, and its exit status is 0 unless it finds a fault.
With --kafka '' it checks MySQL alone.`,
		Example: "  heaviside doctor --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --kafka localhost:9092",
		Args:    cobra.NoArgs,
	}
	cfg := doctor.Config{}
	mysql, kafka := addMySQLFlag(cmd), addKafkaClientFlags(cmd)
	tables := cmd.Flags().String("snapshot", "", "the tailer's snapshot `tables`, as db.table with commas between (default: the currency table)")
	cmd.Flags().StringVar(&cfg.ClientID, "client_id", "maxwell", "the tailer's client id")
	cmd.Flags().StringVar(&cfg.ChangeTopic, "maxwell-topic", topics.Changes, "topic with the row changes")
	cmd.Flags().StringVar(&cfg.PositionTopic, "position-topic", topics.Positions, "topic that holds the tailer's position")
	addCurrencyTopicFlag(cmd, &cfg.CurrencyTopic)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *mysql == "" {
			return errors.New("name a server with --mysql 'user:password@tcp(host:3306)/cdc', or in HEAVISIDE_MYSQL")
		}
		server, err := dsn.Parse(*mysql)
		if err != nil {
			return err
		}
		if cfg.Kafka, err = kafka.config(); err != nil {
			return err
		}
		if cfg.Source = binlog.SourceOf(server); !cmd.Flags().Changed("snapshot") {
			cfg.Snapshot = []binlog.TableName{{Database: server.DBName, Table: listener.Table}}
		}
		for text := range strings.FieldsFuncSeq(*tables, func(r rune) bool { return r == ',' }) {
			table, err := binlog.ParseTableName(text)
			if err != nil {
				return fmt.Errorf("--snapshot: %w", err)
			}
			cfg.Snapshot = append(cfg.Snapshot, table)
		}
		findings := doctor.Examine(cmd.Context(), cfg)
		if err := findings.Print(cmd.OutOrStdout()); err != nil || findings.Count(doctor.Fault) == 0 {
			return err
		}
		return errors.New("the set-up has faults; each is listed with its fix")
	}
	return cmd
}
