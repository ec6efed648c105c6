package binlog

import (
	"fmt"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// gtid is a transaction's global id. The zero value means that the transaction has none.
type gtid struct {
	number uint64

	// MySQL writes a GTID as source:number or source:tag:number.
	source uuid.UUID
	tag    gomysql.Tag

	// MariaDB writes a GTID as domain-server-number.
	mariadb        bool
	domain, server uint32
}

func (g gtid) String() string { return new(gtidTexts).of(g) }

// prefix returns the text that goes before the number.
func (g gtid) prefix() string {
	switch {
	case g.mariadb:
		return fmt.Sprintf("%d-%d-", g.domain, g.server)
	case g.tag.String() != "":
		return fmt.Sprintf("%s:%s:", g.source, g.tag)
	default:
		return g.source.String() + ":"
	}
}

// gtidTexts makes the texts of GTIDs. It cuts them from shared blocks, so that a transaction costs no allocation of its own.
type gtidTexts struct {
	// prefix is that of origin, which is the latest GTID without its number.
	origin gtid
	prefix string
	block  strings.Builder
}

const gtidBlockBytes = 8 << 10

// of returns "" for the zero gtid.
func (t *gtidTexts) of(g gtid) string {
	if g.number == 0 {
		return ""
	}
	var digits [20]byte
	number := strconv.AppendUint(digits[:0], g.number, 10)
	g.number = 0
	if t.prefix == "" || g != t.origin {
		t.origin, t.prefix = g, g.prefix()
	}
	if t.block.Len()+len(t.prefix)+len(number) > t.block.Cap() {
		t.block.Reset()
		t.block.Grow(gtidBlockBytes)
	}
	start := t.block.Len()
	t.block.WriteString(t.prefix)
	t.block.Write(number)
	return t.block.String()[start:]
}

func (g gtid) addTo(set gomysql.GTIDSet) {
	switch set := set.(type) {
	case *gomysql.MariadbGTIDSet:
		set.Sets[g.domain] = &gomysql.MariadbGTID{DomainID: g.domain, ServerID: g.server, SequenceNumber: g.number}
	case *gomysql.MysqlGTIDSet:
		// Nearly every transaction extends its source's last interval, which is cheaper than the general case.
		intervals := (*set)[g.source][g.tag]
		if last := len(intervals) - 1; last >= 0 && intervals[last].Stop == int64(g.number) {
			intervals[last].Stop++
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

// compareHistory compares the GTIDs that a server has executed with those that a stream has emitted.
// related says that the two sets have a source in common, and complete that the server has all the emitted ones.
func compareHistory(mariadb bool, executed, emitted string) (related, complete bool, err error) {
	if mariadb {
		return compareMariaDBHistory(executed, emitted)
	}
	return compareMySQLHistory(executed, emitted)
}

func compareMySQLHistory(executed, emitted string) (related, complete bool, err error) {
	executedSet, err := gomysql.ParseMysqlGTIDSet(executed)
	if err != nil {
		return false, false, err
	}
	emittedSet, err := gomysql.ParseMysqlGTIDSet(emitted)
	if err != nil {
		return false, false, err
	}
	for source := range *emittedSet.(*gomysql.MysqlGTIDSet) {
		if strings.Contains(executed, source.String()) {
			related = true
		}
	}
	return related, executedSet.Contain(emittedSet), nil
}

// compareMariaDBHistory compares by domain and server, because a sequence number proves nothing by itself.
// A replica that was behind when it was promoted gives the same numbers to other transactions, under its own server id.
func compareMariaDBHistory(executed, emitted string) (related, complete bool, err error) {
	type origin struct{ domain, server uint32 }
	lastExecuted := map[origin]uint64{}
	for text := range strings.FieldsFuncSeq(executed, isComma) {
		id, err := gomysql.ParseMariadbGTID(text)
		if err != nil {
			return false, false, err
		}
		lastExecuted[origin{id.DomainID, id.ServerID}] = id.SequenceNumber
	}
	complete = true
	for text := range strings.FieldsFuncSeq(emitted, isComma) {
		id, err := gomysql.ParseMariadbGTID(text)
		if err != nil {
			return false, false, err
		}
		last, known := lastExecuted[origin{id.DomainID, id.ServerID}]
		if known {
			related = true
		}
		if last < id.SequenceNumber {
			complete = false
		}
	}
	return related, complete, nil
}

func isComma(r rune) bool { return r == ',' }
