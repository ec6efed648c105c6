package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heaviside/binlog"
	"heaviside/services/tailer"
)

// positionTimeout bounds the scan of the position topic, together with the check on MySQL.
const positionTimeout = time.Minute

// checkStoredPosition checks that the tailer could resume from the binlog position that it has stored in Kafka.
// server is nil if MySQL's binlog cannot be read.
func (c *checker) checkStoredPosition(ctx context.Context, server *binlog.Server) {
	ctx, cancel := context.WithTimeout(ctx, positionTimeout)
	defer cancel()
	position, err := tailer.StoredPosition(ctx, c.cfg.Kafka, c.cfg.PositionTopic, c.cfg.ClientID)
	if position != nil && server != nil {
		err = server.CanResume(ctx, *position)
	}

	const resync = "start the tailer once with --resync, which skips to the end of the binlog and sends each --snapshot table again"
	subject := fmt.Sprintf("the stored position of client_id %q", c.cfg.ClientID)
	binlogErr, isBinlogErr := errors.AsType[*binlog.Error](err)
	switch {
	case isBinlogErr && binlogErr.Kind == binlog.Foreign:
		c.fault(fmt.Sprintf("%s is not this server's: %v", subject, err),
			"give a second tailer its own --client_id; if the server was replaced, "+resync)
	case isBinlogErr && binlogErr.Kind == binlog.Gap:
		c.fault(fmt.Sprintf("%s cannot be resumed: %v", subject, err), resync)
	case err != nil:
		c.couldNotCheck(fmt.Errorf("check %s: %w", subject, err))
	case position == nil:
		c.okf("client_id %q has no stored position yet", c.cfg.ClientID)
	case server == nil:
		c.advise(fmt.Sprintf("%s, %s, was not tried on MySQL", subject, position.Emitted), "correct MySQL's faults, and run doctor again")
	default:
		c.okf("%s, %s, is still in the binlog", subject, position.Emitted)
	}
}
