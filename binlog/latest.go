package binlog

import (
	"context"
	"fmt"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// Latest returns a point after every transaction that has committed on q's
// server. It is for [Point.Covers], not for starting a stream. Where the server
// has GTIDs it takes one query and no privilege; otherwise REPLICATION CLIENT.
func Latest(ctx context.Context, q Querier) (Point, error) {
	rows, err := query(ctx, q, "SELECT /*!50700 @@server_uuid, @@gtid_mode = 'ON', @@GLOBAL.gtid_executed */ /*M! @@server_id, 1, @@gtid_binlog_pos */")
	if err != nil {
		return Point{}, fmt.Errorf("read the server's position: %w", err)
	}
	if rows[0][1] == "1" {
		return Point{Server: rows[0][0], ByGTID: true, GTIDs: strings.ReplaceAll(rows[0][2], "\n", "")}, nil
	}
	s := Server{ID: rows[0][0]}
	status, err := s.findStatus(ctx, q)
	if err != nil {
		return Point{}, err
	}
	return s.place(status)
}

// Covers reports whether every transaction before other is before p too.
// It fails if other's GTIDs are malformed.
func (p Point) Covers(other Point) (bool, error) {
	if !other.ByGTID {
		return p.Server == other.Server && p.Compare(other) >= 0, nil
	}
	// MySQL's GTIDs have a colon, and MariaDB's have none.
	flavor := gomysql.MariaDBFlavor
	if strings.Contains(other.GTIDs, ":") {
		flavor = gomysql.MySQLFlavor
	}
	want, err := gomysql.ParseGTIDSet(flavor, other.GTIDs)
	if err != nil {
		return false, err
	}
	has, err := gomysql.ParseGTIDSet(flavor, p.GTIDs)
	return want.IsEmpty() || err == nil && has.Contain(want), nil
}
