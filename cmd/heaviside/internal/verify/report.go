package verify

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// wording has the words that differ between the reports about a reader and about a mirror.
type wording struct {
	// copy is what is compared with the table, and writer is the service that writes its topic.
	copy, writer string
	keyHeading   string
	topicFlag    string
	// whyUnrepaired says why a copy may differ after a repair.
	whyUnrepaired string
	displayKey    func(string) string
}

var readerWording = wording{
	copy: "reader", writer: "listener", keyHeading: "SYMBOL", topicFlag: "--currency-topic", displayKey: displaySymbol,
	whyUnrepaired: "something keeps changing it behind the binlog, or the tailer or listener follows another table",
}

var mirrorWording = wording{
	copy: "mirror", writer: "mirror", keyHeading: "KEY", topicFlag: "--topic", displayKey: displayKey,
	whyUnrepaired: "something keeps changing it behind the binlog, a row is too large for Kafka, " +
		"the topic mirrors another table, or verify lacks the tailer's output_naming_strategy or output_null_zerodates",
}

// Difference is a key for which the copy is certainly wrong. Table and Copy are the two values, ready to be printed.
type Difference struct {
	Key, Table, Copy string
	isExtra          bool
}

// Report is the outcome of one comparison.
type Report struct {
	// Rows is the number of the table's rows that belong in the copy.
	Rows        int
	Differences []Difference
	// Undecided lists the keys that could not be locked for long enough to compare them.
	Undecided []string

	// unlisted and unlistedUndecided count the keys that those lists have no room for.
	unlisted, unlistedUndecided int
	// extras has the differences, listed or not, for which the table has no row.
	extras map[keyHash]bool
	status copyStatus
	words  wording
}

func (r *Report) add(s *suspect) {
	table, copied := displayValues(s.table, s.copy)
	r.Differences = append(r.Differences, Difference{Key: s.key, Table: table, Copy: copied, isExtra: s.table == nil})
	if s.table == nil {
		r.extras[hashKey([]byte(s.key))] = true
	}
}

func (r *Report) addUnlisted(key keyHash, pair hashPair) {
	r.unlisted++
	if pair.table == absent {
		r.extras[key] = true
	}
}

func (r *Report) sort() {
	slices.SortFunc(r.Differences, func(a, b Difference) int { return strings.Compare(a.Key, b.Key) })
	slices.Sort(r.Undecided)
}

// anExtra names one of the keys that only the copy has.
func (r *Report) anExtra() string {
	for _, difference := range r.Differences {
		if difference.isExtra {
			return r.words.displayKey(difference.Key)
		}
	}
	return "a key that the table lacks"
}

// Different returns the number of keys for which the copy is certainly wrong.
func (r *Report) Different() int { return len(r.Differences) + r.unlisted }

func (r *Report) undecided() int { return len(r.Undecided) + r.unlistedUndecided }

// Equal reports whether the copy is known to equal the table.
func (r *Report) Equal() bool { return r.Different()+r.undecided() == 0 }

// NeedsRepair is also true for a copy that equals the table, but calls itself incomplete.
func (r *Report) NeedsRepair() bool { return !r.Equal() || r.status.incomplete != "" }

// Verdict returns an error unless the copy is known to equal the table.
func (r *Report) Verdict() error {
	switch {
	case r.Different() > 0:
		return fmt.Errorf("the %s differs from the table; --repair fixes that", r.words.copy)
	case r.undecided() > 0:
		return errors.New("no difference was found, but some keys are undecided; try again, or with a longer --timeout")
	default:
		return nil
	}
}

// VerdictAfterRepair is [Report.Verdict] for the result of [Verifier.Repair].
func (r *Report) VerdictAfterRepair() error {
	if r.Different() > 0 {
		return fmt.Errorf("the %s still differs from the table: %s", r.words.copy, r.words.whyUnrepaired)
	}
	return r.Verdict()
}

// Print writes the report as text that is safe on a terminal.
func (r *Report) Print(out io.Writer) error {
	words := r.words
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(r.Differences) > 0 {
		fmt.Fprintf(table, "%s\tTABLE\t%s\n", words.keyHeading, strings.ToUpper(words.copy))
	}
	for _, d := range r.Differences {
		fmt.Fprintf(table, "%s\t%s\t%s\n", words.displayKey(d.Key), d.Table, d.Copy)
	}
	if r.unlisted > 0 {
		fmt.Fprintf(table, "and %d more\n", r.unlisted)
	}
	for _, key := range r.Undecided {
		fmt.Fprintf(table, "undecided: %s stayed locked, or the %s took over %s to catch up with it\n", words.displayKey(key), words.copy, maxLockTime)
	}
	if r.status.incomplete != "" {
		fmt.Fprintf(table, "the %s calls itself incomplete: %.300q\n", words.copy, r.status.incomplete)
	}
	if r.Equal() {
		fmt.Fprintf(table, "the %s equals the table (rows: %d)\n", words.copy, r.Rows)
	} else {
		fmt.Fprintf(table, "rows: %d, different: %d, undecided: %d\n", r.Rows, r.Different(), r.undecided())
	}
	return table.Flush()
}
