package binlog

import (
	"errors"
	"fmt"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// Kind classifies an [Error] by what would fix it.
type Kind int

const (
	// Setup means that a setting, a password or a grant is wrong. Once it is fixed, the stream can resume with no loss.
	Setup Kind = iota
	// Foreign means that the position belongs to another server, or to another GTID history.
	Foreign
	// Gap means that some changes cannot be read from the binlog: they were purged,
	// lost in a failover, or not logged as rows. Only a snapshot can make up for them.
	Gap
)

// ErrSpill is in the cause of an [Error] when the folder for temporary files is full or cannot be written to.
// See [Options.SpillDir].
var ErrSpill = errors.New("a spill file cannot be written")

// Error is a permanent error: connecting again will not help until someone has acted.
// Besides the cause, it holds what a program needs in order to advise its user.
type Error struct {
	Kind  Kind
	Cause error
	// At is where in the binlog the error happened. It is empty for an error that is not about the binlog's content.
	At string
	// Tables are the tables that the error is about, if it is about particular ones.
	// A stream that does not capture them gets past the error, and no other table loses a row.
	Tables []TableName
	// Doubtful is set for a write that was logged as a statement and could not be traced. It holds the write's tables,
	// or its functions if it names no table. A stream that has them all in [Options.Untraced] gets past the error.
	Doubtful []TableName
	// Grants are GRANT statements, any one of which may let such a write be traced. The narrowest comes first.
	Grants []string
	// Remedy is a server setting or another step that gets past the error and loses nothing.
	Remedy string
}

// Error returns the cause, with At and Remedy if they are set.
func (e *Error) Error() string {
	text := e.Cause.Error()
	if e.At != "" {
		text = fmt.Sprintf("at %s: %s", e.At, text)
	}
	if e.Remedy != "" {
		text += ". To go on with no loss, " + e.Remedy
	}
	return text
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Permanent reports true, which tells a retry loop to stop.
func (*Error) Permanent() bool { return true }

// fileOffset formats a file and an offset for [Error.At] and for messages.
func fileOffset(file string, offset uint64) string { return fmt.Sprintf("%s:%d", file, offset) }

// afterLoginError wraps an error that came after a successful login. Some servers report a missing
// privilege with the code of a wrong password, so the code alone cannot tell the two apart.
type afterLoginError struct{ error }

func (e afterLoginError) Unwrap() error { return e.error }

var errTruncatedFile = errors.New("a binlog file ends in half a transaction, as after a crash or a full disk")

// explainReadError says why the server has stopped sending the binlog at a point, and decides whether that is permanent.
func (s *Server) explainReadError(err error, at Point) error {
	// The server uses this one code for many causes, which only the text tells apart.
	fatal := Code(err) == gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG
	says := func(text string) bool { return fatal && strings.Contains(err.Error(), text) }
	switch {
	case says("anonymous transaction"):
		return s.explainAnonymousTransaction(err, at)
	case says("GTID-transaction"):
		return gtidsOffError(at)
	case says("truncated in the middle of event"):
		return &Error{Kind: Gap, At: at.String(), Cause: fmt.Errorf("%w: %w", errTruncatedFile, err)}
	case says("same server_"), says("log is not open"), says("AUTO_POSITION mode"):
		// Another replica or a change of settings has interrupted the stream. Connecting again finds out the new state.
		return fmt.Errorf("read the binlog at %s: %w", at, err)
	case fatal:
		return &Error{Kind: Gap, At: at.String(), Cause: fmt.Errorf(
			"the server cannot send the binlog from here, as happens once it has been purged or reset: %w", err)}
	case Denied(err) && RefusedConnection(err) && !errors.As(err, new(afterLoginError)):
		return &Error{Kind: Setup, Cause: fmt.Errorf(
			"the server refused a new login as %q; check the password, and that the account is not locked: %w", s.source.User, err)}
	case Denied(err):
		return &Error{Kind: Setup, Cause: fmt.Errorf("read the binlog, which needs the REPLICATION SLAVE privilege: %w", err)}
	default:
		return fmt.Errorf("read the binlog at %s: %w", at, err)
	}
}
