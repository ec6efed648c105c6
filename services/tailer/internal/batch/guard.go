package batch

import "errors"

var errUnsafeCommit = errors.New("the batch cannot be committed, because the checkpoint does not match the messages that were sent")

// commitGuard decides whether a commit is safe.
//
// A commit is safe when the checkpoint describes exactly the messages that have been sent. If it
// covered less, a restart would repeat messages. If it covered more, a restart would lose them.
// The two differ in the middle of an atomic step, and for good after a failure that leaves it unknown what was sent.
type commitGuard struct {
	// openSteps counts the atomic steps under way. They can nest: a snapshot's chunk may have a row that needs a dead letter.
	openSteps int
	failed    bool
}

func (g *commitGuard) safe() bool { return g.openSteps == 0 && !g.failed }

// fail forbids every later commit.
func (g *commitGuard) fail() { g.failed = true }

// during runs an atomic step.
func (g *commitGuard) during(step func() error) error {
	g.openSteps++
	err := step()
	g.openSteps--
	if err != nil {
		g.fail()
	}
	return err
}
