package cache

import (
	"fmt"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// maxCauses is how many undecodable records keep their own error. With the wrong type, every record of a topic has one.
const maxCauses = 1000

// undecodable has the keys whose latest record could not be decoded. Such a record is an error only once a view would
// show it, because a topic also has old versions of its rows, such as those from before a column was added.
type undecodable struct {
	// causes is nil for the keys beyond maxCauses.
	causes    map[string]error
	lastCause error
}

// note takes the result of applying a record.
func (u *undecodable) note(record *kafka.Record, err error) {
	if err == nil || record.Value == nil {
		if len(u.causes) > 0 {
			delete(u.causes, string(record.Key))
		}
		return
	}
	if u.causes == nil {
		u.causes = map[string]error{}
	}
	u.lastCause = err
	if len(u.causes) >= maxCauses {
		err = nil
	}
	u.causes[string(record.Key)] = err
}

// err returns a permanent error if there is any such key.
func (u *undecodable) err(topic string) error {
	if len(u.causes) == 0 {
		return nil
	}
	var cause error
	var anyKey string
	for anyKey, cause = range u.causes {
		if cause != nil {
			break
		}
	}
	if cause == nil {
		cause = fmt.Errorf("key %.200q cannot be decoded, probably for the same reason as this one: %w", anyKey, u.lastCause)
	}
	if others := len(u.causes) - 1; others > 0 {
		cause = fmt.Errorf("%w (other keys that cannot be decoded: %d)", cause, others)
	}
	return retry.Stopf("topic %s: %w", topic, undecodableError{cause})
}

// undecodableError marks a failure that only a change to the program's types, or to the row, can fix.
type undecodableError struct{ error }

func (e undecodableError) Unwrap() error { return e.error }
