package kafkasink

import (
	"strconv"
	"time"

	"heaviside/internal/marks"
	"heaviside/services/tailer/sink"
)

// orderKey is the key of the stored state that has the number of the last committed message.
const orderKey = "/order"

// orderCounter numbers a writer's messages for their [marks.Order].
type orderCounter struct {
	// last is the number of the latest message, and saved the latest number that a commit has been given.
	last, saved uint64
	text        []byte
}

// newOrderCounter returns a counter that continues above the stored number. It also starts
// no lower than the clock, so that the numbers still rise after the stored state has been deleted.
func newOrderCounter(state sink.State, now time.Time) *orderCounter {
	stored, _ := strconv.ParseUint(string(state[orderKey]), 10, 64) // a missing number counts as zero
	start := max(stored, uint64(now.UnixNano()))
	return &orderCounter{last: start, saved: start}
}

// next returns the header of the next message. It is valid until the next call.
func (c *orderCounter) next(end bool) []byte {
	c.last++
	c.text = marks.Order{N: c.last, End: end}.Append(c.text[:0])
	return c.text
}

// takeChanges returns what the next commit must store. That is nothing if no message has been numbered since the last call.
func (c *orderCounter) takeChanges() sink.State {
	if c.last == c.saved {
		return nil
	}
	c.saved = c.last
	return sink.State{orderKey: strconv.AppendUint(nil, c.last, 10)}
}
