package main

import (
	"errors"

	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/printer"
)

func printCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "print TOPIC",
		Short: "Show a topic's records",
		Long: `Show a topic's committed records from its start, and then new ones as they arrive.

Each line is a key, a tab and a value. An 8-byte big-endian count is shown as a number.
Text that is not safe for a terminal is quoted, with escapes.`,
		Example: "  heaviside print maxwell\n  heaviside print currency --exit\n  heaviside print countout --new",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one topic, as in: heaviside print currency")
			}
			return nil
		},
	}
	cfg := printer.Config{}
	kafkaFlags := addKafkaClientFlags(cmd)
	cmd.Flags().BoolVar(&cfg.OnlyNew, "new", false, "skip the records that are already in the topic")
	cmd.Flags().BoolVarP(&cfg.ExitAtEnd, "exit", "e", false, "stop at the end of the topic")
	cmd.Flags().BoolVar(&cfg.ShowMetadata, "meta", false, "start each line with the record's time, partition and offset")
	cmd.MarkFlagsMutuallyExclusive("new", "exit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kafkaConfig, err := kafkaFlags.config()
		if err != nil {
			return err
		}
		cfg.Kafka = kafkaConfig
		cfg.Topic = args[0]
		return printer.Print(cmd.Context(), cfg, cmd.OutOrStdout())
	}
	return cmd
}
