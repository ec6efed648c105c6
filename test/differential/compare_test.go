//go:build peers

package differential

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A difference is a known way in which Maxwell's or Debezium's output departs from Heaviside's.
type difference struct {
	why string
	// normalize removes the difference from a key or a value of either program.
	normalize func(string) string
	// onlyOurs is set in place of normalize. It is text that identifies the records that the other program does not send.
	onlyOurs string
}

// replacing returns a difference in spelling. pairs alternates between the other program's text and Heaviside's.
func replacing(why string, pairs ...string) difference {
	return difference{why: why, normalize: strings.NewReplacer(pairs...).Replace}
}

// ignoring returns a difference in whatever the pattern matches.
func ignoring(why, pattern string) difference {
	re := regexp.MustCompile(pattern)
	return difference{why: why, normalize: func(s string) string { return re.ReplaceAllString(s, "…") }}
}

// randomKey matches the UUID in the key of DDL, or of a row with no primary key. It is the only difference that is always allowed.
var randomKey = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}`)

func (d difference) normalized(r record) record {
	r.key, r.value, r.headers = d.normalize(r.key), d.normalize(r.value), d.normalize(r.headers)
	return r
}

// excerpt shows each of a record's parts near the first place where it differs from the other record's.
func (r record) excerpt(other record) string {
	const before, length = 200, 500
	near := func(text, otherText string) string {
		same := 0
		for same < min(len(text), len(otherText)) && text[same] == otherText[same] {
			same++
		}
		return fmt.Sprintf("%#.*q", length, text[max(same-before, 0):])
	}
	return fmt.Sprintf("%s/%d key %s value %s headers %s",
		r.topic, r.partition, near(r.key, other.key), near(r.value, other.value), near(r.headers, other.headers))
}

// compare requires the same keys and values from both programs, in the same order on each partition.
// It also fails if an allowed difference does not occur, so that the list of differences stays true.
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
		t.Errorf("the other program sent %d records and Heaviside %d", len(theirs), len(ours))
	}
	for _, records := range [][]record{theirs, ours} {
		slices.SortStableFunc(records, func(a, b record) int {
			return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
		})
		for i := range records {
			records[i].key = randomKey.ReplaceAllString(records[i].key, "UUID")
		}
	}
	var identical, listed, wrong int
	for i := range min(len(theirs), len(ours)) {
		their, our := theirs[i], ours[i]
		if their == our {
			identical++
			continue
		}
		for k, d := range allowed {
			if d.normalize == nil {
				continue
			}
			normalized := d.normalized(their)
			if normalized != their {
				needed[k] = true
			}
			their = normalized
			our = d.normalized(our)
		}
		if their == our {
			listed++
			continue
		}
		wrong++
		if wrong <= 3 {
			t.Errorf("two records differ\ntheirs: %s\nours:   %s", their.excerpt(our), our.excerpt(their))
		}
	}
	t.Logf("%d records: %d identical, %d with only listed differences, %d wrong", len(ours), identical, listed, wrong)
	for k, d := range allowed {
		if !needed[k] {
			t.Errorf("a listed difference did not show: %s", d.why)
		}
	}
}
