package takeover

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/binlog"
)

func TestOffsetInRESTBody(t *testing.T) {
	const body = `{"offsets":[{"partition":{"server":"other"},"offset":{"file":"x","pos":1}},{"partition":{"server":"shop"},
		"offset":{"ts_sec":1,"file":"binlog.000003","pos":5000000000,"gtids":"0-1-16","row":1,"server_id":9,"event":3,"transaction_id":null}}]}`
	offset, err := offsetIn([]byte(body), "shop")
	want := binlog.Cursor{File: "binlog.000003", Offset: 5_000_000_000, GTIDs: "0-1-16", Events: 3, Rows: 1, ServerID: 9}
	if err != nil || offset.Cursor(false) != want {
		t.Errorf("got %v and %v", offset, err)
	}
	for text, cause := range map[string]string{
		`{"file":"binlog.000003","pos":4}`: "is not the JSON",
		`<html>`:                           "is not the JSON",
		`{"offsets":[{"partition":{"server":"shop"},"offset":{"lsn":7}}]}`:                     `lacks "file"`,
		`{"offsets":[{"partition":{"server":"shop"},"offset":{"file":"b","pos":4,"row":-1}}]}`: "cannot be read",
	} {
		if _, err := offsetIn([]byte(text), "shop"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v; want %q", text, err, cause)
		}
	}
}

func TestUnfinishedSnapshots(t *testing.T) {
	for _, test := range []struct {
		members   string
		isInitial bool
		warning   string
	}{
		{`"snapshot":"INITIAL"`, true, ""},
		{`"snapshot":true`, true, ""},
		{`"snapshot":"INITIAL","snapshot_completed":true`, false, ""},
		{`"snapshot":false`, false, ""},
		{`"snapshot":"BLOCKING"`, false, "kind=BLOCKING"},
		{`"incremental_snapshot_collections":"[{\"incremental_snapshot_collections_id\":\"s.a\"},{\"incremental_snapshot_collections_id\":\"s.b\"}]"`,
			false, "tables=s.a,s.b"},
		{`"incremental_snapshot_collections":"s.a,s.b"`, false, "tables=s.a,s.b"},
	} {
		offset, err := parseOffset([]byte(`{"file":"b","pos":4,` + test.members + `}`))
		if err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		offset.WarnOfSnapshot(slog.New(slog.NewTextHandler(&log, nil)))
		if offset.InInitialSnapshot() != test.isInitial || !strings.Contains(log.String(), test.warning) || (log.Len() == 0) != (test.warning == "") {
			t.Errorf("%s: in the initial snapshot is %v, and the log has %q", test.members, offset.InInitialSnapshot(), &log)
		}
	}
}

func TestHistoryEndsAtTheOffset(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	const records = `{"source":{"server":"shop"},"position":{"file":"b.1","pos":100,"gtids":"0-1-7","snapshot":"INITIAL"},"ddl":"snapshot"}
		{"source":{"server":"other"},"position":{"file":"b.1","pos":100,"gtids":"0-1-7"},"ddl":"other"}
		{"source":{"server":"shop"},"position":{"file":"b.1","pos":200,"gtids":"0-1-7"},"ddl":"alter"}
		{"source":{"server":"shop"},"position":{"file":"b.1","pos":200,"gtids":"0-1-8","event":1},"ddl":"select"}
		{"source":{"server":"shop"},"position":{"file":"b.1","pos":200,"gtids":"0-1-7"},"ddl":"alter"}`
	if err := os.WriteFile(path, []byte(records), 0o600); err != nil {
		t.Fatal(err)
	}
	connector := Debezium{TopicPrefix: "shop", History: History{File: path}}
	for want, at := range map[string]binlog.Point{
		"snapshot":              {File: "b.1", Offset: 100, ByGTID: true, GTIDs: "0-1-7"},
		"snapshot alter":        {File: "b.1", Offset: 200, ByGTID: true, GTIDs: "0-1-8"},
		"snapshot alter select": {File: "b.2", Offset: 4, ByGTID: true, GTIDs: "0-1-9"},
	} {
		for _, offset := range []*Offset{{}, {GTIDs: at.GTIDs}} {
			statements, err := connector.ReadHistory(t.Context(), offset, at)
			var got []string
			for _, statement := range statements {
				got = append(got, statement.SQL)
			}
			if err != nil || strings.Join(got, " ") != want {
				t.Errorf("with the offset %s, got %v and %v; want %s", offset, got, err, want)
			}
		}
	}
}
