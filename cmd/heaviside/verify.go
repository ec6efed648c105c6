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
		Short: "Compare the currency table with a reader, while writes go on",
		Long: `List the rates in which a reader differs from the table. The exit status is 0 only if they are equal.
A key that looks wrong is locked for at most a second, so that a write on its way is never taken for a difference.

--repair asks the tailer for a snapshot, waits, and compares again. It reaches Kafka only to delete
a key that some other program wrote to the currency topic.`,
		Example: `  heaviside verify --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --url http://127.0.0.1:8092
  heaviside verify --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --repair`,
		Args: cobra.NoArgs,
	}
	cfg := verify.Config{}
	mysql, kafka := addMySQLFlag(cmd), addKafkaClientFlags(cmd)
	repair := cmd.Flags().Bool("repair", false, "mend the differences")
	cmd.Flags().StringVar(&cfg.URL, "url", "http://127.0.0.1:8092", "`address` of a reader, or of heaviside up")
	cmd.Flags().DurationVar(&cfg.Timeout, "timeout", 30*time.Second, "how long to wait for a reader, a key or a snapshot that makes no progress")
	cmd.Flags().StringVar(&cfg.SchemaDatabase, "schema_database", "maxwell", "database with the tailer's bootstrap table")
	addCurrencyTopicFlag(cmd, &cfg.CurrencyTopic)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *mysql == "" {
			return errors.New("name a server with --mysql 'user:password@tcp(host:3306)/cdc', or in HEAVISIDE_MYSQL")
		}
		if cfg.MySQL, err = dsn.Parse(*mysql); err != nil {
			return err
		}
		if cfg.Kafka, err = kafka.config(); err != nil {
			return err
		}
		cfg.Log = slog.Default()
		verifier, err := verify.New(cfg)
		if err != nil {
			return err
		}
		defer verifier.Close()
		return runVerify(cmd.Context(), cmd.OutOrStdout(), verifier, *repair)
	}
	return cmd
}

func runVerify(ctx context.Context, out io.Writer, verifier *verify.Verifier, repair bool) error {
	report, err := verifier.Compare(ctx)
	if err == nil && repair && (len(report.Differences)+len(report.Undecided) > 0 || report.Incomplete != "") {
		if err = report.Print(out); err == nil {
			report, err = verifier.Repair(ctx, report)
		}
	}
	if err == nil {
		err = report.Print(out)
	}
	switch {
	case err != nil:
		return err
	case len(report.Differences) > 0 && repair:
		return errors.New("the reader still differs from the table: something keeps changing it behind the binlog, or the tailer or listener follows another table")
	case len(report.Differences) > 0:
		return errors.New("the reader differs from the table; --repair mends that")
	case len(report.Undecided) > 0:
		return errors.New("no difference was found, but some keys are undecided; try again, or with a longer --timeout")
	default:
		return nil
	}
}
