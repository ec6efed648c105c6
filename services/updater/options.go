package updater

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// writeOptions is what every write route takes, apart from its path and body.
type writeOptions struct {
	reason        string
	force         bool
	preconditions preconditions
}

// parseOptions reads the query and the headers. bodyReason is the reason in the request's body, if it has one.
func parseOptions(c echo.Context, bodyReason string) (writeOptions, error) {
	options := writeOptions{reason: bodyReason, preconditions: parsePreconditions(c.Request().Header)}
	if reason := c.QueryParam("reason"); reason != "" {
		if options.reason != "" && options.reason != reason {
			return options, badRequestError{errors.New("the request gives two different reasons")}
		}
		options.reason = reason
	}
	if length := utf8.RuneCountInString(options.reason); length > rate.MaxReasonLength {
		return options, badRequestError{fmt.Errorf("the reason is %d characters long, over the limit of %d", length, rate.MaxReasonLength)}
	}
	if !isOneLine(options.reason) {
		return options, badRequestError{errors.New("the reason must be one line of UTF-8 text, with no control characters")}
	}
	switch force := c.QueryParam("force"); {
	case force == "true":
		options.force = true
	case force != "false" && force != "":
		return options, badRequestError{fmt.Errorf("force must be true or false, not %.40q", force)}
	}
	return options, nil
}

func isOneLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
