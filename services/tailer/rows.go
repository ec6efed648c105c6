package tailer

import (
	"context"
	"errors"
	"fmt"

	"heaviside/binlog/format"
	"heaviside/internal/marks"
	"heaviside/internal/retry"
	"heaviside/services/tailer/internal/batch"
	"heaviside/services/tailer/sink"
)

// rowSender encodes a change and adds its messages to the batch. It also deals with a row that is too large.
type rowSender struct {
	cfg   *Config
	batch *batch.Batcher
	// emit is the method emitMessage. It is bound once, since binding it for each row would allocate.
	emit format.Emit

	// isSpread is set if a table's messages can go to several partitions or topics.
	isSpread bool
	// unmarked is set if no message gets a mark.
	unmarked bool
	// preparer is the format, if it has slow work to do. Otherwise it is nil.
	preparer format.Preparer
	// discards is set while the format is shown what an earlier session has sent.
	discards bool

	// ctx, header and endsTable are emitMessage's other arguments, during a call of an encoder. header is nil for no mark.
	ctx       context.Context
	header    []byte
	endsTable bool
	// markWriter owns the bytes of header.
	markWriter marks.Writer
	// emitted counts the messages that the batch has taken during this call of an encoder.
	emitted int
	// sendErr and refusedSize are set when the batch refuses a message. They tell that from an error of the encoder's own.
	sendErr     error
	refusedSize int
}

func newRowSender(cfg *Config, batch *batch.Batcher, messageFormat format.Format) *rowSender {
	properties := messageFormat.Properties()
	r := &rowSender{cfg: cfg, batch: batch, isSpread: !properties.TableOnOnePartition, unmarked: properties.Unmarked}
	r.preparer, _ = messageFormat.(format.Preparer)
	r.emit = r.emitMessage
	return r
}

// send sends a row, or a snapshot's marker. With the zero mark, its messages get no header.
func (r *rowSender) send(ctx context.Context, plan *tablePlan, change *format.Change, mark marks.Mark) error {
	if plan.protection == nil {
		return r.encode(ctx, plan, change, mark)
	}
	protected, err := plan.protection.Apply(change)
	switch {
	case err == nil:
		return r.encode(ctx, plan, protected, mark)
	case retry.Permanent(err):
		return err
	default:
		return plan.rowFault(err)
	}
}

// encode is send for a change to which the column rules have been applied.
func (r *rowSender) encode(ctx context.Context, plan *tablePlan, change *format.Change, mark marks.Mark) error {
	r.reset(ctx, mark)
	err := plan.encoder.Encode(change, r.emit)
	switch {
	case err == nil:
		return nil
	case r.emitted > 0:
		return r.abandonPartlySent(plan, err)
	case errors.Is(err, format.ErrUnprepared):
		return r.prepareAndRetry(ctx, func() error { return r.encode(ctx, plan, change, mark) })
	case r.sendErr == nil:
		return plan.rowFault(fmt.Errorf("a row of %s cannot be encoded: %w", plan.name, err))
	case errors.Is(err, sink.ErrTooLarge):
		return r.sendOversized(ctx, plan, change, mark)
	default:
		return err
	}
}

// sendEncoded sends a message that was encoded earlier.
func (r *rowSender) sendEncoded(ctx context.Context, message *format.Message, mark marks.Mark) error {
	r.reset(ctx, mark)
	return r.emitMessage(message)
}

// sendOther sends messages that are not about a row, and have no mark.
func (r *rowSender) sendOther(ctx context.Context, encode func(format.Emit) error) error {
	r.reset(ctx, marks.Mark{})
	err := encode(r.emit)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, format.ErrUnprepared):
		return r.prepareAndRetry(ctx, func() error { return r.sendOther(ctx, encode) })
	case r.emitted > 0:
		r.batch.Abandon()
	}
	if r.sendErr == nil {
		return retry.Stopf("a message cannot be encoded: %w", err)
	}
	return err
}

// discarding runs send without sending anything.
func (r *rowSender) discarding(send func() error) error {
	r.discards = true
	defer func() { r.discards = false }()
	return send()
}

// reset must come before each call of an encoder.
func (r *rowSender) reset(ctx context.Context, mark marks.Mark) {
	r.ctx = ctx
	r.emitted = 0
	r.sendErr = nil
	r.header = nil
	isChange := mark.Epoch != 0 && mark.Snapshot == 0
	r.endsTable = isChange && mark.End
	if isChange && r.isSpread {
		mark.End = true // a consumer of one partition is not sure to see the table's last change
	}
	if mark.Epoch != 0 && !r.unmarked {
		r.header = r.markWriter.Text(mark)
	}
}

func (r *rowSender) emitMessage(message *format.Message) error {
	if r.discards {
		return nil
	}
	message.Mark = r.header
	message.EndsTable = r.endsTable
	if err := r.batch.Send(r.ctx, message); err != nil {
		r.sendErr = err
		r.refusedSize = len(message.Key) + len(message.Value)
		return err
	}
	r.emitted++
	return nil
}

// abandonPartlySent deals with an encoder that failed after it had emitted some of a change's messages.
// The checkpoint counts whole rows, so committing those messages, or encoding the row again, would send them twice.
func (r *rowSender) abandonPartlySent(plan *tablePlan, cause error) error {
	r.batch.Abandon()
	if r.sendErr == nil {
		return plan.rowFault(fmt.Errorf("a row of %s cannot be encoded: %w", plan.name, cause))
	}
	return fmt.Errorf("a row of %s was sent only in part: %w", plan.name, cause)
}

// sendOversized takes over from encode when the destination has refused a row for its size.
func (r *rowSender) sendOversized(ctx context.Context, plan *tablePlan, change *format.Change, mark marks.Mark) error {
	// The statement of a bulk write can be far larger than each of its rows, so it is the first thing to go.
	if len(change.Query) > 0 {
		change.Query = nil
		return r.encode(ctx, plan, change, mark)
	}
	encoder, hasDeadLetters := plan.encoder.(format.OversizeEncoder)
	if !hasDeadLetters {
		return fmt.Errorf("a row of %s makes a message of %d bytes: %w. Raise the topic's max.message.bytes and kafka.message.max.bytes, "+
			"or leave the large column out with a column rule", plan.name, r.refusedSize, r.sendErr)
	}
	if r.cfg.DeadLetterTopic == "" {
		return fmt.Errorf("a row of %s makes a message of %d bytes: %w. "+
			"Raise the topic's max.message.bytes (and kafka.message.max.bytes, if it is set or kafka_topic is a template), "+
			"leave the large column out with --exclude_columns, or skip such rows with --dead_letter_topic", plan.name, r.refusedSize, r.sendErr)
	}
	r.cfg.Log.Warn("a row is too large for Kafka, so its key goes to the dead-letter topic", "table", plan.name.String(), "bytes", r.refusedSize)

	// If the dead letter were committed while the row still counts as unsent, a restart would send it twice.
	return r.batch.Atomically(func() error {
		r.reset(ctx, marks.Mark{})
		if err := encoder.EncodeDeadLetter(change, r.cfg.DeadLetterTopic, r.emit); err != nil {
			return err
		}
		r.batch.CountDeadLetter()
		if !plan.isMirrored {
			return nil
		}
		return r.sendWithoutLargestValues(ctx, plan, encoder, change, mark)
	})
}

// sendWithoutLargestValues sends as much of a row as fits, in a message that names what it lacks.
// A mirror needs that message, or it would keep the row's old version.
func (r *rowSender) sendWithoutLargestValues(
	ctx context.Context, plan *tablePlan, encoder format.OversizeEncoder, change *format.Change, mark marks.Mark,
) error {
	err := sink.ErrTooLarge
	for smaller := range encoder.Smaller(change) {
		r.reset(ctx, mark)
		err = smaller.Encode(change, r.emit)
		canTrySmaller := errors.Is(err, sink.ErrTooLarge) && r.emitted == 0
		if !canTrySmaller {
			return err
		}
	}
	return retry.Stopf("a row of %s is too large even with nothing but its key: %w. Raise the topic's max.message.bytes", plan.name, err)
}
