package mirror

import (
	"fmt"
	"time"

	"heaviside/binlog"
)

// unseenWarningDelay gives a tailer that starts along with the mirror the time to send its first messages.
const unseenWarningDelay = 10 * time.Second

// readiness remembers what has been logged about a leader that is not ready.
type readiness struct {
	since  time.Time
	logged string
}

// updateReadiness makes a leader ready, unless [Config.AwaitTables] is set and a table has never been seen.
func (s *session) updateReadiness() {
	var reason error
	if s.cfg.AwaitTables {
		reason = s.missingTable()
	}
	s.setNotReady(reason)
	r := &s.readiness
	switch {
	case reason == nil:
		*r = readiness{}
	case r.since.IsZero():
		r.since = time.Now()
	case time.Since(r.since) > unseenWarningDelay && r.logged != reason.Error():
		r.logged = reason.Error()
		s.cfg.Log.Warn("not ready", "cause", r.logged)
	}
}

// missingTable explains the first name or pattern for which the mirror has had no usable message.
func (s *session) missingTable() error {
	for _, name := range s.cfg.Tables.Names {
		t := s.tables[name]
		if t.meta.KeyProblem != "" {
			return fmt.Errorf("%s cannot be mirrored: %s", name, t.meta.KeyProblem)
		}
		if !t.meta.hasState() {
			return s.explainUnseen(name.String(), t.input, func(other binlog.TableName) bool { return other == name })
		}
	}
patterns:
	for _, pattern := range s.cfg.Tables.Patterns {
		for name, t := range s.tables {
			if t.meta.hasState() && pattern.Matches(name) {
				continue patterns
			}
		}
		return s.explainUnseen(pattern.String(), s.cfg.ChangeTopic, pattern.Matches)
	}
	return nil
}

func (s *session) explainUnseen(entry, topic string, takes func(binlog.TableName) bool) error {
	var example binlog.TableName
	elsewhere := s.shared.sentElsewhere()
	for name := range elsewhere {
		if takes(name) && (example.Table == "" || name.String() < example.String()) {
			example = name
		}
	}
	if example.Table != "" {
		return fmt.Errorf("%s has never been seen on topic %s, because the tailer sends %s to topic %s: pass the tailer's kafka_topic as --maxwell-topic",
			entry, topic, example, elsewhere[example])
	}
	return fmt.Errorf("%s has never been seen on topic %s: check its spelling and letter case, and that a tailer has it in --snapshot. "+
		"If its snapshot is older than the topic's retention, send it again with `heaviside snapshot`", entry, topic)
}
