package tailer

import (
	"context"
	"time"

	"heaviside/binlog/format"
)

// heartbeats sends a format's heartbeats, between two transactions.
type heartbeats struct {
	// every is 0 if the format has none.
	every  time.Duration
	format format.Format
	rows   *rowSender
	sentAt time.Time
}

func (h *heartbeats) due() bool { return h.every > 0 && time.Since(h.sentAt) >= h.every }

// limitWait shortens a wait so that it ends when the next heartbeat is due.
func (h *heartbeats) limitWait(wait time.Duration) time.Duration {
	if h.every == 0 {
		return wait
	}
	return min(wait, max(h.every-time.Since(h.sentAt), time.Millisecond))
}

func (h *heartbeats) sendIfDue(ctx context.Context) error {
	if !h.due() {
		return nil
	}
	h.sentAt = time.Now()
	return h.rows.sendOther(ctx, h.format.(format.HeartbeatEncoder).EncodeHeartbeat)
}
