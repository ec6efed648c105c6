package retry

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestTicksOfOneIntervalCoincide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		original := processStart
		processStart = time.Now()
		defer func() { processStart = original }()
		for _, step := range []struct{ work, want time.Duration }{
			{300 * time.Millisecond, time.Second},
			{0, 2 * time.Second},
			{1700 * time.Millisecond, 4 * time.Second},
		} {
			time.Sleep(step.work)
			if !Tick(t.Context(), time.Second) || time.Since(processStart) != step.want {
				t.Errorf("after %s of work the tick came at %s, want %s", step.work, time.Since(processStart), step.want)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if Tick(ctx, time.Second) {
			t.Error("a tick came after the context had ended")
		}
	})
}
