package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

// errorHandler turns a handler's error into the response {"message": ...}.
// A handler chooses the status and the message by returning an *echo.HTTPError.
// Any other error is internal, and its text goes to the log instead of to the client.
func errorHandler(log *slog.Logger) echo.HTTPErrorHandler {
	return func(err error, c echo.Context) {
		status, message, ok := publicError(err, c)
		if !ok {
			status = http.StatusInternalServerError
			message = "internal error; the service's log has the cause"
			if c.Request().Context().Err() == nil { // A request that the client cancelled is not worth logging.
				log.Error("request failed", "route", c.Path(), "error", err)
			}
		}
		if !c.Response().Committed {
			_ = c.JSON(status, echo.Map{"message": message}) // This fails only if the client has disconnected.
		}
	}
}

// publicError returns the status and message for an error that the client may see. For an internal error, ok is false.
func publicError(err error, c echo.Context) (status int, message string, ok bool) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d bytes", tooLarge.Limit), true
	}
	if errors.Is(err, echo.ErrNotFound) {
		return http.StatusNotFound, fmt.Sprintf("no route matches %.200q", c.Request().URL.Path), true
	}
	if errors.Is(err, echo.ErrMethodNotAllowed) {
		allowed := strings.TrimPrefix(c.Response().Header().Get(echo.HeaderAllow), "OPTIONS, ")
		return http.StatusMethodNotAllowed, fmt.Sprintf("this route takes %s, not %.20s", allowed, c.Request().Method), true
	}
	if httpErr, ok := errors.AsType[*echo.HTTPError](err); ok {
		return httpErr.Code, fmt.Sprint(httpErr.Message), true
	}
	return 0, "", false
}
