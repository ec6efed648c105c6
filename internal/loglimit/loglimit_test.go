package loglimit

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// lines receives each line that a logger writes.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// expect takes all the lines so far, and checks their number and the last one.
func (l lines) expect(t *testing.T, count int, last string) {
	t.Helper()
	synctest.Wait()
	got, line := len(l), ""
	for range got {
		line = <-l
	}
	if got != count || !strings.Contains(line, last) {
		t.Fatalf("got %d lines that end with %q, want %d that end with %q", got, line, count, last)
	}
}

func TestAFloodIsCutAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := make(lines, 10_000)
		log, flush := New(slog.New(slog.NewTextHandler(written, nil)).With("topic", "a"))
		flood := func() {
			for i := range 1000 {
				log.Debug("below the level, so neither written nor counted")
				log.With("n", i).WithGroup("g").Info("received")
			}
		}
		flood()
		written.expect(t, Burst, "n=99")
		time.Sleep(3 * time.Second)
		flood()
		written.expect(t, 3, "n=2")

		// The count comes although no further line is logged.
		time.Sleep(2 * time.Second)
		written.expect(t, 1, `level=WARN msg="too many lines to log" topic=a kind=received left_out=1897`)

		time.Sleep(time.Hour)
		flood()
		flush()
		written.expect(t, Burst+1, "left_out=900")
		time.Sleep(time.Hour)
		written.expect(t, 0, "")
	})
}
