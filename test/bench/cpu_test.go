//go:build peers

package bench

import (
	"syscall"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// awaitIdle waits for a second in which the process uses under 3% of a core, and returns the CPU seconds that it has used by then.
func awaitIdle(t *testing.T, process *testenv.Process) (used float64) {
	used = -1
	await(t, process, time.Second, func() bool {
		before := used
		used = cpuSeconds(process.Pid())
		return used-before < 0.03
	})
	return used
}

// limitCPU holds a process to --core-share until it ends. Like a container's quota,
// it stops the process once that has used its share, and time that goes unused is not saved up.
func limitCPU(process *testenv.Process) {
	if *coreShare == 0 {
		return
	}
	go func() {
		const period = 20 * time.Millisecond
		var used, debt float64
		last := time.Now()
		for !process.Exited() {
			time.Sleep(period)
			now, nowUsed := time.Now(), cpuSeconds(process.Pid())
			debt = max(debt+nowUsed-used-*coreShare*now.Sub(last).Seconds(), 0)
			last, used = now, nowUsed
			if debt > 0 {
				process.Signal(syscall.SIGSTOP)
			} else {
				process.Signal(syscall.SIGCONT)
			}
		}
	}()
}
