// Package up implements `heaviside up`, which runs every service in one process, behind one HTTP port.
//
// If the user names no MySQL server, it starts a private one. If the user names no Kafka cluster, it starts an embedded broker.
// Both come from package local, and keep their files in one data folder. A failed write to that folder stops everything.
//
// Start with [Run], which starts and stops the servers. services.go configures the services.
package up

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"heaviside/cmd/heaviside/internal/importer"
	"heaviside/cmd/heaviside/internal/local"
	"heaviside/cmd/heaviside/internal/local/broker"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/web"
	"heaviside/services/history"
	"heaviside/services/reader"
	"heaviside/services/tailer"
	"heaviside/services/text"
)

// readyPollInterval is how often the services are checked, until they are all ready and the welcome message is printed.
const readyPollInterval = 50 * time.Millisecond

// Config is the settings of `heaviside up`.
type Config struct {
	// DSN names the MySQL server. If it is empty, a private server is started.
	DSN string
	// Kafka names the Kafka cluster. If it has no brokers, an embedded broker is started on KafkaPort.
	Kafka     kafka.Config
	KafkaPort int
	// DataDir is the folder for the private server and the embedded broker. It is not touched if neither is needed.
	DataDir string

	Web web.Config
	// Metrics is the registry that all the services share.
	Metrics *prometheus.Registry

	// Tailer, Reader, History and Text have the settings that the user can choose for those services.
	// [Run] adds the rest, such as the servers. The reader's Base and FreshTimeout apply to the other services too.
	Tailer  tailer.Config
	Reader  reader.Config
	History history.Config
	Text    text.Config
	// MaxChange is the updater's limit on a change of a rate, in percent. It is empty for no limit.
	MaxChange string
	// Filter is the tailer's filter, in Maxwell's syntax.
	Filter string
	// SkipGap lets the listener and the history continue if Kafka has deleted changes that they had not read.
	SkipGap bool
	// Feed imports rates from the source that the user named. If it is nil, nothing is fetched.
	Feed *importer.Feed
}

// Run runs everything until ctx ends or something fails. When all the services are ready, it writes a welcome message to out.
func Run(ctx context.Context, cfg Config, out io.Writer) error {
	if err := validateText(cfg.Text); err != nil {
		return err
	}
	s := &stack{cfg: cfg, out: out}
	return s.run(ctx)
}

// stack is one run of the servers and the services.
type stack struct {
	// cfg gets the addresses of the private server and the embedded broker as they start.
	cfg Config
	out io.Writer
	// folder is nil if the user has named both MySQL and Kafka.
	folder            *local.Folder
	hasEmbeddedBroker bool
	// privateMySQL is nil if the user has named a MySQL server.
	privateMySQL *local.MySQL
}

// run locks the data folder and opens the ports first, so that a conflict is reported before MySQL's slow start.
func (s *stack) run(ctx context.Context) (err error) {
	needsMySQL := s.cfg.DSN == ""
	needsBroker := s.cfg.Kafka.Brokers == ""
	if needsMySQL || needsBroker {
		s.folder, err = local.OpenFolder(s.cfg.DataDir)
		if err != nil {
			return err
		}
		defer func() {
			err = s.folder.Explain(err)
			_ = s.folder.Close()
		}()
	}

	server, err := web.Listen(s.cfg.Web)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.CheckWrites(); err != nil {
		return err
	}

	if needsBroker {
		stopBroker, err := s.startBroker()
		if err != nil {
			return err
		}
		defer stopBroker()
	}
	if needsMySQL {
		return s.serveWithPrivateMySQL(ctx, server)
	}
	return s.serve(ctx, server)
}

// startBroker starts the embedded broker. Whenever it stops, any error that it had is reported as a failure of the data folder.
func (s *stack) startBroker() (stop func(), err error) {
	embedded, err := broker.Start(s.folder.Path("kafka"), s.cfg.KafkaPort, slog.Default())
	if err != nil {
		s.folder.FailIfDisk(err)
		return nil, err
	}
	s.cfg.Kafka.Brokers = embedded.Addr()
	s.cfg.Kafka = withDefaults(s.cfg.Kafka, embeddedGroupSettings)
	s.hasEmbeddedBroker = true
	stop = func() { s.folder.Fail(embedded.Close()) }
	go func() {
		<-embedded.Done()
		stop()
	}()
	return stop, nil
}

// serveWithPrivateMySQL starts the private server and then serves. If the server exits, the services are stopped too.
func (s *stack) serveWithPrivateMySQL(ctx context.Context, server *web.Server) error {
	private, err := local.StartMySQL(ctx, s.folder, slog.Default().With("service", "mysql"))
	if err != nil {
		if ctx.Err() != nil {
			return nil // The user pressed Ctrl-C while the server was starting.
		}
		return err
	}
	s.privateMySQL = private
	s.cfg.DSN = private.DSN()
	ctx, stopServices := context.WithCancel(ctx)
	go func() {
		<-private.Done()
		stopServices()
	}()
	err = s.serve(ctx, server)
	return errors.Join(err, private.Close())
}

// serve runs the services until ctx ends, one of them fails, or the data folder cannot be written.
func (s *stack) serve(ctx context.Context, server *web.Server) error {
	services, err := s.services()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go s.welcomeWhenReady(ctx, services, server.URL())
	if s.cfg.Feed != nil {
		go s.runFeed(ctx, services, server.URL())
	}
	if s.folder == nil {
		return server.Serve(ctx, services...)
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, services...) }()
	select {
	case err := <-served:
		return err
	case <-s.folder.Failed():
		// Return without waiting for the services, which would wait for servers that have stopped.
		// At the next start they recover as they do after a crash.
		return s.folder.Err()
	}
}

func (s *stack) welcomeWhenReady(ctx context.Context, services []web.Service, url string) {
	if waitUntilReady(ctx, services) {
		fmt.Fprint(s.out, s.welcomeMessage(url))
	}
}

// waitUntilReady reports false if ctx ends before all the services are ready.
func waitUntilReady(ctx context.Context, services []web.Service) bool {
	for retry.Sleep(ctx, readyPollInterval) {
		if web.Ready(services...) == nil {
			return true
		}
	}
	return false
}
