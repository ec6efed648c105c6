package hashtable

import (
	"testing"

	"pgregory.net/rapid"
)

func TestATableFindsExactlyItsHashes(t *testing.T) {
	// These hashes all belong in the first or the last slot, so they collide and wrap around.
	hash := rapid.OneOf(rapid.Uint64Range(1, 20), rapid.Uint64Min(1<<64-20))
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.MapOf(hash, rapid.IntMin(1)).Draw(t, "values")
		wanted := hash.Draw(t, "wanted")
		if got := New(values).Get(wanted); got != values[wanted] {
			t.Fatalf("Get(%d) = %d, want %d", wanted, got, values[wanted])
		}
	})
}
