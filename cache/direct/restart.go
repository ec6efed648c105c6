package direct

import (
	"context"
	"fmt"
	"strconv"

	"heaviside/binlog"
	"heaviside/internal/sqlrows"
)

// serverRun identifies a stretch of one server's life in which its binlog only grows.
//
// A position proves little beyond that stretch. A server that is restored from a backup, or whose binlog is reset, uses the
// same file names, offsets and GTIDs again for other transactions. One that ran without a binlog for a while shows no gap.
type serverRun struct {
	serverID string
	// The server started between these two Unix times of its own clock.
	earliestStart, latestStart int64
	// resets counts the RESET statements since then.
	resets int64
}

func readServerRun(ctx context.Context, server *binlog.Server) (serverRun, error) {
	const status = "SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'Com_reset')"
	values := map[string]int64{}
	for _, query := range []string{"SELECT 'before', UNIX_TIMESTAMP()", status, "SELECT 'after', UNIX_TIMESTAMP()"} {
		err := sqlrows.EachText(ctx, server.DB, query, nil, func(cells []string) {
			values[cells[0]], _ = strconv.ParseInt(cells[1], 10, 64) // they are all integers
		})
		if err != nil {
			return serverRun{}, fmt.Errorf("ask when the server started: %w", err)
		}
	}
	uptime := values["Uptime"]
	return serverRun{
		serverID: server.ID, earliestStart: values["before"] - uptime, latestStart: values["after"] - uptime, resets: values["Com_reset"],
	}, nil
}

// breakSince says what has ended an earlier run of the same server. It returns "" if that run goes on, or was another server's.
func (r serverRun) breakSince(earlier serverRun) string {
	switch {
	case r.serverID != earlier.serverID:
		return ""
	case r.earliestStart > earlier.latestStart || r.latestStart < earlier.earliestStart:
		return "the server has restarted, and may have been restored from a backup"
	case r.resets != earlier.resets:
		return "the server has run a RESET statement, which may have replaced its binlog"
	default:
		return ""
	}
}
