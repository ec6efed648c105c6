package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"heaviside/internal/kafka"
)

// readEnvironment sets each flag that was not given from HEAVISIDE_<FLAG>.
// A flag that can be repeated takes one value a line.
func readEnvironment(flags *pflag.FlagSet) error {
	var faults []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "HEAVISIDE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		text := strings.Trim(os.Getenv(name), "\r\n")
		if text == "" || flag.Changed || flag.Name == "help" {
			return
		}
		for value := range strings.Lines(text) {
			if err := flags.Set(flag.Name, strings.TrimRight(value, "\r\n")); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(faults...)
}

type logLevel struct{ slog.Level }

func (l *logLevel) Set(text string) error { return l.UnmarshalText([]byte(text)) }
func (l *logLevel) Type() string          { return "level" }

// defaultKafka is where `heaviside up` puts its embedded broker.
const defaultKafka = "127.0.0.1:9092"

// kafkaFlags says how to reach Kafka and how to create topics there.
type kafkaFlags struct {
	brokers                 string
	settings                []string
	partitions, replication int
}

// addKafkaFlags is for a command that creates topics.
func addKafkaFlags(cmd *cobra.Command) *kafkaFlags {
	k := addKafkaClientFlags(cmd)
	cmd.Flags().IntVar(&k.partitions, "partitions", 0, "partitions of a new topic; currency always has one (default: the broker's)")
	cmd.Flags().IntVar(&k.replication, "replication", 0, "replication factor of a new topic (default: the broker's)")
	return k
}

// addKafkaClientFlags is for a command that creates no topics.
func addKafkaClientFlags(cmd *cobra.Command) *kafkaFlags {
	k := &kafkaFlags{}
	cmd.Flags().StringVar(&k.brokers, "kafka", defaultKafka, "Kafka `brokers`, as host:port with commas between")
	cmd.Flags().StringArrayVarP(&k.settings, "kafka-option", "X", nil, "a librdkafka setting as `name=value`, such as security.protocol=SASL_SSL; repeatable")
	return k
}

func (k *kafkaFlags) config() (kafka.Config, error) {
	if k.partitions < 0 || k.replication < 0 {
		return kafka.Config{}, errors.New("--partitions and --replication cannot be negative")
	}
	settings := map[string]string{}
	for i, setting := range k.settings {
		name, value, ok := strings.Cut(setting, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			// The text is not shown: it may be a password.
			return kafka.Config{}, fmt.Errorf("--kafka-option number %d must have the form name=value", i+1)
		}
		settings[name] = value
	}
	return kafka.Config{Brokers: k.brokers, Settings: settings, Partitions: k.partitions, Replication: k.replication}, nil
}

// addMySQLFlag adds --mysql, whose value is for dsn.Parse.
func addMySQLFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("mysql", "", "MySQL `DSN`, as user:password@tcp(host:3306)/cdc; HEAVISIDE_MYSQL keeps it out of the process list")
}
