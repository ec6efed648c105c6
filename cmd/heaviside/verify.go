package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/verify"
	"heaviside/internal/dsn"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Compare the currency table with a reader, while writes continue",
		Long: `List the rates in which a reader differs from the table. The exit status is 0 only if they are equal.
A key that seems to differ is locked for at most a second, so that a write in flight is never mistaken for a difference.

--repair asks the tailer for a snapshot, waits, and compares again. It connects to Kafka only to delete
a key that some other program wrote to the currency topic.`,
		Example: `  heaviside verify --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --url http://127.0.0.1:8092
  heaviside verify --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --repair`,
		Args: cobra.NoArgs,
	}
	cfg := verify.Config{}
	mysqlDSN := addMySQLFlag(cmd)
	kafkaFlags := addKafkaClientFlags(cmd)
	repair := cmd.Flags().Bool("repair", false, "fix the differences")
	cmd.Flags().StringVar(&cfg.URL, "url", "http://127.0.0.1:8092", "`address` of a reader, or of heaviside up")
	cmd.Flags().DurationVar(&cfg.Timeout, "timeout", 30*time.Second,
		"how long to wait for a reader, a key or a snapshot that makes no progress")
	cmd.Flags().StringVar(&cfg.SchemaDatabase, "schema_database", "maxwell", "database with the tailer's bootstrap table")
	addCurrencyTopicFlag(cmd, &cfg.CurrencyTopic)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *mysqlDSN == "" {
			return errNoMySQL
		}
		cfg.MySQL, err = dsn.Parse(*mysqlDSN)
		if err != nil {
			return err
		}
		cfg.Kafka, err = kafkaFlags.config()
		if err != nil {
			return err
		}
		cfg.Log = slog.Default()
		verifier, err := verify.New(cfg)
		if err != nil {
			return err
		}
		defer verifier.Close()
		if *repair {
			return compareAndRepair(cmd.Context(), verifier, cmd.OutOrStdout())
		}
		return compare(cmd.Context(), verifier, cmd.OutOrStdout())
	}
	return cmd
}

func compare(ctx context.Context, verifier *verify.Verifier, out io.Writer) error {
	report, err := verifier.Compare(ctx)
	if err != nil {
		return err
	}
	return printVerdict(out, report, "the reader differs from the table; --repair fixes that")
}

func compareAndRepair(ctx context.Context, verifier *verify.Verifier, out io.Writer) error {
	report, err := verifier.Compare(ctx)
	if err != nil {
		return err
	}
	needsRepair := len(report.Differences) > 0 || len(report.Undecided) > 0 || report.Incomplete != ""
	if needsRepair {
		if err := report.Print(out); err != nil {
			return err
		}
		report, err = verifier.Repair(ctx, report)
		if err != nil {
			return err
		}
	}
	return printVerdict(out, report, "the reader still differs from the table: "+
		"something keeps changing it behind the binlog, or the tailer or listener follows another table")
}

// printVerdict prints the final report, and returns an error unless the reader is known to equal the table.
// differsMessage is the error's text if there are differences.
func printVerdict(out io.Writer, report *verify.Report, differsMessage string) error {
	if err := report.Print(out); err != nil {
		return err
	}
	if len(report.Differences) > 0 {
		return errors.New(differsMessage)
	}
	if len(report.Undecided) > 0 {
		return errors.New("no difference was found, but some keys are undecided; try again, or with a longer --timeout")
	}
	return nil
}
