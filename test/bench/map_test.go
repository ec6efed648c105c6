//go:build peers

package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// measureMap times each route from a table to a program's map: the first load, and then an update of every row.
func (b *bench) measureMap(t *testing.T) {
	db := items.create(t, tableRows())
	const updatesMeasure = "map" + updatesSuffix
	b.forget(updatesMeasure, directRoute)
	b.forget(updatesMeasure, mirrorRoute)
	loadAndUpdate := func(t *testing.T, name string, run *mapRun) figures {
		loaded := run.timeLoad(t, db)
		b.record(t, updatesMeasure, name, run.timeUpdates(t, db))
		return loaded
	}
	b.compete(t, "map", rate,
		contestant{name: directRoute, run: func(t *testing.T) figures {
			return loadAndUpdate(t, directRoute, newMapRun(time.Now(), startMapProgram(t, directRoute, db.DSN(""))))
		}},
		contestant{name: mirrorRoute, run: func(t *testing.T) figures {
			route := b.newKafkaRoute(t, db, items)
			return loadAndUpdate(t, mirrorRoute, newMapRun(time.Now(), startMapProgram(t, mirrorRoute, b.brokers, route.output.name),
				testenv.Start(t, route.tailArgs...), testenv.Start(t, route.mirrorArgs()...)))
		}},
		contestant{name: baseline, run: func(t *testing.T) figures {
			return newMapRun(time.Now(), startMapProgram(t, baseline, parseTimeDSN(t, db))).timeLoad(t, db)
		}})
}

// A mapRun is the processes of one route.
type mapRun struct {
	began   time.Time
	program *testenv.Process
	// all has the program and the services that feed it.
	all []*testenv.Process
}

func newMapRun(began time.Time, program *testenv.Process, services ...*testenv.Process) *mapRun {
	return &mapRun{began: began, program: program, all: append(services, program)}
}

func (r *mapRun) timeLoad(t *testing.T, db *testenv.Server) figures {
	r.awaitLine(t, loadedLine)
	elapsed := time.Since(r.began)
	measured := r.resourcesSince(t, 0)
	measured[rate] = float64(tableRows()) / elapsed.Seconds()
	measured[heapMiB] = r.verify(t, db)
	return measured
}

// timeUpdates gives no rate, because MySQL sets the pace.
func (r *mapRun) timeUpdates(t *testing.T, db *testenv.Server) figures {
	before := r.awaitIdle(t)
	items.updateAll(t, db)
	r.awaitLine(t, updatedLine)
	measured := r.resourcesSince(t, before)
	measured[heapMiB] = r.verify(t, db)
	return measured
}

func (r *mapRun) awaitLine(t *testing.T, line string) {
	await(t, r.program, pollInterval, func() bool { return strings.Contains(r.program.Stdout(), line) })
}

// awaitIdle returns the CPU seconds that all the processes have used.
func (r *mapRun) awaitIdle(t *testing.T) (used float64) {
	for _, process := range r.all {
		used += awaitIdle(t, process)
	}
	return used
}

func (r *mapRun) resourcesSince(t *testing.T, cpuBefore float64) figures {
	measured := figures{cpu: (r.awaitIdle(t) - cpuBefore) / float64(tableRows()) * 1e6, programMiB: peakMemory(r.program.Pid())}
	for _, process := range r.all {
		measured[peakMiB] += peakMemory(process.Pid())
	}
	return measured
}

// verify compares the program's map with the table, and returns the size of the program's live heap in MiB.
func (r *mapRun) verify(t *testing.T, db *testenv.Server) (heap float64) {
	earlier := len(r.program.Stdout())
	r.program.Signal(syscall.SIGUSR1)
	var sum uint64
	await(t, r.program, pollInterval, func() bool {
		_, err := fmt.Sscanf(r.program.Stdout()[earlier:], reportFormat, &sum, &heap)
		return err == nil
	})
	if want := items.checksum(t, db); sum != want {
		t.Fatalf("the map has the checksum %d, and the table %d", sum, want)
	}
	return heap
}
