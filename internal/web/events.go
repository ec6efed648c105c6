package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// eventTimeout is how long a client may leave one event unread before it is dropped.
const eventTimeout = 10 * time.Second

// shutdownKey is a key in each request's context. Its value is a second context, which ends when the server begins to shut down.
// An event stream never finishes by itself, so it has to watch for that.
type shutdownKey struct{}

// Events is a response that streams server-sent events.
type Events struct {
	response *echo.Response
	control  *http.ResponseController
}

// StreamEvents starts a stream of server-sent events, and calls send to produce them.
// The context that send gets ends when the client disconnects or the server shuts down.
func StreamEvents(c echo.Context, send func(context.Context, *Events)) error {
	ctx, cancel := context.WithCancel(c.Request().Context())
	defer cancel()
	if shutdown, ok := ctx.Value(shutdownKey{}).(context.Context); ok {
		stopWatching := context.AfterFunc(shutdown, cancel)
		defer stopWatching()
	}
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, "text/event-stream")
	header.Set(echo.HeaderCacheControl, "no-cache")
	header.Set("X-Accel-Buffering", "no") // Otherwise nginx buffers the events.
	events := &Events{response: c.Response(), control: http.NewResponseController(c.Response().Writer)}
	// The retry field tells a browser to reconnect one second after it loses the stream.
	if err := events.write("retry: 1000\n\n"); err == nil {
		send(ctx, events)
	}
	return nil
}

// Send writes one event. data must be a single line, and id may be empty.
// An error means only that the client has disconnected or stopped reading.
func (e *Events) Send(id, name string, data []byte) error {
	var idLine string
	if id != "" {
		idLine = "id: " + id + "\n"
	}
	return e.write(fmt.Sprintf("%sevent: %s\ndata: %s\n\n", idLine, name, data))
}

func (e *Events) write(text string) error {
	if err := e.control.SetWriteDeadline(time.Now().Add(eventTimeout)); err != nil {
		return err
	}
	if _, err := e.response.Write([]byte(text)); err != nil {
		return err
	}
	return e.control.Flush()
}
