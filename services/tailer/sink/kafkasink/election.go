package kafkasink

import (
	"context"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// standbyAfter is how long a tailer waits for leadership before it counts as a standby.
// It is longer than a broker takes to form a new consumer group.
const standbyAfter = 4 * time.Second

// Lead implements [sink.Destination].
func (d *Destination) Lead(ctx context.Context, onStandby func()) (context.Context, error) {
	if d.cfg.Replay {
		return ctx, nil
	}
	if d.term != nil && d.term.Err() == nil {
		return d.term, nil
	}
	if err := d.joinElection(ctx); err != nil {
		return nil, err
	}

	briefly, cancel := context.WithTimeout(ctx, standbyAfter)
	defer cancel()
	term, err := d.lease.Wait(briefly)
	timedOut := err != nil && briefly.Err() != nil && ctx.Err() == nil
	if timedOut {
		// If Kafka is unreachable then no other tailer leads either, and this one is not a standby.
		if err := d.client.Ping(ctx); err != nil {
			return nil, err
		}
		onStandby()
		term, err = d.lease.Wait(ctx)
	}
	if err != nil {
		d.leaveElection()
	}
	if kafka.Denied(err) {
		return nil, retry.Stopf("this Kafka user lacks Read on group %s, in which the leader is elected; to fix it: %s",
			d.id, d.cfg.Kafka.GrantCommand("--group "+d.id, "Read"))
	}
	d.term = term
	return term, err
}

// Resign implements [sink.Elected].
func (d *Destination) Resign() {
	if d.lease != nil {
		d.cfg.Log.Warn("giving up leadership until MySQL answers again", "client_id", d.cfg.ClientID)
		d.leaveElection()
	}
}

// joinElection joins the consumer group. The member that is assigned the position topic's one partition is the leader.
func (d *Destination) joinElection(ctx context.Context) error {
	if d.lease != nil {
		return nil
	}
	if err := d.ensurePositionTopic(ctx); err != nil {
		return err
	}
	if _, err := d.client.ApplyStateRetention(ctx, d.cfg.PositionTopic); err != nil {
		return err
	}
	lease, err := kafka.NewLease(d.cfg.Kafka, d.id, d.cfg.PositionTopic)
	if err != nil {
		return err
	}
	d.lease = lease
	return nil
}

func (d *Destination) leaveElection() {
	if d.lease != nil {
		d.lease.Close()
		d.lease = nil
	}
}
