package binlog

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"
)

// Kind says what would mend an [Error].
type Kind int

const (
	// Setup is a wrong setting, password or grant.
	Setup Kind = iota
	// Foreign is a position that belongs to another server or history.
	Foreign
	// Gap is a stretch of changes that cannot be had from the binlog: purged,
	// lost in a failover, or not logged as rows. Only a snapshot bridges it.
	Gap
)

// ErrSpill is in the cause of an [Error] when the folder for temporary files is full or cannot be written to. See [Options.SpillDir].
var ErrSpill = errors.New("a spill file cannot be written")

// Error is a fault that needs a person.
type Error struct {
	Kind  Kind
	Cause error
	// At is where in the binlog it happened, if it did happen there.
	At string
	// Tables are the tables that the fault is about, if it is about particular ones.
	// A stream that does not capture them gets past it, and no other table loses a row.
	Tables []TableName
	// Doubtful is set for a statement-format write that could not be traced. It holds the write's tables, or
	// its functions if it names no table. A stream that has them all in [Options.Untraced] gets past the fault.
	Doubtful []TableName
	// Grants are statements, any of which may let such a write be traced. The one that gives least comes first.
	Grants []string
	// Remedy is a server setting or other step that gets past the fault and loses nothing.
	Remedy string
}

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

func (e *Error) Unwrap() error { return e.Cause }

// Permanent marks the error as one that trying again will not mend.
func (*Error) Permanent() bool { return true }

// Code returns the server's error number, or 0 if err did not come from the server.
func Code(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return e.Number
	}
	if e, ok := errors.AsType[*gomysql.MyError](err); ok {
		return e.Code
	}
	return 0
}

// Denied reports whether the server refused the account or one of its requests.
func Denied(err error) bool {
	switch Code(err) {
	case gomysql.ER_ACCESS_DENIED_ERROR, gomysql.ER_DBACCESS_DENIED_ERROR, gomysql.ER_TABLEACCESS_DENIED_ERROR,
		gomysql.ER_COLUMNACCESS_DENIED_ERROR, gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, gomysql.ER_HOST_NOT_PRIVILEGED,
		gomysql.ER_ACCESS_DENIED_NO_PASSWORD_ERROR, gomysql.ER_MUST_CHANGE_PASSWORD_LOGIN,
		errAccountLocked, errAccountBlocked, errMariaDBBlocked, errMariaDBLocked, errInsecureTransport,
		// MySQL 8.4 plays an unknown user with a random plugin, which may be one that it has not loaded.
		gomysql.ER_PLUGIN_IS_NOT_LOADED:
		return true
	default:
		return false
	}
}

// RefusedConnection reports whether the server would not let the account log in,
// over its password or a limit on connections. Connections that are open still work.
func RefusedConnection(err error) bool {
	switch Code(err) {
	case gomysql.ER_ACCESS_DENIED_ERROR, gomysql.ER_MUST_CHANGE_PASSWORD_LOGIN,
		errAccountLocked, errAccountBlocked, errMariaDBBlocked, errMariaDBLocked:
		return true
	default:
		return lacksConnections(err)
	}
}

func lacksConnections(err error) bool {
	code := Code(err)
	return code == gomysql.ER_CON_COUNT_ERROR || code == gomysql.ER_TOO_MANY_USER_CONNECTIONS || code == gomysql.ER_USER_LIMIT_REACHED
}

// isPassing reports whether a query that failed may well succeed as it is.
func isPassing(err error) bool {
	const killed, timedOut, idleTimeout = 1927, 3024, 4031
	switch Code(err) {
	case 0, gomysql.ER_SERVER_SHUTDOWN, gomysql.ER_QUERY_INTERRUPTED, gomysql.ER_LOCK_WAIT_TIMEOUT, gomysql.ER_LOCK_DEADLOCK,
		gomysql.ER_TABLE_DEF_CHANGED, gomysql.ER_OUT_OF_RESOURCES, gomysql.ER_OUTOFMEMORY, killed, timedOut, idleTimeout:
		return true
	default:
		return RefusedConnection(err)
	}
}

const (
	errAccountLocked     = 3118
	errInsecureTransport = 3159
	// An account is blocked after too many wrong passwords.
	errAccountBlocked = 3955
	errMariaDBBlocked = 4150
	errMariaDBLocked  = 4151
)

// refusedLogin reports whether connecting failed over credentials or certificates.
func refusedLogin(err error) bool {
	_, authority := errors.AsType[x509.UnknownAuthorityError](err)
	_, hostname := errors.AsType[x509.HostnameError](err)
	_, invalid := errors.AsType[x509.CertificateInvalidError](err)
	return authority || hostname || invalid || Denied(err) || errors.Is(err, mysql.ErrNoTLS)
}

// refusedRequest is an error from after the login. Some servers report a missing privilege with the code of a wrong password.
type refusedRequest struct{ error }

func (r refusedRequest) Unwrap() error { return r.error }

var errTornFile = errors.New("a binlog file ends in half a transaction, as after a crash or a full disk")

// dumpFailure explains why the server stopped sending the binlog.
func (s *Server) dumpFailure(err error, at Point) error {
	says := func(text string) bool {
		return Code(err) == gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG && strings.Contains(err.Error(), text)
	}
	switch {
	case says("anonymous transaction"), says("GTID-transaction"):
		return s.gtidModeFailure(err, at, says("anonymous transaction"))
	case says("truncated in the middle of event"):
		return &Error{Kind: Gap, Cause: fmt.Errorf("%w: %w", errTornFile, err), At: at.String()}
	case says("same server_"), says("log is not open"), says("AUTO_POSITION mode"):
		// Another reader or a change of settings cut in. Connecting again shows what is so.
		return fmt.Errorf("read the binlog at %s: %w", at, err)
	case Code(err) == gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		return &Error{Kind: Gap, Cause: fmt.Errorf("the server cannot send the binlog from here, as happens once it has been purged or reset: %w", err), At: at.String()}
	case Denied(err) && RefusedConnection(err) && !errors.As(err, new(refusedRequest)):
		return &Error{Kind: Setup, Cause: fmt.Errorf("the server refused a new login as %q; check the password, and that the account is not locked: %w", s.source.User, err)}
	case Denied(err):
		return &Error{Kind: Setup, Cause: fmt.Errorf("read the binlog, which needs the REPLICATION SLAVE privilege: %w", err)}
	default:
		return fmt.Errorf("read the binlog at %s: %w", at, err)
	}
}
