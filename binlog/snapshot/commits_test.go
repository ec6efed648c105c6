package snapshot

import (
	"maps"
	"slices"
	"testing"

	"heaviside/binlog"
)

func TestParseOwnedGTIDs(t *testing.T) {
	got := slices.Sorted(maps.Keys(parseOwnedGTIDs("a:7#1:8#2,\nb:7#3,b:blue:7#4")))
	if want := []string{"a::7#1", "a::8#2", "b::7#3", "b:blue:7#4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// TestPendingCommitsBecomeVisible has series of polls in which only the last proves that the commits are visible.
func TestPendingCommitsBecomeVisible(t *testing.T) {
	type poll struct {
		file      string
		offset    uint64
		gtids     string
		anonymous int
	}
	for name, polls := range map[string][]poll{
		"idle server":            {{"f", 100, "", 0}},
		"first owners finish":    {{"f", 100, "u:1#1:2#2", 0}, {"f", 100, "u:2#2:3#3", 0}, {"f", 100, "u:3#3", 0}},
		"anonymous ones finish":  {{"f", 100, "u:1#1", 1}, {"f", 100, "u:1#1", 0}, {"f", 100, "", 1}},
		"one stays open":         {{"f", 100, "u:1#1", 0}, {"f", 100, "u:1#1", 0}, {"f", 200, "u:1#1", 0}},
		"later commits queue up": {{"f", 100, "", 1}, {"f", 200, "", 2}, {"f", 300, "", 3}, {"f", 300, "", 2}},
		"a rotation":             {{"f", 100, "", 1}, {"g", 200, "", 1}, {"g", 300, "", 1}},
	} {
		pending := newPendingCommits(binlog.Point{File: "f", Offset: 100})
		for i, poll := range polls {
			pending.observeEnd(binlog.Point{File: poll.file, Offset: poll.offset})
			visible := pending.observeOwners(owners{gtids: parseOwnedGTIDs(poll.gtids), anonymous: poll.anonymous})
			if visible != (i == len(polls)-1) {
				t.Errorf("%s: at poll %d, visible is %v", name, i+1, visible)
			}
		}
	}
}
