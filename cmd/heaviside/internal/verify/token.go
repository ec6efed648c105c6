package verify

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/sqlrows"
	"heaviside/internal/writetoken"
)

// querier is a [sql.DB] or a [sql.Tx].
type querier interface {
	sqlrows.Querier
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// threadIDsAndSpace matches what must be removed from gtid_owned to leave a GTID
// set: the "#THREAD" after each GTID, and white space.
var threadIDsAndSpace = regexp.MustCompile(`#\d+|\s`)

// currentToken returns a write token that covers every transaction whose rows are visible.
//
// MySQL makes a transaction's rows visible a moment before it moves the GTID from
// gtid_owned to gtid_executed, so the token includes both. MariaDB has no gtid_owned.
func currentToken(ctx context.Context, db querier) (string, error) {
	var owned string
	if err := db.QueryRowContext(ctx, "SELECT /*!50700 @@GLOBAL.gtid_owned */ /*M! '' */").Scan(&owned); err != nil {
		return "", fmt.Errorf("read the server's position: %w", err)
	}
	point, err := binlog.Latest(ctx, db)
	if binlog.Denied(err) {
		return "", fmt.Errorf("%w; on a server without GTIDs, verify needs REPLICATION CLIENT", err)
	}
	if err != nil {
		return "", err
	}
	if point.ByGTID && owned != "" {
		point.GTIDs = strings.TrimPrefix(point.GTIDs+","+threadIDsAndSpace.ReplaceAllString(owned, ""), ",")
	}
	return writetoken.Encode(point), nil
}
