package binlog

import (
	"cmp"
	"fmt"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// firstOffset is the offset of a binlog file's first event, after the magic number.
const firstOffset = 4

// Point is one location in the binlog, given by file and offset, by GTID set, or by both.
type Point struct {
	// Server is the [Server.ID] of the server that File and Offset belong to.
	Server string `json:"server"`
	File   string `json:"file,omitempty"`
	// Offset is a byte offset in File.
	Offset uint64 `json:"offset,omitempty"`
	// FileTime is when File was created, in Unix seconds, or 0 if that is unknown.
	// It tells the file from a later one of the same name, after the binlog has been reset.
	FileTime uint32 `json:"file_time,omitempty"`
	// ByGTID says that GTIDs defines the point. Such a point is valid on any server with the same history.
	ByGTID bool `json:"by_gtid,omitempty"`
	// GTIDs is the set of all transactions before the point, in the server's notation.
	GTIDs string `json:"gtids,omitempty"`
}

// String returns the GTID set if that defines the point, and otherwise "file:offset".
func (p Point) String() string {
	if p.ByGTID {
		return fmt.Sprintf("GTID set %q", p.GTIDs)
	}
	return fileOffset(p.File, p.Offset)
}

// Compare orders two points of one server by file and offset, as [cmp.Compare] does. It ignores their GTIDs.
func (p Point) Compare(other Point) int {
	// The names' lengths come first, because a file's number can grow past its six digits.
	return cmp.Or(cmp.Compare(len(p.File), len(other.File)), strings.Compare(p.File, other.File), cmp.Compare(p.Offset, other.Offset))
}

// Covers reports whether every transaction before other is before p too. Unlike [Point.Compare] it
// uses GTIDs if other has them, and so works across servers. It fails if other's GTIDs are malformed.
func (p Point) Covers(other Point) (bool, error) {
	if !other.ByGTID {
		return p.Server == other.Server && p.Compare(other) >= 0, nil
	}
	// MySQL's GTIDs have a colon, and MariaDB's have none.
	flavor := gomysql.MariaDBFlavor
	if strings.Contains(other.GTIDs, ":") {
		flavor = gomysql.MySQLFlavor
	}
	wanted, err := gomysql.ParseGTIDSet(flavor, other.GTIDs)
	if err != nil {
		return false, err
	}
	if wanted.IsEmpty() {
		return true, nil
	}
	own, err := gomysql.ParseGTIDSet(flavor, p.GTIDs)
	return err == nil && own.Contain(wanted), nil
}

// Position is all that a stream needs in order to resume. Its two points are usually the same.
type Position struct {
	// Emitted is the end of the last transaction that was emitted. Nothing before it is emitted again.
	Emitted Point `json:"emitted"`
	// Reread is where reading must begin. It is before Emitted while an XA transaction is prepared
	// but not yet committed, because the server logs such a transaction's rows when it is prepared.
	Reread Point `json:"reread"`
}

// At returns the position of a point that lies between two transactions, such as one from [Server.End].
func At(p Point) Position { return Position{Emitted: p, Reread: p} }

// Within returns the position of any offset in one of this server's files, even an offset inside a transaction.
// The stream reads the file from its start, and emits only the events from that offset on.
func (s *Server) Within(file string, offset uint64) Position {
	return Position{
		Emitted: Point{Server: s.ID, File: file, Offset: offset},
		Reread:  Point{Server: s.ID, File: file, Offset: firstOffset},
	}
}

// pointTracker is a [Point] that a stream moves forward. It keeps the GTID set
// in parsed form, so that adding a transaction to it is cheap.
type pointTracker struct {
	// coordinates holds the server, file and offset. Its GTID fields are not kept up to date.
	coordinates Point
	// gtids is nil while the point is defined by file and offset.
	gtids gomysql.GTIDSet
}

func (s *Server) newTracker(start Point) (*pointTracker, error) {
	if !start.ByGTID {
		return &pointTracker{coordinates: start}, nil
	}
	gtids, err := gomysql.ParseGTIDSet(s.flavor(), start.GTIDs)
	if err != nil {
		return nil, &Error{Kind: Foreign, At: start.String(), Cause: fmt.Errorf("this is no GTID set of %s %s: %w", s.flavor(), s.Version, err)}
	}
	return &pointTracker{coordinates: start, gtids: gtids}, nil
}

func (t *pointTracker) point() Point {
	point := t.coordinates
	point.ByGTID = t.gtids != nil
	if point.ByGTID {
		point.GTIDs = t.gtids.String()
	}
	return point
}

// covers reports whether t is at or past other.
func (t *pointTracker) covers(other *pointTracker) bool {
	if other.gtids != nil {
		return t.gtids != nil && t.gtids.Contain(other.gtids)
	}
	return t.coordinates.Compare(other.coordinates) >= 0
}
