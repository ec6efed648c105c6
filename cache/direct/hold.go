package direct

import (
	"context"
	"time"

	"heaviside/binlog"
)

// moment is a point in the binlog that comes after every transaction that had committed at a time.
type moment struct {
	point binlog.Point
	time  time.Time
}

// now returns the present end of the binlog. It is safe for concurrent use.
func (s *session) now(ctx context.Context) (moment, error) {
	askedAt := time.Now()
	end, err := s.server.Place(ctx, s.server.DB)
	return moment{point: end, time: askedAt}, err
}

// holdUntilNow puts off publishing until the stream has reached the present end of the binlog.
func (s *session) holdUntilNow(ctx context.Context) error {
	now, err := s.now(ctx)
	if err != nil {
		return err
	}
	s.holdUntilMoment(now)
	return nil
}

func (s *session) holdUntilMoment(m moment) {
	s.holdUntil(m.point)
	s.noteCurrentAt(m.time)
}

func (s *session) holdUntil(point binlog.Point) {
	if point.Compare(s.hold) > 0 {
		s.hold = point
	}
}

func (s *session) noteCurrentAt(at time.Time) {
	if at.After(s.currentAt) {
		s.currentAt = at
	}
}

// holdHasEnded reports whether publishing was put off, and may go on.
func (s *session) holdHasEnded() bool {
	return s.hold != (binlog.Point{}) && s.stream.Reached(s.hold) && !s.anyIsStale()
}
