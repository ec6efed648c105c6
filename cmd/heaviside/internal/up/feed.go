package up

import (
	"context"
	"net/http"

	"heaviside/cmd/heaviside/internal/importer"
	"heaviside/internal/web"
	"heaviside/services/history"
	"heaviside/services/updater"
)

// runFeed imports rates through this process's own port, once the two services that take them are ready.
// The feed is not one of the services, so that a source that is down neither ends the process nor makes it unready.
func (s *stack) runFeed(ctx context.Context, services []web.Service, url string) {
	var needed []web.Service
	for _, service := range services {
		switch service.(type) {
		case *updater.Service, *history.Service:
			needed = append(needed, service)
		}
	}
	if !waitUntilReady(ctx, needed) {
		return
	}
	// This transport ignores HTTP_PROXY, which may be set for the source's sake, so the token stays on this machine.
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	s.cfg.Feed.Run(ctx, importer.Importer{UpdaterURL: url, Token: s.cfg.Web.Token, Client: direct})
}
