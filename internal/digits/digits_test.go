package digits

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func wantSameAsStrconv(t interface{ Fatalf(string, ...any) }, v uint64) {
	if got, want := string(AppendUint([]byte("x"), v)), "x"+strconv.FormatUint(v, 10); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if got, want := string(AppendInt(nil, int64(v))), strconv.FormatInt(int64(v), 10); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestAgreesWithStrconv(t *testing.T) {
	for half := range uint64(1e4) { // every value of each group of four digits
		wantSameAsStrconv(t, half)
		wantSameAsStrconv(t, half*1e4+9999-half)
	}
	for power := uint64(1); power <= 1e18; power *= 10 {
		for _, v := range []uint64{power, 10*power - 1, 10 * power, -power} {
			wantSameAsStrconv(t, v)
		}
	}
	wantSameAsStrconv(t, math.MaxInt64)
	wantSameAsStrconv(t, math.MaxInt64+1)
	rapid.Check(t, func(t *rapid.T) { wantSameAsStrconv(t, rapid.Uint64().Draw(t, "v")) })
}
