package reader

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/web"
)

// statusInterval is how often /events sends a "status" event.
const statusInterval = time.Second

// getEvents serves GET /events, a stream of server-sent events. It sends a "snapshot"
// with all rates, then a "change" with the rates that differ whenever some do, and a
// "status" every second. A client that reconnects with Last-Event-ID gets a "change"
// in place of the snapshot, if the journal reaches back that far.
func (s *Service) getEvents(c echo.Context, current *state) error {
	sent := parseTopicOffset(c.Request().Header.Get("Last-Event-ID"))
	return web.StreamEvents(c, func(ctx context.Context, events *web.Events) {
		ticker := time.NewTicker(statusInterval)
		defer ticker.Stop()
		statusDue := true
		for {
			// A send fails when the client has gone, so there is nobody to report the error to.
			if err := sendRates(events, current, sent); err != nil {
				return
			}
			sent = current.offset
			if statusDue {
				if err := sendJSON(events, "", "status", current.status()); err != nil {
					return
				}
			}
			select {
			case <-ctx.Done():
				return
			case <-current.replaced:
				statusDue = false
			case <-ticker.C:
				statusDue = true
			}
			current = s.state.Load()
		}
	})
}

// sendRates sends what a client lacks of the current state. The client already has the rates as of the offset sent.
func sendRates(events *web.Events, current *state, sent topicOffset) error {
	changes, ok := current.changesSince(sent)
	if !ok {
		return events.Send(current.offset.String(), "snapshot", current.rates.json())
	}
	if len(changes) == 0 {
		return nil
	}
	return sendJSON(events, current.offset.String(), "change", changes)
}

func sendJSON(events *web.Events, id, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return events.Send(id, name, data)
}

// changesSince returns the rate of each symbol that was written since an offset, with
// nil for one that was deleted. It returns false if the journal does not cover that offset.
func (s *state) changesSince(since topicOffset) (map[string]*json.Number, bool) {
	if since.topicID != s.offset.topicID || since.offset < s.journal.start.offset || since.offset > s.offset.offset {
		return nil, false
	}
	changes := map[string]*json.Number{}
	for _, entry := range slices.Backward(s.journal.entries) {
		if entry.endOffset <= since.offset {
			break
		}
		changes[entry.symbol] = nil
		if e, ok := s.rates.Get(entry.symbol); ok {
			changes[entry.symbol] = new(json.Number(e.rate))
		}
	}
	return changes, true
}
