package binlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// gtidModes are MySQL's values of gtid_mode. A running server moves one step at a time.
// Under ON it refuses to send a transaction that has no GTID, and under OFF one that has.
var gtidModes = []string{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"}

// EnableGTIDs returns the steps that turn GTIDs on in a running MySQL server, with no loss to its readers.
func (s *Server) EnableGTIDs() string {
	set := "SET GLOBAL "
	if s.persists() {
		set = "SET PERSIST "
	}
	steps := []string{set + "enforce_gtid_consistency = ON;"}
	for _, mode := range gtidModes[slices.Index(gtidModes, s.Settings["gtid_mode"])+1:] {
		if mode == "ON" {
			steps = append(steps, "then, only after every tailer and replica has run and caught up:")
		}
		steps = append(steps, set+"gtid_mode = "+mode+";")
	}
	if !s.persists() {
		steps = append(steps, "and put enforce_gtid_consistency=ON and gtid_mode=ON under [mysqld] in my.cnf")
	}
	return strings.Join(steps, " ")
}

// gtidModeFailure explains the server's refusal of a transaction that was logged
// under another gtid_mode. anonymous says that the transaction has no GTID.
func (s *Server) gtidModeFailure(refusal error, at Point, anonymous bool) error {
	switch {
	case !anonymous:
		return &Error{
			Kind: Setup, At: at.String(),
			Cause:  errors.New("the binlog still holds unread transactions from before GTIDs were switched off, and under gtid_mode=OFF the server does not send them"),
			Remedy: "run SET GLOBAL gtid_mode = OFF_PERMISSIVE; start again, and set it back to OFF after catching up",
		}
	case strings.Contains(refusal.Error(), "AUTO_POSITION") && s.gtidsWereSwitchedOff():
		return fmt.Errorf("at %s: gtid_mode is no longer ON, so reading goes on by file and offset", at)
	default:
		return &Error{
			Kind: Setup, At: at.String(),
			Cause:  errors.New("the binlog still holds unread transactions from before GTIDs were switched on, and under gtid_mode=ON the server does not send them"),
			Remedy: "run SET GLOBAL gtid_mode = ON_PERMISSIVE; start again, and set it back to ON after catching up",
		}
	}
}

// gtidsWereSwitchedOff also says yes when it cannot ask, since connecting again then settles it.
func (s *Server) gtidsWereSwitchedOff() bool {
	mode, err := s.monitor.query(s.monitor.ctx, "SELECT @@GLOBAL.gtid_mode")
	return err != nil || mode[0][0] != "ON"
}

// onlyGTIDsFollow reports, at the head of a file, whether every later transaction has a GTID.
// Each change of gtid_mode starts a new file, so that is certain only in the latest one.
func (s *Stream) onlyGTIDsFollow() (bool, error) {
	file := s.read.place.File
	return monitored(s.dump.ctx, s.server.monitor, func(ctx context.Context, conn *sql.Conn) (bool, error) {
		mode, err := query(ctx, conn, "SELECT @@GLOBAL.gtid_mode")
		if err != nil || mode[0][0] != "ON" {
			return false, err
		}
		status, err := s.server.status(ctx, conn)
		return err == nil && status[0] == file, err
	})
}

// hasFileOf reports whether a point by GTID can also be found by its file and offset.
func (s *Server) hasFileOf(p Point) bool {
	return !s.MariaDB && p.Server == s.ID && p.File != ""
}

// resume opens the main stream. Asked by GTID, the server passes over files that hold
// no unread GTID, and with them all that was written while GTIDs were switched off.
// If it does pass over a file that it still has, resume asks by file and offset instead.
func (s *Server) resume(ctx context.Context, from Position, opts Options) (*Stream, error) {
	stream, err := s.open(ctx, from, opts, s.source.ReplicaID)
	start := from.Reread
	if err != nil || !start.ByGTID || !s.hasFileOf(start) || start.Compare(Point{File: stream.read.place.File}) >= 0 {
		return stream, err
	}
	stream.Close()
	stream, err = s.openBy(ctx, from, opts, s.source.ReplicaID, false)
	if fault, ok := errors.AsType[*Error](err); ok && fault.Kind == Gap {
		return s.open(ctx, from, opts, s.source.ReplicaID)
	}
	return stream, err
}
