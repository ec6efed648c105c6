package binlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// firstOffset is where a binlog file's events begin.
const firstOffset = 4

// Point is a place in the binlog.
type Point struct {
	// Server is the [Server.ID] that File and Offset belong to.
	Server string `json:"server"`
	File   string `json:"file,omitempty"`
	Offset uint64 `json:"offset,omitempty"`
	// FileTime is when File was begun, if known. It tells the file from a later one of the same name.
	FileTime uint32 `json:"file_time,omitempty"`
	// ByGTID says that GTIDs, the set of all transactions before the point,
	// is what counts. Such a point holds on any server with the same history.
	ByGTID bool   `json:"by_gtid,omitempty"`
	GTIDs  string `json:"gtids,omitempty"`
}

func (p Point) String() string {
	if p.ByGTID {
		return fmt.Sprintf("GTID set %q", p.GTIDs)
	}
	return fmt.Sprintf("%s:%d", p.File, p.Offset)
}

// Compare orders two points of one server by file and offset.
func (p Point) Compare(other Point) int {
	// The file's number grows past its six digits.
	return cmp.Or(cmp.Compare(len(p.File), len(other.File)), strings.Compare(p.File, other.File), cmp.Compare(p.Offset, other.Offset))
}

// Position is all that a stream needs to resume.
type Position struct {
	// Emitted is the end of what has been handed over.
	Emitted Point `json:"emitted"`
	// Reread is where reading must begin. It trails Emitted while an XA
	// transaction is prepared, whose rows were logged before its commit.
	Reread Point `json:"reread"`
}

// At is the position of a point between two transactions.
func At(p Point) Position { return Position{Emitted: p, Reread: p} }

// Within is the position of any offset in a file, even one inside a
// transaction, of which only the events from that offset on are handed over.
func (s *Server) Within(file string, offset uint64) Position {
	return Position{
		Emitted: Point{Server: s.ID, File: file, Offset: offset},
		Reread:  Point{Server: s.ID, File: file, Offset: firstOffset},
	}
}

func (s *Server) flavor() string {
	if s.MariaDB {
		return gomysql.MariaDBFlavor
	}
	return gomysql.MySQLFlavor
}

// Owns returns nil if the stream can go on from pos on this server.
func (s *Server) Owns(ctx context.Context, pos Position) error {
	for _, p := range []Point{pos.Reread, pos.Emitted} {
		if !p.ByGTID && p.Server != s.ID {
			return &Error{Kind: Foreign, Cause: fmt.Errorf("the position is on server %s, but %s is server %s, and without GTIDs a position holds on one server only",
				p.Server, s.Addr, s.ID), At: p.String()}
		}
	}
	if !pos.Emitted.ByGTID {
		return nil
	}
	if s.hasHistory(ctx, pos.Emitted) == nil {
		return nil
	}
	// A transaction is sent a moment before it counts as executed.
	time.Sleep(500 * time.Millisecond)
	return s.hasHistory(ctx, pos.Emitted)
}

func (s *Server) hasHistory(ctx context.Context, p Point) error {
	foreign := func(why string) error {
		return &Error{Kind: Foreign, Cause: fmt.Errorf("the position is from server %s, and %s (server %s) %s", p.Server, s.Addr, s.ID, why), At: p.String()}
	}
	if !s.GTIDs && !s.hasFileOf(p) {
		return foreign("has gtid_mode " + s.Settings["gtid_mode"])
	}
	variable := "gtid_executed"
	if s.MariaDB {
		variable = "gtid_binlog_state" // the last GTID of each domain and server
	}
	rows, err := query(ctx, s.DB, "SELECT @@GLOBAL."+variable)
	if err != nil {
		return fmt.Errorf("read %s: %w", variable, err)
	}
	has := strings.ReplaceAll(rows[0][0], "\n", "")
	related, complete, err := compareHistory(s.MariaDB, has, p.GTIDs)
	switch {
	case err != nil || !related && p.Server != s.ID:
		return foreign(fmt.Sprintf("has another history, %q", has))
	case complete:
		return nil
	}
	behind := fmt.Errorf("%s lacks transactions that were already sent; it has %q", s.Addr, has)
	if s.ReadOnly && p.Server != s.ID {
		return errors.Join(behind, errors.New("it is read-only, so it may yet catch up"))
	}
	return &Error{Kind: Gap, Cause: behind, At: p.String()}
}
