package snapshots

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/progress"
	"heaviside/internal/retry"
)

// recordKeyPrefix starts the key of each table's record in the tailer's stored state.
const recordKeyPrefix = "/snapshot/"

// KeepRecords applies to kept those of a state's keys, or a commit's changes, that are tables' records.
func KeepRecords(kept, changes map[string][]byte) {
	for key, value := range changes {
		if value == nil {
			delete(kept, key)
		} else if strings.HasPrefix(key, recordKeyPrefix) {
			kept[key] = value
		}
	}
}

// readRecords returns the tables' records in a stored state, whose checkpoint has the given State.
func readRecords(state *State, stored map[string][]byte) (map[binlog.TableName]*record, error) {
	records := state.version1Records()
	for key, value := range stored {
		if !strings.HasPrefix(key, recordKeyPrefix) {
			continue
		}
		read := new(record)
		if err := json.Unmarshal(value, read); err != nil {
			return nil, retry.Stopf("the stored progress of a snapshot cannot be read from %q: %w", key, err)
		}
		records[read.TableName] = read
	}
	return records, nil
}

// StoredFingerprint returns the [Rules.Fingerprint] under which the tailer now sends a table's rows, according to a stored state.
// isKnown is false if the table has no record, or only a job that has not started.
func StoredFingerprint(stored map[string][]byte, table binlog.TableName) (fingerprint string, isKnown bool, err error) {
	records, err := readRecords(new(State), stored)
	switch found := records[table]; {
	case found == nil:
		return "", false, err
	case found.Job != nil && found.Job.started():
		return found.Job.RulesFingerprint, true, nil
	default:
		return found.RulesFingerprint, found.Outcome != "", nil
	}
}

// sortedRecords returns the records in the order of their tables' names.
func sortedRecords(records map[binlog.TableName]*record) []*record {
	return slices.SortedFunc(maps.Values(records), func(a, b *record) int { return a.Compare(b.TableName) })
}

// recordOf returns a table's record, which the caller is about to change. It makes one if there is none.
func (s *Scheduler) recordOf(table binlog.TableName) *record {
	if s.records[table] == nil {
		s.records[table] = &record{TableName: table}
	}
	s.unsaved[table] = true
	s.unreported[table] = true
	return s.records[table]
}

func (s *Scheduler) deleteRecord(table binlog.TableName) {
	delete(s.records, table)
	s.unsaved[table] = true
	s.unreported[table] = true
}

// jobOf returns a table's job, or nil.
func (s *Scheduler) jobOf(table binlog.TableName) *Job {
	if found := s.records[table]; found != nil {
		return found.Job
	}
	return nil
}

// HasUnsaved reports whether [Scheduler.SaveTo] has anything to store.
func (s *Scheduler) HasUnsaved() bool { return len(s.unsaved) > 0 }

// SaveTo adds the records that have changed since the last call to the changes of a commit. A nil value deletes its key.
func (s *Scheduler) SaveTo(changes map[string][]byte) error {
	if len(s.unsaved) == 0 {
		return nil
	}
	for table := range s.unsaved {
		var value []byte
		if changed := s.records[table]; changed != nil {
			var err error
			value, err = s.encode(*changed)
			if err != nil {
				return err
			}
		}
		changes[recordKeyPrefix+table.SQL()] = value
	}
	s.unsaved = map[binlog.TableName]bool{} // a cleared map would keep its size, and be slow to range over
	return nil
}

// encode seals whatever in a record's job may hold protected values.
func (s *Scheduler) encode(stored record) ([]byte, error) {
	if stored.Job == nil {
		return json.Marshal(stored)
	}
	job := *stored.Job
	job.Ranges = job.unsentRanges()
	stored.Job = &job
	if job.Where != "" && s.cfg.Rules.ProtectsValues() {
		job.SealedWhere = s.cfg.Rules.Seal([]byte(job.Where))
		job.Where = ""
	}
	if len(job.Ranges) > 0 && s.cfg.Rules.ProtectsKey(job.TableName, job.Ranges[0].Key) {
		ranges, err := json.Marshal(job.Ranges)
		if err != nil {
			return nil, err
		}
		job.Ranges = nil
		job.SealedRanges = s.cfg.Rules.Seal(ranges)
	}
	return json.Marshal(stored)
}

// unsealWhere restores a job's Where. If that was sealed under another key, it stays sealed, and [Scheduler.Start] ends the job.
func (s *Scheduler) unsealWhere(job *Job) {
	if job.SealedWhere == nil {
		return
	}
	if where, err := s.cfg.Rules.Unseal(job.SealedWhere); err == nil {
		job.Where = string(where)
		job.SealedWhere = nil
	}
}

// unsealRanges restores a job's Ranges. If they were sealed under another key, the job is left with none, and so starts again.
func (s *Scheduler) unsealRanges(job *Job) {
	sealed := job.SealedRanges
	if sealed == nil {
		return
	}
	job.SealedRanges = nil
	ranges, err := s.cfg.Rules.Unseal(sealed)
	if err == nil {
		err = json.Unmarshal(ranges, &job.Ranges)
	}
	if err != nil {
		job.Ranges = nil
	}
}

// TakeStateChanges returns, by "database.table", the state of each table whose snapshot
// has been queued or has ended since the last call. The first call returns all tables.
func (s *Scheduler) TakeStateChanges() map[string]progress.SnapshotState {
	if len(s.unreported) == 0 {
		return nil
	}
	states := map[string]progress.SnapshotState{}
	for table := range s.unreported {
		states[table.String()] = s.records[table].reportedState()
	}
	s.unreported = map[binlog.TableName]bool{}
	return states
}

// reportedState is the state that mirrors are told. The record may be nil.
func (r *record) reportedState() progress.SnapshotState {
	switch {
	case r == nil:
		return progress.NoSnapshot
	case r.Job != nil:
		return progress.SnapshotRunning
	case r.Outcome == Complete && !r.Outdated && r.Unfollowed == "":
		return progress.SnapshotComplete
	default:
		return progress.NoSnapshot
	}
}
