// Package web runs one or more services behind one HTTP port.
//
// A [Service] has background work, routes and a readiness check. [Listen] opens a port, and [Server.Serve]
// runs services behind it. Every port also gets /healthz, /readyz, /metrics and /openapi.json, errors as JSON,
// a limit on the size of requests, and a guard that decides who may write.
//
// Start with server.go. router.go has what all routes share, and guard.go has the rules for writes.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"heaviside/internal/retry"
)

const (
	maxBodyBytes = 1 << 20
	// maxHeaderBytes limits a request's URL and headers together.
	maxHeaderBytes = 64 << 10

	// drainTimeout is how long requests in flight get to finish at shutdown.
	drainTimeout = 5 * time.Second
)

// Service is a part of Heaviside that runs behind an HTTP port, such as the updater or the tailer.
type Service interface {
	// Run works until ctx ends and then returns nil. It retries while MySQL or Kafka is
	// unreachable, and returns an error only when an operator has to act.
	Run(ctx context.Context) error
	// Ready returns nil when the service can do its job, or else the reason why it cannot.
	Ready() error
	// Routes adds the service's routes. It is called once, before Run.
	Routes(e *echo.Echo)
}

// Config says where to listen and who may write.
type Config struct {
	// Listen is host:port.
	Listen string
	// Token, when set, must come as a bearer token with every write.
	Token string
	// NoAuth allows writes with no token on an address that is not loopback.
	NoAuth bool
	// WritesOptional lets the server run on such an address with neither Token nor NoAuth. It then refuses every write.
	WritesOptional bool
	// Log defaults to slog's default logger.
	Log *slog.Logger
	// Metrics is what /metrics shows. If it is nil, /metrics is empty.
	Metrics prometheus.Gatherer

	// exposed is set by [Config.On] if the address is not loopback, so that other machines can reach the port.
	exposed bool
}

// Server is an open HTTP port.
type Server struct {
	cfg      Config
	listener net.Listener
}

// Listen opens the port. It is separate from Serve so that a port conflict is reported before anything slow starts.
// The caller must call Serve or Close.
func Listen(cfg Config) (*Server, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if _, _, err := net.SplitHostPort(cfg.Listen); err != nil {
		return nil, fmt.Errorf("cannot listen on %q: give host:port, such as 127.0.0.1:8091", cfg.Listen)
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: the port is already in use; "+
			"stop the program that has it, or choose another with --listen", cfg.Listen)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", cfg.Listen, err)
	}
	return &Server{cfg: cfg.On(listener), listener: listener}, nil
}

// Validate checks the settings for writes.
func (c Config) Validate() error {
	if c.Token != "" && c.NoAuth {
		return errors.New("--token and --no-auth contradict each other; give one")
	}
	return nil
}

// On returns the configuration as it applies to an open TCP port, since the rules for writes depend on who can reach that.
func (c Config) On(listener net.Listener) Config {
	c.Log = cmp.Or(c.Log, slog.Default())
	c.exposed = !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	return c
}

// WritesAreOff reports whether every write is refused, because other machines could write with no token. See [Config.On].
func (c Config) WritesAreOff() bool { return newWriteGuard(c).writesDisabled() }

// URL is where a client on this machine reaches the server, with no trailing slash.
func (s *Server) URL() string {
	addr := *s.listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String()
}

// Close closes the port.
func (s *Server) Close() error { return s.listener.Close() }

// CheckWrites returns an error if the settings do not allow routes that write.
// Serve calls it if any service has such a route.
func (s *Server) CheckWrites() error {
	if s.cfg.WritesAreOff() && !s.cfg.WritesOptional {
		return fmt.Errorf("%s is not a loopback address, so other machines could write: "+
			"set a token in HEAVISIDE_TOKEN, or pass --no-auth", s.cfg.Listen)
	}
	return nil
}

// Serve runs the services and answers requests, until ctx ends or any service
// returns. Requests in flight finish before the services are told to stop.
func (s *Server) Serve(ctx context.Context, services ...Service) error {
	defer s.Close()
	router := Handler(s.cfg, services...)
	if hasWriteRoute(router) {
		if err := s.CheckWrites(); err != nil {
			return err
		}
	}
	server := &http.Server{
		Handler:           router,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.cfg.Log.Handler(), slog.LevelWarn),
	}
	// Shutdown has two phases. When ctx ends, the server stops accepting requests and drains.
	// Only then does servicesCtx end, so that the requests in flight can still use their services.
	servicesCtx, stopServices := context.WithCancel(context.WithoutCancel(ctx))
	ctx, beginShutdown := context.WithCancel(ctx)
	defer beginShutdown()
	server.BaseContext = func(net.Listener) context.Context {
		return context.WithValue(servicesCtx, shutdownKey{}, ctx)
	}

	var group errgroup.Group
	for _, service := range services {
		group.Go(func() error {
			defer beginShutdown()
			return service.Run(retry.WithFailureReported(servicesCtx))
		})
	}
	group.Go(func() error {
		defer beginShutdown()
		if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	s.cfg.Log.Info("listening", "url", s.URL())

	<-ctx.Done()
	drainCtx, cancel := context.WithTimeout(servicesCtx, drainTimeout)
	defer cancel()
	if err := server.Shutdown(drainCtx); err != nil {
		_ = server.Close() // Drop the requests that did not finish in time.
	}
	stopServices()
	return group.Wait()
}

func hasWriteRoute(router *echo.Echo) bool {
	return slices.ContainsFunc(router.Routes(), func(route *echo.Route) bool { return isWriteMethod(route.Method) })
}
