package binlog

import (
	"crypto/x509"
	"errors"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"
)

// These are the servers' error numbers for which go-mysql has no constant.
const (
	codeConnectionKilled  = 1927
	codeQueryTimeout      = 3024
	codeAccountLocked     = 3118
	codeInsecureTransport = 3159
	codeAccountBlocked    = 3955 // after too many wrong passwords
	codeIdleTimeout       = 4031
	codeMariaDBBlocked    = 4150
	codeMariaDBLocked     = 4151
)

// Code returns the server's error number, or 0 if err did not come from the server.
func Code(err error) uint16 {
	if driverErr, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return driverErr.Number
	}
	if replicationErr, ok := errors.AsType[*gomysql.MyError](err); ok {
		return replicationErr.Code
	}
	return 0
}

// Missing reports whether err says that a table or its database does not exist.
func Missing(err error) bool {
	code := Code(err)
	return code == gomysql.ER_NO_SUCH_TABLE || code == gomysql.ER_BAD_DB_ERROR
}

// Denied reports whether err says that the account may not log in, or lacks a privilege.
func Denied(err error) bool {
	switch Code(err) {
	case gomysql.ER_ACCESS_DENIED_ERROR, gomysql.ER_DBACCESS_DENIED_ERROR, gomysql.ER_TABLEACCESS_DENIED_ERROR,
		gomysql.ER_COLUMNACCESS_DENIED_ERROR, gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, gomysql.ER_HOST_NOT_PRIVILEGED,
		gomysql.ER_ACCESS_DENIED_NO_PASSWORD_ERROR, gomysql.ER_MUST_CHANGE_PASSWORD_LOGIN,
		codeAccountLocked, codeAccountBlocked, codeMariaDBBlocked, codeMariaDBLocked, codeInsecureTransport,
		// For an unknown user, MySQL 8.4 picks an authentication plugin at random, which may be one that is not loaded.
		gomysql.ER_PLUGIN_IS_NOT_LOADED:
		return true
	default:
		return false
	}
}

// RefusedConnection reports whether err says that the server refused a new login, because of the password,
// a locked account or a limit on connections. Connections that are already open still work.
func RefusedConnection(err error) bool {
	switch Code(err) {
	case gomysql.ER_ACCESS_DENIED_ERROR, gomysql.ER_MUST_CHANGE_PASSWORD_LOGIN,
		codeAccountLocked, codeAccountBlocked, codeMariaDBBlocked, codeMariaDBLocked:
		return true
	default:
		return AtConnectionLimit(err)
	}
}

// AtConnectionLimit reports whether the server, or the account, has as many connections as it may have.
func AtConnectionLimit(err error) bool {
	code := Code(err)
	return code == gomysql.ER_CON_COUNT_ERROR || code == gomysql.ER_TOO_MANY_USER_CONNECTIONS || code == gomysql.ER_USER_LIMIT_REACHED
}

// isTransient reports whether a query that failed may succeed if it is simply sent again.
func isTransient(err error) bool {
	const notFromServer = 0
	switch Code(err) {
	case notFromServer, gomysql.ER_SERVER_SHUTDOWN, gomysql.ER_QUERY_INTERRUPTED, gomysql.ER_LOCK_WAIT_TIMEOUT, gomysql.ER_LOCK_DEADLOCK,
		gomysql.ER_TABLE_DEF_CHANGED, gomysql.ER_OUT_OF_RESOURCES, gomysql.ER_OUTOFMEMORY,
		codeConnectionKilled, codeQueryTimeout, codeIdleTimeout:
		return true
	default:
		return RefusedConnection(err)
	}
}

// isLoginRefusal reports whether connecting failed because of credentials or certificates.
func isLoginRefusal(err error) bool {
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	_, wrongHostName := errors.AsType[x509.HostnameError](err)
	_, invalidCertificate := errors.AsType[x509.CertificateInvalidError](err)
	return unknownAuthority || wrongHostName || invalidCertificate || Denied(err) || errors.Is(err, mysql.ErrNoTLS)
}
