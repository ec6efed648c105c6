package digits

import (
	"math"
	"strconv"
	"testing"
)

func TestRepeatedFollowsItsValue(t *testing.T) {
	var repeated Repeated
	for _, value := range []uint64{0, 0, 1700000000, 1700000000, 7, math.MaxUint64, 7, 0} {
		if got, want := string(repeated.Append([]byte("n="), value)), "n="+strconv.FormatUint(value, 10); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
