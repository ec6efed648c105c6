package history

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"heaviside/internal/progress"
	"heaviside/internal/topics"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// DefaultFreshTimeout is how long a read waits for the write that its token names.
const DefaultFreshTimeout = 5 * time.Second

// followTailer keeps the latest progress report of the tailer that feeds the topic.
func (s *Service) followTailer(ctx context.Context, client *kafka.Client) error {
	if _, err := client.EnsureTopic(ctx, topics.PositionsSpec(s.cfg.PositionTopic)); err != nil {
		return err
	}
	reports, err := kafka.NewUncommittedConsumer(s.cfg.Kafka, s.cfg.PositionTopic, kafka.FromStart(1))
	if err != nil {
		return err
	}
	defer reports.Close()
	table := binlog.TableName{Database: s.mysql.DBName, Table: "currency"}
	// awaited is kept while newer reports come, so that a history which is always a little behind still moves on.
	var awaited *progress.TailerReport
	for ctx.Err() == nil {
		record, _, err := reports.Poll(kafka.PollInterval)
		if err != nil {
			return err
		}
		p, err := progress.NextReport(record, s.cfg.ChangeTopic, table, s.reported.Load())
		if err != nil {
			return err
		}
		if p != nil {
			s.reported.Store(p)
		}
		if awaited = cmp.Or(awaited, s.reported.Load()); s.holds(awaited) {
			if awaited.Time != 0 {
				s.currentAt.Store(awaited.Time)
			}
			awaited = nil
		}
	}
	return nil
}

// holds reports whether every change that a report covers is in MySQL.
func (s *Service) holds(p *progress.TailerReport) bool {
	recorded := s.recorded.Load()
	if p == nil || recorded == nil {
		return false
	}
	ends := p.Offsets[s.cfg.ChangeTopic]
	return len(*recorded) >= len(ends) && kafka.Reached(*recorded, ends)
}

// await returns when the write that a token names is in the history.
func (s *Service) await(ctx context.Context, token string) error {
	point, err := progress.ParseToken(token)
	if err != nil {
		return refuse(http.StatusBadRequest, "%w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, s.cfg.FreshTimeout)
	defer cancel()
	// The first report that covers the write is the one to reach: later ones could keep ahead for ever.
	var target *progress.TailerReport
	for {
		if p := s.reported.Load(); target == nil && p != nil {
			if covered, _ := p.Position.Covers(point); covered { // ParseToken has checked the GTIDs
				target = p
			}
		}
		if s.holds(target) {
			return nil
		}
		if !retry.Sleep(ctx, linger/10) {
			return refuse(http.StatusGatewayTimeout, "that write has not reached the history within %s", s.cfg.FreshTimeout)
		}
	}
}
