package snapshots

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"heaviside/binlog"
)

// task is one piece of a job's work with the server. It runs in a goroutine of its own, and must change no state.
type task func(ctx context.Context) (result, error)

// result is what a task leaves for the stream's goroutine to do. Each function may be nil.
type result struct {
	// arrived is called as soon as the task has ended, so that the next one can start.
	arrived func()
	// apply is called once the stream has reached the point at. Results are applied in the order of their arrival.
	apply func(context.Context) error
	at    binlog.Point
	// discard is called in place of apply if the attempt has ended meanwhile.
	discard func()
}

// endedTask is a result on its way to being applied.
type endedTask struct {
	result
	attempt *attempt
	// ownConnection is false for a task that used the connection of an open scan.
	ownConnection bool
}

// fewerReadersFor is how long the number of readers stays lowered after the server has refused one a connection.
const fewerReadersFor = time.Minute

// taskRunner runs tasks, and holds their results. Apart from signal, only the stream's goroutine calls its methods.
type taskRunner struct {
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	// readers is the number of connections that may be in use, and connections the number that are.
	readers, connections int
	// fewerReaders replaces readers until fewerReadersEnd.
	fewerReaders    int
	fewerReadersEnd time.Time
	// outstanding counts the tasks whose results have not been applied. Bounding it bounds the memory for chunks.
	outstanding int

	ended   chan endedTask
	waiting []endedTask

	// signalled is set when there may be a result to collect, or a task to start. wake interrupts the stream's wait for an event.
	signalled atomic.Bool
	wake      func()
	alarm     *time.Timer
}

func newTaskRunner(ctx context.Context, readers int, wake func()) *taskRunner {
	readers = max(readers, 1)
	ctx, cancel := context.WithCancel(ctx)
	// All readers can be filling a chunk while one more is sent. If more chunks wait, sending is the slower side, and they would only take memory.
	// The last place is the spare one of hasSpareRoom.
	return &taskRunner{ctx: ctx, cancel: cancel, readers: readers, ended: make(chan endedTask, readers+2), wake: wake}
}

func (r *taskRunner) signal() {
	r.signalled.Store(true)
	r.wake()
}

// signalAt sets the one alarm.
func (r *taskRunner) signalAt(when time.Time) {
	if r.alarm != nil {
		r.alarm.Stop()
	}
	r.alarm = time.AfterFunc(time.Until(when), r.signal)
}

// hasRoom reports whether there is room for one more result.
func (r *taskRunner) hasRoom() bool { return r.outstanding < cap(r.ended)-1 }

// hasSpareRoom is hasRoom for a task that the stream waits for. The other results may in turn be waiting for the stream.
func (r *taskRunner) hasSpareRoom() bool { return r.outstanding < cap(r.ended) }

func (r *taskRunner) hasConnection() bool {
	if time.Now().Before(r.fewerReadersEnd) {
		return r.connections < r.fewerReaders
	}
	return r.connections < r.readers
}

// lowerReaders makes do with the connections that are in use, after the server has refused one more.
func (r *taskRunner) lowerReaders() {
	r.fewerReaders = max(r.connections, 1)
	r.fewerReadersEnd = time.Now().Add(fewerReadersFor)
}

// start runs a task that needs a connection. If the task fails, its result is that of onError, which also runs in the background.
func (r *taskRunner) start(owner *attempt, work task, onError func(error) result) {
	r.connections++
	r.run(endedTask{attempt: owner, ownConnection: true}, work, onError)
}

// startOnScan is start for a task that uses the connection of an open scan.
func (r *taskRunner) startOnScan(owner *attempt, work task, onError func(error) result) {
	r.run(endedTask{attempt: owner}, work, onError)
}

func (r *taskRunner) run(ended endedTask, work task, onError func(error) result) {
	r.outstanding++
	r.goroutines.Go(func() {
		var err error
		ended.result, err = work(ended.attempt.ctx)
		if err != nil {
			ended.result = onError(err)
		}
		r.ended <- ended
		r.signal()
	})
}

// collect takes the results of the tasks that have ended.
func (r *taskRunner) collect() {
	for len(r.ended) > 0 {
		r.take(<-r.ended)
	}
}

func (r *taskRunner) take(ended endedTask) {
	if ended.ownConnection {
		r.connections--
	}
	if !ended.attempt.stopped && ended.arrived != nil {
		ended.arrived()
	}
	r.waiting = append(r.waiting, ended)
}

// indexOfResult returns the index of an attempt's oldest result, or -1.
func (r *taskRunner) indexOfResult(of *attempt) int {
	return slices.IndexFunc(r.waiting, func(ended endedTask) bool { return ended.attempt == of })
}

// hasResult reports whether the oldest result can be dealt with.
func (r *taskRunner) hasResult(stream Stream) bool {
	return len(r.waiting) > 0 && (r.waiting[0].attempt.stopped || stream.Reached(r.waiting[0].at))
}

// apply applies or discards the result with the given index, which must be its attempt's oldest.
func (r *taskRunner) apply(ctx context.Context, index int) error {
	oldest := r.waiting[index]
	r.waiting = slices.Delete(r.waiting, index, index+1)
	r.outstanding--
	r.signalled.Store(true)
	switch {
	case oldest.attempt.stopped && oldest.discard != nil:
		oldest.discard()
	case !oldest.attempt.stopped && oldest.apply != nil:
		return oldest.apply(ctx)
	}
	return nil
}

// close waits for the tasks, whose attempts must all have been stopped, and discards their results.
func (r *taskRunner) close() {
	if r.alarm != nil {
		r.alarm.Stop()
	}
	r.cancel()
	r.goroutines.Wait()
	r.collect()
	for _, ended := range r.waiting {
		if ended.discard != nil {
			ended.discard()
		}
	}
}
