package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/cmd/heaviside/internal/doctor"
	"heaviside/internal/dsn"
	"heaviside/internal/rate"
	"heaviside/services/tailer"
	"heaviside/services/tailer/options"
)

const (
	doctorAllHelp      = "list every table and topic, instead of summing up repeated findings"
	doctorCurrencyHelp = "also check the topics of the currency listener that writes this topic"
)

var doctorSpec = options.Subcommand{
	Name: "doctor",
	Intro: `Check what a tailer needs: MySQL's settings and grants, its tables, the filter and column rules,
the topics and the stored position. It changes nothing, and its exit status is 0 unless it finds a fault.

Usage:
  heaviside doctor [the options of heaviside tail]
  heaviside doctor --mysql DSN [--kafka BROKERS] [flags]

Example:
  heaviside doctor --config config.properties --kafka_topic '%{database}.%{table}' --snapshot_once 'shop.*'
  heaviside doctor --debezium connector.json --kafka.bootstrap.servers=localhost:9092
  heaviside doctor --mysql 'user:password@tcp(127.0.0.1:3306)/cdc' --kafka localhost:9092
`,
	Flags: []options.Flag{{Name: "all", Help: doctorAllHelp}, {Name: "currency_topic", Placeholder: "TOPIC", Help: doctorCurrencyHelp}},
}

// doctorCommand has two forms. One takes the tailer's options, and the other has cobra's flags, as the services do.
func doctorCommand() *cobra.Command {
	var cmd *cobra.Command
	cmd = tailerSubcommand(doctorSpec, "Check a MySQL server and a Kafka cluster, and say how to fix each fault",
		func(ctx context.Context, call *options.Invocation) error {
			cfg := doctor.Config{Tailer: call.Tailer, Notes: call.TailNotes, Remarks: call.TailRemarks, CurrencyTopic: call.Text["currency_topic"]}
			if cfg.CurrencyTopic != "" && cfg.Tailer.Debezium != nil {
				return errors.New("--currency_topic is for the listener, which reads only Maxwell's messages, and this tailer sends Debezium's")
			}
			return doctorRun{cfg: cfg, listsAll: call.Bool["all"]}.run(ctx, cmd.OutOrStdout())
		})
	dsnForm := addDoctorDSNFlags(cmd)
	runTailerForm := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !usesDSNForm(cmd, args) {
			return runTailerForm(cmd, args)
		}
		return dsnForm.run(cmd, args)
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		fmt.Fprintf(cmd.OutOrStdout(), "%s\nWith --mysql, it takes these flags instead. With --kafka '' it checks only MySQL.\n%s",
			doctorSpec.Help(), cmd.LocalFlags().FlagUsages())
	})
	return cmd
}

// dsnOnlyFlags are the flags that only the form with --mysql has.
var dsnOnlyFlags = []string{"mysql", "mysql-file", "kafka", "kafka-option", "kafka-option-file", "maxwell-topic"}

// usesDSNForm reports whether a command line has a flag of the form with --mysql.
// That form is also meant if the environment has the DSN, and the command line has none of the tailer's other options.
func usesDSNForm(cmd *cobra.Command, args []string) bool {
	hasTailerOption := false
	for _, arg := range args {
		typed, _, _ := strings.Cut(arg, "=")
		name, isLongFlag := strings.CutPrefix(typed, "--")
		if strings.HasPrefix(typed, "-X") || (isLongFlag && slices.Contains(dsnOnlyFlags, name)) {
			return true
		}
		if isLongFlag && cmd.Flag(name) == nil {
			hasTailerOption = true
		}
	}
	return !hasTailerOption && (os.Getenv("HEAVISIDE_MYSQL") != "" || os.Getenv("HEAVISIDE_MYSQL_FILE") != "")
}

type doctorRun struct {
	cfg      doctor.Config
	listsAll bool
}

func (d doctorRun) run(ctx context.Context, out io.Writer) error {
	findings := doctor.Examine(ctx, d.cfg)
	if !d.listsAll {
		findings = findings.SumUp()
	}
	if err := findings.Print(out); err != nil {
		return err
	}
	if findings.Count(doctor.Fault) > 0 {
		return errors.New("the set-up has faults; each is listed with its fix")
	}
	return nil
}

// doctorDSNFlags are the flags of the form with --mysql.
type doctorDSNFlags struct {
	doctorRun
	mysqlDSN *string
	kafka    *kafkaFlags
	snapshot string
}

func addDoctorDSNFlags(cmd *cobra.Command) *doctorDSNFlags {
	f := &doctorDSNFlags{mysqlDSN: addMySQLFlag(cmd), kafka: addKafkaClientFlags(cmd)}
	f.cfg = doctor.Config{Tailer: tailer.DefaultConfig(), Form: doctor.DSNForm}
	flags := cmd.Flags()
	flags.StringVar(&f.snapshot, "snapshot", "", "the tailer's snapshot `tables` (default: with --currency-topic, the currency table)")
	flags.StringVar(&f.cfg.Tailer.ClientID, "client_id", f.cfg.Tailer.ClientID, "the tailer's client id")
	flags.StringVar(&f.cfg.CurrencyTopic, "currency-topic", "", doctorCurrencyHelp)
	flags.BoolVar(&f.listsAll, "all", false, doctorAllHelp)
	addTailerTopicFlags(cmd, &f.cfg.Tailer.Output.Topic, &f.cfg.Tailer.PositionTopic)
	return f
}

func (f *doctorDSNFlags) run(cmd *cobra.Command, args []string) error {
	cmd.DisableFlagParsing = false
	if err := cmd.ParseFlags(args); err != nil {
		return fmt.Errorf("%w; --mysql and --kafka do not go with the tailer's own options: see heaviside doctor --help", err)
	}
	if cmd.Flags().Changed("help") {
		return cmd.Help()
	}
	if err := cobra.NoArgs(cmd, cmd.Flags().Args()); err != nil {
		return err
	}
	if err := prepareCommand(cmd); err != nil {
		return err
	}
	if *f.mysqlDSN == "" {
		return errNoMySQL
	}
	mysqlConfig, err := dsn.Parse(*f.mysqlDSN)
	if err != nil {
		return err
	}

	cfg := &f.cfg.Tailer
	cfg.Source = binlog.SourceOf(mysqlConfig)
	cfg.Source.PasswordFunc = dsn.PasswordFunc(mysqlConfig)
	cfg.Kafka, err = f.kafka.config()
	if err != nil {
		return err
	}
	if cfg.Kafka.Brokers != "" {
		cfg.Producer = tailer.ProducerKafka
	}
	cfg.Snapshot, err = filter.ParseTables(f.snapshot)
	if err != nil {
		return fmt.Errorf("--snapshot: %w", err)
	}
	if f.cfg.CurrencyTopic != "" && !cmd.Flags().Changed("snapshot") { // An explicit --snapshot '' means no tables.
		cfg.Snapshot.Names = []binlog.TableName{{Database: mysqlConfig.DBName, Table: rate.TableName}}
	}
	return f.doctorRun.run(cmd.Context(), cmd.OutOrStdout())
}
