package tailer

import (
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/services/tailer/status"
)

func TestHandBackIsRefusedUnlessExact(t *testing.T) {
	point := binlog.Point{File: "binlog.000002", Offset: 900}
	exact := &checkpoint{Position: binlog.At(point)}
	if err := checkHandBack(&status.Status{SnapshotCounts: status.SnapshotCounts{Complete: 2}}, exact); err != nil {
		t.Error(err)
	}
	prepared := binlog.Position{Emitted: point, Reread: binlog.Point{File: point.File, Offset: 400}}
	for _, test := range []struct {
		want    string
		tailers status.Status
		stored  *checkpoint
	}{
		{"is running", status.Status{Leader: new(status.Instance)}, exact},
		{"is running", status.Status{Standbys: make([]status.Instance, 1)}, exact},
		{"no stored position", status.Status{}, nil},
		{"in a snapshot", status.Status{SnapshotCounts: status.SnapshotCounts{Queued: 1}}, exact},
		{"XA transaction", status.Status{}, &checkpoint{Position: prepared}},
		{"inside a transaction", status.Status{}, &checkpoint{Position: exact.Position, Partial: map[string]rowsByTable{"id": {}}}},
		{"no binlog file", status.Status{}, &checkpoint{Position: binlog.At(binlog.Point{ByGTID: true, GTIDs: "0-1-9"})}},
	} {
		if err := checkHandBack(&test.tailers, test.stored); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v; want %q", err, test.want)
		}
	}
}
