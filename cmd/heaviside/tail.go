package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/web"
	"heaviside/services/tailer"
	"heaviside/services/tailer/monitor"
	"heaviside/services/tailer/options"
)

// exitBinlogRefused is the exit status when MySQL refuses to send the binlog. Scripts written for Maxwell depend on it.
const exitBinlogRefused = 2

func tailCommand() *cobra.Command {
	return maxwellCommand("tail", "Publish a MySQL server's row changes, in place of Maxwell or Debezium", options.TailHelp, runTail)
}

func runTail(ctx context.Context, args []string) error {
	opts, err := options.ParseTail(args, os.Environ())
	if err != nil {
		return err
	}
	log := startTailerLog(opts.Logging)
	if opts.Tailer.Debezium != nil {
		collectEarly()
	}
	err = serveTailer(ctx, opts, log)
	if code := binlog.Code(err); code == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG || code == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR {
		printError(err)
		os.Exit(exitBinlogRefused)
	}
	return err
}

// serveTailer runs the tailer, with up to two HTTP ports. The one from --listen has Heaviside's
// health checks, metrics and commands, and the other has Maxwell's routes.
func serveTailer(ctx context.Context, opts *options.Tail, log *slog.Logger) error {
	metrics := newMetrics()
	opts.Tailer.Log = log
	opts.Tailer.Metrics = metrics
	service, err := tailer.New(opts.Tailer)
	if err != nil {
		return err
	}
	// A tailer's job is the stream, so on a port that is open to other machines with no token it runs, and refuses writes.
	webConfig := web.Config{Listen: opts.Listen, Token: opts.Token, NoAuth: opts.NoAuth, WritesOptional: true, Log: log, Metrics: metrics}
	run := service.Run
	if opts.Listen != "" {
		server, err := web.Listen(webConfig)
		if err != nil {
			return err
		}
		run = func(ctx context.Context) error { return server.Serve(ctx, service.WithRoutes()) }
	}
	if opts.Monitor == nil {
		return run(ctx)
	}
	opts.Monitor.Web = webConfig
	monitorServer, err := monitor.Listen(*opts.Monitor, service)
	if err != nil {
		return err
	}
	log.Info("serving Maxwell's routes", "url", monitorServer.URL())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return monitorServer.Run(ctx) })
	group.Go(func() error { return run(ctx) })
	return group.Wait()
}
