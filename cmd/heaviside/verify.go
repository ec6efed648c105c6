package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/cmd/heaviside/internal/verify"
	"heaviside/internal/dsn"
	"heaviside/internal/topicname"
	"heaviside/internal/topics"
	"heaviside/services/tailer"
	"heaviside/services/tailer/options"
)

// verifyFlags are the flags of heaviside verify.
type verifyFlags struct {
	cmd      *cobra.Command
	cfg      verify.Config
	mysqlDSN *string
	kafka    *kafkaFlags
	repair   bool

	currencyTopic                           string
	table, topic, positionTopic, configFile string
}

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [flags] [-- the options of heaviside tail]",
		Short: "Compare a table with its mirror, or the currency table with a reader",
		Long: `List the keys in which a copy differs from its table, while writes continue. The exit status is 0 only if they are equal.
With --table, the copy is the topic of a heaviside mirror. Without it, the copy is a reader of the currency table.
A key that seems to differ may be locked for at most a second, so that a write in flight is never mistaken for a difference.

--repair asks the tailer for a snapshot, waits, and compares again. It also deletes the keys that some
other program wrote to the topic. For a reader, it connects to Kafka only to do that.

If the tailer filters rows by value, protects or excludes columns, or has output options, then --table needs
the tailer's options: its file in --config, and its flags after --. They can stand in for --mysql and --kafka.`,
		Example: `  heaviside verify --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --url http://127.0.0.1:8092
  heaviside verify --mysql 'user:password@tcp(127.0.0.1:3306)/' --kafka localhost:9092 --table shop.item --repair
  heaviside verify --table shop.item --config config.properties -- --hash_key_file hash-key`,
	}
	f := &verifyFlags{cmd: cmd, mysqlDSN: addMySQLFlag(cmd), kafka: addKafkaClientFlags(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&f.repair, "repair", false, "fix the differences")
	flags.DurationVar(&f.cfg.Timeout, "timeout", 30*time.Second, "how long to wait for a copy, a key or a snapshot that makes no progress")
	flags.StringVar(&f.cfg.URL, "url", "http://127.0.0.1:8092", "`address` of a reader, or of heaviside up")
	flags.StringVar(&f.cfg.SchemaDatabase, "schema_database", "maxwell", "database with the tailer's bootstrap table")
	addCurrencyTopicFlag(cmd, &f.currencyTopic)
	flags.StringVar(&f.table, "table", "", "verify the mirror of this table, as `DATABASE.TABLE`")
	flags.StringVar(&f.topic, "topic", "", "with --table, the mirror's --topic, which may contain %{database} and %{table} (default: DATABASE.TABLE)")
	flags.StringVar(&f.positionTopic, "position-topic", topics.Positions, "with --table, the topic with the tailer's position")
	flags.StringVar(&f.configFile, "config", "", "with --table, the tailer's options `file`")
	cmd.Args = f.checkArgs
	cmd.RunE = func(cmd *cobra.Command, tailerArgs []string) error {
		verifier, err := f.newVerifier(cmd.Context(), tailerArgs)
		if err != nil {
			return err
		}
		defer verifier.Close()
		return f.run(cmd.Context(), verifier, cmd.OutOrStdout())
	}
	return cmd
}

// checkArgs refuses whatever would be ignored. It runs before the environment is read, whose variables may be meant for other commands.
func (f *verifyFlags) checkArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return errors.New("verify takes arguments only after --; name a table with --table")
	}
	tableVariable, _ := flagVariable("table")
	hasTable := f.table != "" || tableVariable != ""
	if cmd.Flags().Changed("table") && f.table == "" {
		return errors.New("--table is empty; name a table as DATABASE.TABLE")
	}
	if len(args) > 0 && !hasTable {
		return errors.New("the tailer's options need --table")
	}
	for _, name := range []string{"topic", "position-topic", "config"} {
		if cmd.Flags().Changed(name) && !hasTable {
			return fmt.Errorf("--%s needs --table", name)
		}
	}
	for _, name := range []string{"url", "currency-topic", "schema_database"} {
		if cmd.Flags().Changed(name) && hasTable {
			return fmt.Errorf("--%s is for a reader of the currency table, and cannot go with --table", name)
		}
	}
	return nil
}

func (f *verifyFlags) newVerifier(ctx context.Context, tailerArgs []string) (_ *verify.Verifier, err error) {
	f.cfg.Log = slog.Default()
	f.cfg.Kafka, err = f.kafka.config()
	if err != nil {
		return nil, err
	}
	if *f.mysqlDSN != "" {
		f.cfg.MySQL, err = dsn.Parse(*f.mysqlDSN)
		if err != nil {
			return nil, err
		}
	}
	if f.table != "" {
		return f.newMirrorVerifier(ctx, tailerArgs)
	}
	if f.cfg.MySQL == nil {
		return nil, errNoMySQL
	}
	f.cfg.Topic = f.currencyTopic
	return verify.ForReader(f.cfg)
}

// newMirrorVerifier takes the servers and topics from the tailer's options, where verify's own flags do not name them.
func (f *verifyFlags) newMirrorVerifier(ctx context.Context, tailerArgs []string) (*verify.Verifier, error) {
	cfg := &f.cfg
	tables, err := filter.ParseTables(f.table)
	if err != nil {
		return nil, fmt.Errorf("--table: %w", err)
	}
	if len(tables.Names) != 1 || len(tables.Patterns) > 0 {
		return nil, fmt.Errorf("--table takes one table, and %q is a pattern or a list; run verify once for each table", f.table)
	}
	cfg.Table = tables.Names[0]
	template := cmp.Or(f.topic, topicname.PerTable)
	if err := topicname.CheckForTables(template); err != nil {
		return nil, fmt.Errorf("--topic: %w", err)
	}
	cfg.Topic = topicname.ForTable(template, cfg.Table.Database, cfg.Table.Table)
	if f.configFile != "" {
		tailerArgs = append([]string{"--config", f.configFile}, tailerArgs...)
	}
	tail, err := options.ParseTail(tailerArgs, os.Environ())
	if err != nil {
		return nil, fmt.Errorf("the tailer's options: %w", err)
	}
	if tail.Tailer.Debezium != nil {
		return nil, errors.New("these options make the tailer send Debezium's messages, and verify compares a table with a mirror, " +
			"which reads only Maxwell's: give it the options of the tailer that feeds the mirror")
	}
	cfg.Tailer = tail.Tailer
	if cfg.MySQL != nil {
		cfg.Tailer.Source = binlog.SourceOf(cfg.MySQL)
		cfg.Tailer.Source.PasswordFunc = dsn.PasswordFunc(cfg.MySQL)
	} else if cfg.Tailer.Source.User == "" {
		return nil, errNoMySQL
	}
	flags := f.cmd.Flags()
	if cfg.Tailer.Producer == tailer.ProducerKafka && !flags.Changed("kafka") && !flags.Changed("kafka-option") {
		cfg.Kafka = cfg.Tailer.Kafka
	}
	if flags.Changed("position-topic") {
		cfg.Tailer.PositionTopic = f.positionTopic
	}
	collectEarly()
	return verify.ForMirror(ctx, f.cfg)
}

// run prints each report, and returns an error unless the copy is known to equal the table.
func (f *verifyFlags) run(ctx context.Context, verifier *verify.Verifier, out io.Writer) error {
	report, err := verifier.Compare(ctx)
	if err != nil {
		return err
	}
	if err := report.Print(out); err != nil {
		return err
	}
	if !f.repair || !report.NeedsRepair() {
		return report.Verdict()
	}
	report, err = verifier.Repair(ctx, report)
	if err != nil {
		return err
	}
	if err := report.Print(out); err != nil {
		return err
	}
	return report.VerdictAfterRepair()
}
