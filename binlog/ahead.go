package binlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"golang.org/x/sync/semaphore"
)

// Reading runs ahead of the caller by at most aheadBlocks blocks and aheadBytes, or else one block.
const (
	aheadBlocks = 8
	aheadBytes  = 1 << 20
)

// block holds the events that came in one read from the network. Each is its
// packet without the checksum: a status byte, the header and the body.
type block struct {
	data bytes.Buffer
	ends []int
	// fault, in a block with no events, ends the reading.
	fault error
}

func (b *block) weight() int64 { return int64(min(b.data.Len(), aheadBytes)) }

// readAhead passes events from one goroutine to another in blocks that are
// used again, so that an event costs no allocation and no channel operation.
type readAhead struct {
	ctx         context.Context
	full, spare chan *block
	budget      *semaphore.Weighted

	// checksums says whether the events now arriving end in one.
	checksums bool

	// The rest belongs to the goroutine that calls next.
	current *block
	taken   int
	event   rawEvent
	timer   *time.Timer
}

type rawEvent struct {
	replication.EventHeader
	body []byte
}

func newReadAhead(ctx context.Context) *readAhead {
	return &readAhead{
		ctx: ctx, full: make(chan *block, aheadBlocks), spare: make(chan *block, aheadBlocks+2), // each side holds one more
		budget: semaphore.NewWeighted(aheadBytes), current: new(block), timer: time.NewTimer(0),
	}
}

// run queues the first event and all that conn has after it, until a fault.
func (r *readAhead) run(conn *client.Conn, first []byte) error {
	b := new(block)
	b.data.WriteByte(gomysql.OK_HEADER)
	b.data.Write(first)
	err := r.accept(conn, b, 0)
	for {
		for err == nil && (len(b.ends) == 0 || conn.BufferedPacketSize() >= 0) {
			start := b.data.Len()
			if err = conn.ReadPacketTo(&b.data); err == nil {
				err = r.accept(conn, b, start)
			}
		}
		// The events before a fault are good, and a remedy should start right at it.
		if err = errors.Join(err, r.queue(b)); err != nil {
			return err
		}
		select {
		case b = <-r.spare:
		default:
			b = new(block)
		}
	}
}

// accept checks the packet at the end of b, and counts it as an event.
func (r *readAhead) accept(conn *client.Conn, b *block, start int) error {
	packet := b.data.Bytes()[start:]
	if len(packet) > 0 && packet[0] == gomysql.ERR_HEADER {
		return conn.HandleErrorPacket(packet)
	}
	if len(packet) > 0 && packet[0] == gomysql.EOF_HEADER {
		return errors.New("the server has ended the stream, as it does when it shuts down")
	}
	var h replication.EventHeader
	if len(packet) == 0 || packet[0] != gomysql.OK_HEADER || h.Decode(packet[1:]) != nil || int(h.EventSize) != len(packet)-1 {
		return errors.New("the server sent a packet that is not a binlog event")
	}
	raw := packet[1:]
	if h.EventType == replication.FORMAT_DESCRIPTION_EVENT {
		var format replication.FormatDescriptionEvent
		if err := format.Decode(raw[replication.EventHeaderSize:]); err != nil {
			return err
		}
		r.checksums = format.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32
	}
	if r.checksums {
		size := len(raw) - replication.BinlogChecksumLength
		if size < replication.EventHeaderSize || crc32.ChecksumIEEE(raw[:size]) != binary.LittleEndian.Uint32(raw[size:]) {
			return fmt.Errorf("the %s that ends at offset %d fails its checksum", h.EventType, h.LogPos)
		}
		b.data.Truncate(b.data.Len() - replication.BinlogChecksumLength)
	}
	b.ends = append(b.ends, b.data.Len())
	return nil
}

func (r *readAhead) queue(b *block) error {
	if len(b.ends) == 0 {
		return nil
	}
	if err := r.budget.Acquire(r.ctx, b.weight()); err != nil {
		return err
	}
	select {
	case r.full <- b:
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

// endWith makes next return a fault, once it has returned every queued event.
func (r *readAhead) endWith(fault error) {
	select {
	case r.full <- &block{fault: fault}:
	case <-r.ctx.Done():
	}
}

// next returns the next event, or nil if none comes within wait. It is valid until the next call.
func (r *readAhead) next(wait time.Duration) (*rawEvent, error) {
	if r.taken == len(r.current.ends) {
		b, err := r.await(wait)
		if b == nil {
			return nil, err
		}
		if b.fault != nil {
			return nil, b.fault
		}
		r.budget.Release(b.weight())
		r.recycle(r.current)
		r.current, r.taken = b, 0
	}
	start := 0
	if r.taken > 0 {
		start = r.current.ends[r.taken-1]
	}
	raw := r.current.data.Bytes()[start+1 : r.current.ends[r.taken]]
	r.taken++
	r.event.body = raw[replication.EventHeaderSize:]
	return &r.event, r.event.Decode(raw)
}

func (r *readAhead) await(wait time.Duration) (*block, error) {
	select {
	case b := <-r.full:
		return b, nil
	default:
	}
	r.timer.Reset(wait)
	select {
	case b := <-r.full:
		return b, nil
	case <-r.timer.C:
		return nil, nil
	case <-r.ctx.Done():
		if len(r.full) > 0 {
			return <-r.full, nil
		}
		return nil, context.Cause(r.ctx)
	}
}

func (r *readAhead) recycle(b *block) {
	if b.data.Cap() > aheadBytes/2 { // it has held a large event
		return
	}
	b.data.Reset()
	b.ends = b.ends[:0]
	select {
	case r.spare <- b:
	default:
	}
}
