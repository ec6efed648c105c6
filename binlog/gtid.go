package binlog

import (
	"fmt"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// gtid identifies a transaction. The zero value is "none".
type gtid struct {
	number uint64
	// MySQL's parts.
	source uuid.UUID
	tag    gomysql.Tag
	// MariaDB's parts.
	mariadb        bool
	domain, server uint32
}

func (g gtid) String() string {
	switch {
	case g.number == 0:
		return ""
	case g.mariadb:
		return fmt.Sprintf("%d-%d-%d", g.domain, g.server, g.number)
	case g.tag.String() != "":
		return fmt.Sprintf("%s:%s:%d", g.source, g.tag, g.number)
	default:
		return g.source.String() + ":" + strconv.FormatUint(g.number, 10)
	}
}

func (g gtid) addTo(set gomysql.GTIDSet) {
	switch set := set.(type) {
	case *gomysql.MariadbGTIDSet:
		set.Sets[g.domain] = &gomysql.MariadbGTID{DomainID: g.domain, ServerID: g.server, SequenceNumber: g.number}
	case *gomysql.MysqlGTIDSet:
		// Nearly every transaction extends its source's last interval.
		if spans := (*set)[g.source][g.tag]; len(spans) > 0 && spans[len(spans)-1].Stop == int64(g.number) {
			spans[len(spans)-1].Stop++
			return
		}
		set.AddGTIDWithTag(g.source, g.tag, int64(g.number))
	}
}

func (g gtid) in(set gomysql.GTIDSet) bool {
	switch set := set.(type) {
	case *gomysql.MariadbGTIDSet:
		last := set.Sets[g.domain]
		return last != nil && g.number <= last.SequenceNumber
	case *gomysql.MysqlGTIDSet:
		return (*set)[g.source][g.tag].Contain([]gomysql.Interval{{Start: int64(g.number), Stop: int64(g.number) + 1}})
	default:
		return false
	}
}

// compareHistory says whether a server's GTIDs share a source with the ones
// sent, and whether they include them all.
func compareHistory(mariadb bool, has, sent string) (related, complete bool, err error) {
	if mariadb {
		return compareMariaDB(has, sent)
	}
	hasSet, err := gomysql.ParseMysqlGTIDSet(has)
	if err != nil {
		return false, false, err
	}
	sentSet, err := gomysql.ParseMysqlGTIDSet(sent)
	if err != nil {
		return false, false, err
	}
	for source := range *sentSet.(*gomysql.MysqlGTIDSet) {
		related = related || strings.Contains(has, source.String())
	}
	return related, hasSet.Contain(sentSet), nil
}

// A MariaDB sequence number says nothing by itself: a promoted replica that
// was behind gives the same numbers to other transactions, under its own server id.
func compareMariaDB(has, sent string) (related, complete bool, err error) {
	latest := map[[2]uint32]uint64{}
	for text := range strings.FieldsFuncSeq(has, isComma) {
		g, err := gomysql.ParseMariadbGTID(text)
		if err != nil {
			return false, false, err
		}
		latest[[2]uint32{g.DomainID, g.ServerID}] = g.SequenceNumber
	}
	complete = true
	for text := range strings.FieldsFuncSeq(sent, isComma) {
		g, err := gomysql.ParseMariadbGTID(text)
		if err != nil {
			return false, false, err
		}
		number, ok := latest[[2]uint32{g.DomainID, g.ServerID}]
		related, complete = related || ok, complete && number >= g.SequenceNumber
	}
	return related, complete, nil
}

func isComma(r rune) bool { return r == ',' }

// cursor is a [Point] that moves.
type cursor struct {
	place Point
	// set is nil when the point goes by file and offset.
	set gomysql.GTIDSet
}

func (s *Server) cursor(p Point) (*cursor, error) {
	c := &cursor{place: p}
	if p.ByGTID {
		var err error
		if c.set, err = gomysql.ParseGTIDSet(s.flavor(), p.GTIDs); err != nil {
			return nil, &Error{Kind: Foreign, Cause: fmt.Errorf("this is no GTID set of %s %s: %w", s.flavor(), s.Version, err), At: p.String()}
		}
	}
	return c, nil
}

func (c *cursor) point() Point {
	p := c.place
	if p.ByGTID = c.set != nil; p.ByGTID {
		p.GTIDs = c.set.String()
	}
	return p
}

// covers reports whether c is at or past other.
func (c *cursor) covers(other *cursor) bool {
	if other.set != nil {
		return c.set != nil && c.set.Contain(other.set)
	}
	return c.place.Compare(other.place) >= 0
}
