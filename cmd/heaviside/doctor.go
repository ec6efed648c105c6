package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"heaviside/binlog"
	"heaviside/cmd/heaviside/internal/doctor"
	"heaviside/internal/dsn"
	"heaviside/internal/rate"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a MySQL server and a Kafka cluster, and say how to fix each fault",
		Long: `Check settings, grants, binlog retention, foreign keys, topics and the stored position.
Run it with the tailer's accounts. It changes nothing, and its exit status is 0 unless it finds a fault.
With --kafka '' it checks only MySQL.`,
		Example: "  heaviside doctor --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --kafka localhost:9092",
		Args:    cobra.NoArgs,
	}
	cfg := doctor.Config{}
	mysqlDSN := addMySQLFlag(cmd)
	kafkaFlags := addKafkaClientFlags(cmd)
	snapshotTables := cmd.Flags().String("snapshot", "",
		"the tailer's snapshot `tables`, as a comma-separated list of db.table (default: the currency table)")
	cmd.Flags().StringVar(&cfg.ClientID, "client_id", "maxwell", "the tailer's client id")
	addTailerTopicFlags(cmd, &cfg.ChangeTopic, &cfg.PositionTopic)
	addCurrencyTopicFlag(cmd, &cfg.CurrencyTopic)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *mysqlDSN == "" {
			return errNoMySQL
		}
		mysqlConfig, err := dsn.Parse(*mysqlDSN)
		if err != nil {
			return err
		}
		cfg.Source = binlog.SourceOf(mysqlConfig)
		cfg.Kafka, err = kafkaFlags.config()
		if err != nil {
			return err
		}
		cfg.Snapshot, err = parseTableNames(*snapshotTables)
		if err != nil {
			return fmt.Errorf("--snapshot: %w", err)
		}
		if !cmd.Flags().Changed("snapshot") { // An explicit --snapshot '' means no tables.
			cfg.Snapshot = []binlog.TableName{{Database: mysqlConfig.DBName, Table: rate.TableName}}
		}

		findings := doctor.Examine(cmd.Context(), cfg)
		if err := findings.Print(cmd.OutOrStdout()); err != nil {
			return err
		}
		if findings.Count(doctor.Fault) > 0 {
			return errors.New("the set-up has faults; each is listed with its fix")
		}
		return nil
	}
	return cmd
}

// parseTableNames parses a comma-separated list of db.table. It ignores empty items.
func parseTableNames(list string) ([]binlog.TableName, error) {
	var tables []binlog.TableName
	for item := range strings.SplitSeq(list, ",") {
		if item == "" {
			continue
		}
		table, err := binlog.ParseTableName(item)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}
