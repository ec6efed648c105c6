// Package upgrade proves that the current code can continue from what each release has stored: positions,
// state and data folders. It builds the release from git's history, kills it in the middle of both a snapshot
// and a MySQL transaction, and starts the current binary on the same data. Every row must arrive exactly once.
//
// Run it with scripts/test ./test/e2e/upgrade. It needs a clone with the whole history.
package upgrade

import (
	"testing"

	"heaviside/test/testenv"
)

// releases has a line for each release whose data users may have.
var releases = []testenv.Release{
	"6884c48335a1dfdcb568bd0a7df03bd10ee47819",
}

// forEachRelease runs a scenario for each release. The scenario returns false, and is tried again, if the
// release sent the whole transaction before it could be stopped. That can happen on a busy machine.
func forEachRelease(t *testing.T, scenario func(*testing.T, testenv.Release) (caught bool)) {
	t.Helper()
	for _, release := range releases {
		t.Run(string(release[:7]), func(t *testing.T) {
			for range 10 {
				if scenario(t, release) {
					return
				}
				t.Log("the release was not stopped in time; trying again")
			}
			t.Fatal("the release was never stopped in the middle of the transaction")
		})
	}
}
