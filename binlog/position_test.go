package binlog

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"
)

func TestCompareHistory(t *testing.T) {
	const a, b = "11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222"
	for _, c := range []struct {
		mariadb           bool
		executed, emitted string
		related, complete bool
	}{
		{false, a + ":1-9," + b + ":1-3", a + ":1-9", true, true},
		{false, a + ":1-8," + b + ":1-3", a + ":1-9", true, false},
		{false, a + ":1-9", a + ":1-9:tag:1", true, false},
		{false, b + ":1-9", a + ":1", false, false},
		{true, "0-1-9,0-2-12", "0-1-9", true, true},
		{true, "0-1-8,0-2-12", "0-1-9", true, false}, // a promoted replica has reused number 9
		{true, "0-2-12", "0-1-9", false, false},
	} {
		related, complete, err := compareHistory(c.mariadb, c.executed, c.emitted)
		if related != c.related || complete != c.complete || err != nil {
			t.Errorf("%+v: got %t, %t, %v", c, related, complete, err)
		}
	}
}

func TestFileNumbersGrowPastSixDigits(t *testing.T) {
	if (Point{File: "binlog.1000000", Offset: 4}).Compare(Point{File: "binlog.999999", Offset: 900}) <= 0 {
		t.Fatal("the later file compares as earlier")
	}
}

func TestAdvanceOffset(t *testing.T) {
	const fourGiB = 1 << 32
	for name, c := range map[string]struct {
		from       uint64
		header     replication.EventHeader
		start, end uint64
	}{
		"past 4 GiB":                  {fourGiB - 10, replication.EventHeader{EventSize: 30, LogPos: 20}, fourGiB - 10, fourGiB + 20},
		"no offset in the header":     {100, replication.EventHeader{EventSize: 30}, 100, 130},
		"after transactions left out": {100, replication.EventHeader{EventSize: 30, LogPos: 900}, 870, 900},
	} {
		s := Stream{offset: c.from}
		start := s.advanceOffset(&c.header)
		if start != c.start || s.offset != c.end {
			t.Errorf("%s: the event runs from %d to %d", name, start, s.offset)
		}
	}
}

func TestEventsThatMayHideChangesStopTheStream(t *testing.T) {
	for kind, want := range map[replication.EventType]string{replication.INCIDENT_EVENT: "incident", 172: "type 172"} {
		s := Stream{read: &pointTracker{coordinates: Point{File: "binlog.000007"}}}
		err := s.handleEvent(&event{kind: kind, offset: 55})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "binlog.000007:55") {
			t.Errorf("%s gives %v", kind, err)
		}
	}
}
