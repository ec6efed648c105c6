package readahead

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachLimitEndsABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errBroken := errors.New("broken")
		r := Start(t.Context(), 1, func(yield func(int) bool) error {
			for _, size := range []int{1, 1, 1, 4, 6, 2} {
				yield(size)
			}
			time.Sleep(time.Minute)
			yield(3)
			return errBroken
		})
		var batches [][]int
		for more := true; more; {
			var batch []int
			batch, more = r.Batch(t.Context(), Limits{Wait: time.Second, Items: 3, Bytes: 10}, func(size int) int { return size })
			batches = append(batches, batch)
		}
		if got := fmt.Sprint(batches); got != "[[1 1 1] [4 6] [2] [3]]" || !errors.Is(r.Err(), errBroken) {
			t.Errorf("got %s and %v", got, r.Err())
		}
	})
}
