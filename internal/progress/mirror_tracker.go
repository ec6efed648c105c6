package progress

// MirrorTail is how many of a progress topic's last offsets a reader needs. A mirror
// repeats its records often enough to keep one of each key among them, however long the topic is.
const MirrorTail = 2000

// MirrorTracker matches a mirror's reports with a reader's offset in the output topic.
// The two come from different topics, so either may be ahead of the other.
type MirrorTracker struct {
	// TopicID is the id of the output topic that the reader has.
	TopicID string

	// latest and content are the last records of their keys on the progress topic.
	latest, content MirrorReport
	// awaited is a report that the reader has yet to reach. It stays the same while newer
	// reports arrive. Otherwise a reader that is always a little behind would never advance.
	awaited MirrorReport
	// reached is the latest report that the reader has caught up with.
	reached MirrorReport
}

// Observe takes a record of the progress topic. It ignores keys that it does not know. Its errors are permanent.
func (t *MirrorTracker) Observe(key, value []byte) error {
	var report *MirrorReport
	switch string(key) {
	case MirrorKey:
		report = &t.latest
	case ContentKey:
		report = &t.content
	default:
		return nil
	}
	if value == nil {
		*report = MirrorReport{}
		return nil
	}
	var err error
	*report, err = Decode[MirrorReport](value)
	return err
}

// HasBothReports reports whether Observe has had a record of [MirrorKey] and one of [ContentKey].
func (t *MirrorTracker) HasBothReports() bool {
	return t.latest.TopicID != "" && t.content.TopicID != ""
}

// Advance takes the offset below which the reader has every record of the output topic.
func (t *MirrorTracker) Advance(offset int64) {
	hasReached := func(report MirrorReport) bool { return report.TopicID == t.TopicID && report.Offset <= offset }
	for _, report := range []MirrorReport{t.awaited, t.latest} {
		if !hasReached(report) {
			continue
		}
		// A tailer that has just started reports no time yet, and the earlier time is still true.
		if report.ClientID != "" {
			report.Time = max(report.Time, t.reached.Time)
		}
		t.reached = report
	}
	if hasReached(t.awaited) || t.awaited.TopicID != t.TopicID {
		t.awaited = t.latest
	}
}

// HasReportBetween reports whether the latest report's offset is above after, and at most upTo.
func (t *MirrorTracker) HasReportBetween(after, upTo int64) bool {
	return t.latest.TopicID == t.TopicID && after < t.latest.Offset && t.latest.Offset <= upTo
}

// Reached returns the latest report that the reader has caught up with, or the zero report if there is none.
func (t *MirrorTracker) Reached() Report { return t.reached.Report }

// Unloaded returns the reason why the reader's rows may not be served yet, or "" if they may.
func (t *MirrorTracker) Unloaded() string {
	switch {
	case t.content.TopicID != "" && t.content.TopicID != t.TopicID:
		// The content report names the old topic until the mirror has filled the new one.
		return "the topic was created again, and its mirror has not filled it yet"
	case t.reached.TopicID == t.TopicID:
		return ""
	case t.latest.TopicID == t.TopicID:
		return "the topic has not been read up to the offset in its mirror's report yet"
	default:
		return "the mirror has not reported the first snapshot of the table; it must be running, and so must a tailer with --snapshot for the table"
	}
}

// Incomplete returns the reason why rows may be missing, or "" if none are.
func (t *MirrorTracker) Incomplete() string {
	switch {
	case t.reached.Snapshot != SnapshotComplete:
		return "rows older than the stream are missing, or TRUNCATE or DROP go unseen: run `heaviside tail` with --snapshot for this table, " +
			"or run `heaviside snapshot` if an option already takes it"
	case t.content.Snapshot != SnapshotComplete:
		return LostChanges + ": " +
			"run `heaviside verify --repair`, or the tailer with --resnapshot"
	default:
		return ""
	}
}

// LostChanges lists the reasons why a mirror's own report may say that its table is incomplete.
const LostChanges = "Kafka deleted messages before the mirror read them, rows moved between partitions, or a cascade could not be applied"
