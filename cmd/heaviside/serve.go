package main

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"

	"heaviside/internal/web"
)

// webFlags configures a command's HTTP port.
type webFlags struct {
	config web.Config
	// metrics is the registry that /metrics shows. Pass it to each service.
	metrics *prometheus.Registry
}

// addWebFlags adds the HTTP flags of a command with routes that write.
func addWebFlags(cmd *cobra.Command, defaultAddress string) *webFlags {
	flags := addListenFlag(cmd, defaultAddress)
	cmd.Flags().StringVar(&flags.config.Token, "token", "",
		"bearer token that writes must carry; HEAVISIDE_TOKEN keeps it out of the process list")
	cmd.Flags().BoolVar(&flags.config.NoAuth, "no-auth", false, "allow writes with no token on an address that is not loopback")
	return flags
}

// addListenFlag adds the HTTP flag of a command whose routes only read.
func addListenFlag(cmd *cobra.Command, defaultAddress string) *webFlags {
	flags := &webFlags{metrics: newMetrics()}
	flags.config.Metrics = flags.metrics
	cmd.Flags().StringVar(&flags.config.Listen, "listen", defaultAddress, "`host:port` to serve HTTP on")
	return flags
}

// newMetrics returns a registry that already has the metrics of the Go runtime and of the process.
func newMetrics() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// serve runs the services behind the port until ctx ends or one of them fails.
func (f *webFlags) serve(ctx context.Context, services ...web.Service) error {
	server, err := web.Listen(f.config)
	if err != nil {
		return err
	}
	return server.Serve(ctx, services...)
}
