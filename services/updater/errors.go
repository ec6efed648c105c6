package updater

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"heaviside/binlog"
)

// errValueRejected marks a write that the currency table cannot store exactly, or that breaks one of its constraints.
var errValueRejected = errors.New("the currency table cannot take this")

// refusal is a well-formed request that the state of the table rules out.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{error: fmt.Errorf(format, args...), status: status}
}

// listSome joins the first few items for a message, and counts the others.
func listSome(items []string) string {
	const shown = 10
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// badRequestError marks an error in the request's path or body.
type badRequestError struct{ error }

func (e badRequestError) Unwrap() error { return e.error }

// httpStatus returns the status for the outcome of a write. An error that is not the client's is taken to be MySQL's.
func httpStatus(err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	switch {
	case err == nil:
		return http.StatusOK
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.As(err, new(badRequestError)) || errors.Is(err, errValueRejected):
		return http.StatusBadRequest
	default:
		return http.StatusServiceUnavailable
	}
}

// These are MySQL's and MariaDB's error numbers.
const (
	codeDatabaseDenied     = 1044
	codeNoColumn           = 1054
	codeNameTooLong        = 1059
	codeBadDatabaseName    = 1102
	codeTableDenied        = 1142
	codeColumnDenied       = 1143
	codeNoTable            = 1146
	codeDeadlock           = 1213
	codeOutOfRange         = 1264
	codeTruncated          = 1265
	codeBadValue           = 1366
	codeTooLong            = 1406
	codeStillReferenced    = 1451
	codeNoReferencedRow    = 1452
	codeCheckFailed        = 3819
	codeMariaDBCheckFailed = 4025
)

// hasCode reports whether err is a MySQL error with one of the given numbers.
func hasCode(err error, codes ...uint16) bool {
	return slices.Contains(codes, binlog.Code(err))
}

// isSchemaError reports whether a table or column is missing, or the account may not use it.
func isSchemaError(err error) bool {
	return hasCode(err, codeNoColumn, codeNoTable, codeTableDenied, codeColumnDenied)
}

// isValueError reports whether MySQL rejected a value because it does not fit its column.
func isValueError(err error) bool {
	return hasCode(err, codeOutOfRange, codeTruncated, codeBadValue, codeTooLong)
}

// isConstraintError reports whether MySQL rejected a write because of a foreign key or a CHECK constraint.
func isConstraintError(err error) bool {
	return hasCode(err, codeStillReferenced, codeNoReferencedRow, codeCheckFailed, codeMariaDBCheckFailed)
}
