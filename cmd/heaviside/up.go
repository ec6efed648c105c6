package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/local"
	"heaviside/cmd/heaviside/internal/local/broker"
	"heaviside/internal/dsn"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/web"
	"heaviside/services/history"
	"heaviside/services/reader"
	"heaviside/services/tailer"
)

// up is one run of every service.
type up struct {
	dataDir    string
	mysqlFlag  *string
	kafkaFlags *kafkaFlags
	kafkaPort  int
	port       *webFlags
	tailer     tailer.Config
	reader     reader.Config
	history    history.Config
	filter     string
	skipGap    bool

	// The rest is filled in as the servers start.
	dsn     string
	kafka   kafka.Config
	folder  *local.Folder
	private *local.MySQL
}

func upCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run every service in one process, with every route on one port",
		Long: `Run every service in one process, with every route on one port.

Without --mysql it runs a private server, from mysqld or mariadbd on PATH. Without --kafka it runs
an embedded broker, which is for trying out and developing. Both keep their data in --data-dir.`,
		Example: `  heaviside up
  heaviside up --mysql 'user:password@tcp(db:3306)/cdc' --kafka broker:9092`,
		Args: cobra.NoArgs,
	}
	u := &up{
		mysqlFlag: addMySQLFlag(cmd), kafkaFlags: addKafkaFlags(cmd), port: addWebFlags(cmd, "127.0.0.1:8091"),
		tailer: tailer.DefaultConfig(),
	}
	flags := cmd.Flags()
	u.kafkaFlags.brokers, flags.Lookup("kafka").DefValue = "", ""
	flags.StringVar(&u.dataDir, "data-dir", "heaviside-data", "`folder` for the private server and the embedded broker")
	flags.IntVar(&u.kafkaPort, "kafka-port", 9092, "loopback `port` of the embedded broker")
	// The services' errors name these as remedies, in this spelling.
	flags.StringVar(&u.tailer.ClientID, "client_id", u.tailer.ClientID, "`name` under which the tailer keeps its position")
	flags.BoolVar(&u.tailer.Resync, "resync", false, "if the binlog cannot be followed from the stored position, go on from its end with a new snapshot")
	flags.BoolVar(&u.tailer.Resnapshot, "resnapshot", false, "send the whole currency table again")
	flags.StringVar(&u.filter, "filter", "", "Maxwell's filter `rules`; with --mysql they start from the DSN's database alone")
	flags.StringSliceVar(&u.tailer.Output.ExcludeColumns, "exclude_columns", nil, "`columns` to leave out of the row changes")
	flags.StringVar(&u.tailer.DeadLetterTopic, "dead_letter_topic", "", "`topic` for the keys of rows that are too large for Kafka")
	flags.BoolVar(&u.tailer.RecaptureSchema, "recapture_schema", false, "take unknown table definitions from the server")
	flags.StringVar(&u.tailer.SpillDir, "spill_dir", "", "`folder` for transactions and table scans that are too large for memory")
	flags.BoolVar(&u.skipGap, "skip-gap", false, "go on if Kafka has deleted changes that the listener had not read")
	addReaderFlags(cmd, &u.reader)
	addSearchFlags(cmd, &u.history)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return u.run(cmd.Context(), cmd.OutOrStdout())
	}
	return cmd
}

// run takes the folder and the ports first, so that a clash shows before MySQL's slow start.
func (u *up) run(ctx context.Context, out io.Writer) (err error) {
	if err := u.readFlags(); err != nil {
		return err
	}
	if u.dsn == "" || u.kafka.Brokers == "" {
		if u.folder, err = local.OpenFolder(u.dataDir); err != nil {
			return err
		}
		defer func() {
			err = u.folder.Explain(err)
			_ = u.folder.Close()
		}()
	}
	server, err := web.Listen(u.port.config)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.CheckWrites(); err != nil {
		return err
	}
	if u.kafka.Brokers == "" {
		embedded, err := broker.Start(u.folder.Path("kafka"), u.kafkaPort, slog.Default())
		if err != nil {
			u.folder.FailIfDisk(err)
			return err
		}
		defer func() { u.folder.Fail(embedded.Close()) }()
		go func() {
			<-embedded.Done()
			u.folder.Fail(embedded.Close())
		}()
		u.kafka.Brokers = embedded.Addr()
	}
	if u.dsn == "" {
		return u.serveWithPrivateMySQL(ctx, server, out)
	}
	return u.serve(ctx, server, out)
}

func (u *up) readFlags() (err error) {
	if u.dsn = *u.mysqlFlag; u.dsn != "" {
		if _, err := dsn.Parse(u.dsn); err != nil {
			return err
		}
	}
	if u.kafka, err = u.kafkaFlags.config(); err != nil {
		return err
	}
	if u.kafka.Brokers == "" && u.kafka.Replication > 1 {
		return errors.New("the embedded broker is one node, so --replication above 1 needs --kafka")
	}
	return nil
}

func (u *up) serveWithPrivateMySQL(ctx context.Context, server *web.Server, out io.Writer) (err error) {
	if u.private, err = local.StartMySQL(ctx, u.folder, slog.Default().With("service", "mysql")); err != nil {
		if ctx.Err() != nil {
			return nil // Ctrl-C
		}
		return err
	}
	u.dsn = u.private.DSN()
	ctx, stop := context.WithCancel(ctx)
	go func() {
		<-u.private.Done()
		stop()
	}()
	err = u.serve(ctx, server, out)
	return errors.Join(err, u.private.Close())
}

func (u *up) serve(ctx context.Context, server *web.Server, out io.Writer) error {
	services, err := u.services()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for retry.Sleep(ctx, 50*time.Millisecond) {
			if web.Ready(services...) == nil {
				fmt.Fprint(out, u.welcome(server.URL()))
				return
			}
		}
	}()
	if u.folder == nil {
		return server.Serve(ctx, services...)
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, services...) }()
	select {
	case err := <-served:
		return err
	case <-u.folder.Failed():
		// The services would wait for servers that have stopped. They recover from this as from a crash.
		return u.folder.Err()
	}
}

// welcome says what is running and what to try. It holds no password or token.
func (u *up) welcome(url string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nHeaviside is ready. Ctrl-C stops it.\n\n  Page     %[1]s/\n  Rates    %[1]s/currencies\n  Health   %[1]s/readyz\n  Metrics  %[1]s/metrics\n", url)
	fmt.Fprintf(&text, "  Kafka    %s\n", u.kafka.Brokers)
	if u.private != nil {
		fmt.Fprintf(&text, "  MySQL    %s --defaults-file=%s %s\n", mysqlClient(u.private.ClientName()), shellWord(u.private.ClientFile()), dsn.DefaultDatabase)
	}
	if u.folder != nil {
		fmt.Fprintf(&text, "  Data     %s\n", u.folder.Path())
	}
	var authorization string
	if u.port.config.Token != "" {
		authorization = ` -H "Authorization: Bearer $HEAVISIDE_TOKEN"`
	}
	fmt.Fprintf(&text, "\nTry:\n\n  curl -X POST%[2]s %[1]s/update/EUR/803\n  curl %[1]s/currencies\n\n", url, authorization)
	return text.String()
}

// mysqlClient gives a whole path, because scripts/run adds to the PATH of this process alone.
func mysqlClient(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return shellWord(path)
	}
	return name
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
