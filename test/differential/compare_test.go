//go:build peers

package differential

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A difference is a way in which Maxwell's bytes may depart from ours.
type difference struct {
	why string
	// erase takes the difference out of a key or value, from either side.
	erase func(string) string
	// onlyOurs, in place of erase, is text that marks the records that Maxwell does not send.
	onlyOurs string
}

// spelled is a difference in which Maxwell writes one text for another: theirs, ours, and so on in pairs.
func spelled(why string, pairs ...string) difference {
	return difference{why: why, erase: strings.NewReplacer(pairs...).Replace}
}

// matching is a difference in whatever the pattern matches.
func matching(why, pattern string) difference {
	re := regexp.MustCompile(pattern)
	return difference{why: why, erase: func(s string) string { return re.ReplaceAllString(s, "…") }}
}

// randomKey is the only difference that needs no listing: the key of a row with no primary key, or of DDL.
var randomKey = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}`)

// compare wants the same keys and values, in the same order on each partition.
// It also fails if a listed difference is not needed.
func compare(t *testing.T, theirs, ours []record, atLeast int, allowed []difference) {
	t.Helper()
	if len(ours) < atLeast {
		t.Errorf("Heaviside sent %d records; want at least %d", len(ours), atLeast)
	}
	needed := make([]bool, len(allowed))
	for k, d := range allowed {
		if d.onlyOurs != "" {
			before := len(ours)
			ours = slices.DeleteFunc(ours, func(r record) bool { return strings.Contains(r.value, d.onlyOurs) })
			needed[k] = len(ours) < before
		}
	}
	if len(theirs) != len(ours) {
		t.Errorf("Maxwell sent %d records and Heaviside %d", len(theirs), len(ours))
	}
	for _, records := range [][]record{theirs, ours} {
		slices.SortStableFunc(records, func(a, b record) int { return cmp.Compare(a.partition, b.partition) })
		for i := range records {
			records[i].key = randomKey.ReplaceAllString(records[i].key, "UUID")
		}
	}
	var identical, listed, wrong int
	for i := range min(len(theirs), len(ours)) {
		a, b := theirs[i], ours[i]
		if a == b {
			identical++
			continue
		}
		for k, d := range allowed {
			if d.erase == nil {
				continue
			}
			erased := record{a.partition, d.erase(a.key), d.erase(a.value)}
			needed[k] = needed[k] || erased != a
			a, b = erased, record{b.partition, d.erase(b.key), d.erase(b.value)}
		}
		if a == b {
			listed++
		} else if wrong++; wrong <= 3 {
			t.Errorf("Maxwell:   %d %.200s %.1500s\nHeaviside: %d %.200s %.1500s", a.partition, a.key, a.value, b.partition, b.key, b.value)
		}
	}
	t.Logf("%d records: %d identical, %d with only listed differences, %d wrong", len(ours), identical, listed, wrong)
	for k, d := range allowed {
		if !needed[k] {
			t.Errorf("a listed difference did not show: %s", d.why)
		}
	}
}
