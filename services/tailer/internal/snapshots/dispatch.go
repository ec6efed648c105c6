package snapshots

import (
	"context"
	"slices"
	"time"
)

// Poll starts the tasks that can start, and reports whether [Scheduler.Step] has work to do.
// It does not wait, and costs next to nothing unless something has happened.
func (s *Scheduler) Poll() bool {
	if s.tasks.signalled.Load() {
		s.tasks.signalled.Store(false)
		s.tasks.collect()
		s.dispatch()
	}
	return s.tasks.hasResult(s.cfg.Stream)
}

// Step applies one task's result, which may send a chunk. Call it between two transactions, after Poll has returned true.
func (s *Scheduler) Step(ctx context.Context) error {
	if err := s.applyResult(ctx, 0); err != nil {
		return err
	}
	s.Poll() // the readers go on while the caller commits
	return nil
}

func (s *Scheduler) applyResult(ctx context.Context, index int) error {
	if err := s.tasks.apply(ctx, index); err != nil {
		return err
	}
	return s.sendReserve(ctx)
}

// dispatch starts tasks until the readers are busy. The running jobs take turns, so that none can starve the others of the rate.
func (s *Scheduler) dispatch() {
	s.admit()
	// The clock is read once. Otherwise a pause could hold up a task, and then end too soon to get an alarm.
	now := time.Now()
	for s.tasks.hasRoom() && s.pace.allows(now) {
		served := s.serveOne(now)
		if served < 0 {
			break
		}
		job := s.running[served]
		s.running = append(slices.Delete(s.running, served, served+1), job)
	}
	s.setAlarm(now)
}

// serveOne starts a task of the first job that has one, and returns that job's index, or -1.
func (s *Scheduler) serveOne(now time.Time) int {
	for i, job := range s.running {
		if !job.attempt.isPaused(now) && s.startNextTask(job.attempt) {
			return i
		}
	}
	return -1
}

// admit lets queued jobs run, until there is one for each reader. Urgent jobs may double that number, and then share the readers.
func (s *Scheduler) admit() {
	s.urgent = s.admitFrom(s.urgent, 2*s.tasks.readers)
	s.admitInitial()
	s.afterDDL = s.admitFrom(s.afterDDL, s.tasks.readers)
	s.once = s.admitFrom(s.once, s.tasks.readers)
}

// maxPausedJobs bounds how many jobs that are held up make way for others. If more are, the cause is not in their tables.
const maxPausedJobs = 16

// admitFrom returns what is left of the queue.
func (s *Scheduler) admitFrom(queue []*Job, limit int) []*Job {
	if len(queue) == 0 {
		return nil
	}
	heldUp := 0
	for _, job := range s.running {
		if job.Waiting != "" || job.attempt.isRead {
			heldUp++
		}
	}
	for len(queue) > 0 && len(s.running) < limit+min(heldUp, maxPausedJobs) {
		job := queue[0]
		queue = queue[1:]
		if s.isCurrent(job) {
			s.run(job)
		}
	}
	return queue
}

func (s *Scheduler) run(job *Job) {
	job.attempt = s.newAttempt(job)
	s.running = append(s.running, job)
}

// idleReaders returns how many readers would have nothing to do unless a range were split.
func (s *Scheduler) idleReaders() int {
	idle := s.tasks.readers
	for _, job := range s.running {
		if !job.attempt.isPaused(time.Now()) {
			idle -= job.attempt.readersWanted()
		}
	}
	return idle
}

// setAlarm makes sure of a dispatch when the next pause ends.
func (s *Scheduler) setAlarm(now time.Time) {
	var next time.Time
	if !s.pace.allows(now) {
		next = s.pace.next
	}
	for _, job := range s.running {
		if job.attempt.isPaused(now) && (next.IsZero() || job.attempt.pausedUntil.Before(next)) {
			next = job.attempt.pausedUntil
		}
	}
	if !next.IsZero() {
		s.tasks.signalAt(next)
	}
}
