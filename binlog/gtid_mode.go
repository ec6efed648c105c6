package binlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/internal/sqlrows"
)

// gtidModes are MySQL's values of gtid_mode, through which a running server can move only one step at a time.
// Under ON the server refuses to send a transaction that has no GTID, and under OFF a transaction that has one.
var gtidModes = []string{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"}

// EnableGTIDs returns instructions, for a person, that turn GTIDs on in a running MySQL server
// with no loss to the readers of its binlog. It changes nothing itself.
func (s *Server) EnableGTIDs() string {
	set := "SET GLOBAL "
	if s.hasSetPersist() {
		set = "SET PERSIST "
	}
	steps := []string{set + "enforce_gtid_consistency = ON;"}
	current := slices.Index(gtidModes, s.Settings["gtid_mode"])
	for _, mode := range gtidModes[current+1:] {
		if mode == "ON" {
			steps = append(steps, "then, only after every tailer and replica has run and caught up:")
		}
		steps = append(steps, set+"gtid_mode = "+mode+";")
	}
	if !s.hasSetPersist() {
		steps = append(steps, "and put enforce_gtid_consistency=ON and gtid_mode=ON under [mysqld] in my.cnf")
	}
	return strings.Join(steps, " ")
}

// gtidsOffError explains the server's refusal, under gtid_mode=OFF, to send a transaction that has a GTID.
func gtidsOffError(at Point) error {
	return &Error{
		Kind: Setup,
		At:   at.String(),
		Cause: errors.New("the binlog still holds unread transactions from before GTIDs were switched off, " +
			"and under gtid_mode=OFF the server does not send them"),
		Remedy: "run SET GLOBAL gtid_mode = OFF_PERMISSIVE; start again, and set it back to OFF after catching up",
	}
}

// explainAnonymousTransaction explains the server's refusal to send a transaction that has no GTID.
func (s *Server) explainAnonymousTransaction(refusal error, at Point) error {
	askedByGTID := strings.Contains(refusal.Error(), "AUTO_POSITION")
	if askedByGTID && s.gtidsMayBeOff() {
		return fmt.Errorf("at %s: gtid_mode is no longer ON, so reading goes on by file and offset", at)
	}
	return &Error{
		Kind: Setup,
		At:   at.String(),
		Cause: errors.New("the binlog still holds unread transactions from before GTIDs were switched on, " +
			"and under gtid_mode=ON the server does not send them"),
		Remedy: "run SET GLOBAL gtid_mode = ON_PERMISSIVE; start again, and set it back to ON after catching up",
	}
}

// gtidsMayBeOff reports whether gtid_mode is no longer ON. It also reports
// true if the query fails, because connecting again then settles the question.
func (s *Server) gtidsMayBeOff() bool {
	mode, err := s.monitor.query(s.monitor.ctx, "SELECT @@GLOBAL.gtid_mode")
	return err != nil || mode[0][0] != "ON"
}

// startTrackingGTIDs handles the event at the head of each file that lists all earlier transactions.
// If the stream's position is by file and offset so far, it becomes a position by GTID.
func (s *Stream) startTrackingGTIDs(e *event) error {
	if s.read.gtids != nil {
		return nil
	}
	if s.server.MariaDB {
		var list replication.MariadbGTIDListEvent
		if list.Decode(e.body) != nil {
			return s.malformed(e)
		}
		s.read.gtids = &gomysql.MariadbGTIDSet{Sets: map[uint32]*gomysql.MariadbGTID{}}
		for _, id := range list.GTIDs { // each domain's latest GTID comes last
			gtid{domain: id.DomainID, server: id.ServerID, number: id.SequenceNumber}.addTo(s.read.gtids)
		}
		return nil
	}
	onlyGTIDs, err := s.onlyGTIDsFollow()
	if err != nil || !onlyGTIDs {
		return err
	}
	previous, err := gomysql.DecodeMysqlGTIDSet(e.body)
	if err != nil {
		return s.malformed(e)
	}
	s.read.gtids = previous
	return nil
}

// onlyGTIDsFollow reports, at the head of a file, whether every later transaction has a GTID.
// Each change of gtid_mode starts a new file, so that is certain only in the server's latest file.
func (s *Stream) onlyGTIDsFollow() (bool, error) {
	file := s.file()
	return runOnMonitor(s.Context(), s.server.monitor, func(ctx context.Context, conn *sql.Conn) (bool, error) {
		mode, err := sqlrows.AllText(ctx, conn, "SELECT @@GLOBAL.gtid_mode")
		if err != nil || mode[0][0] != "ON" {
			return false, err
		}
		status, err := s.server.readStatus(ctx, conn)
		if err != nil {
			return false, err
		}
		return status.end.File == file, nil
	})
}
