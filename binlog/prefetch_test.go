package binlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/packet"
	"github.com/go-mysql-org/go-mysql/replication"
)

const (
	withChecksum = replication.BINLOG_CHECKSUM_ALG_CRC32
	noChecksum   = replication.BINLOG_CHECKSUM_ALG_OFF
)

// eventPacket returns an event as the server sends it.
func eventPacket(kind replication.EventType, body []byte, algorithm replication.BinlogChecksum) []byte {
	checksum := algorithm == withChecksum
	raw := append(make([]byte, replication.EventHeaderSize), body...)
	size := len(raw)
	if checksum {
		size += replication.BinlogChecksumLength
	}
	raw[4] = byte(kind)
	binary.LittleEndian.PutUint32(raw[9:], uint32(size))
	if checksum {
		raw = binary.LittleEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw))
	}
	return append([]byte{gomysql.OK_HEADER}, raw...)
}

// formatPacket returns a FORMAT_DESCRIPTION event, which says whether the events after it have checksums.
func formatPacket(algorithm replication.BinlogChecksum) []byte {
	body := make([]byte, 2+50+4)
	copy(body[2:], "8.4.2")
	return eventPacket(replication.FORMAT_DESCRIPTION_EVENT, append(body, replication.EventHeaderSize, byte(algorithm)), withChecksum)
}

// readPackets returns the bodies of the query events among the packets, and the error that ends the reading.
func readPackets(t *testing.T, packets ...[]byte) (bodies [][]byte, err error) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() {
		defer theirs.Close()
		server := packet.NewConn(theirs)
		server.EnableWriteBuffering(50_000)
		for _, p := range packets {
			_ = server.WritePacket(append(make([]byte, 4), p...)) // the reader may have stopped
		}
		_ = server.Flush()
	}()
	ctx, cancel := context.WithCancelCause(t.Context())
	prefetch := newPrefetcher(ctx)
	go func() {
		first := eventPacket(replication.ROTATE_EVENT, make([]byte, 9), noChecksum)[1:]
		cancel(prefetch.run(&client.Conn{Conn: packet.NewConn(ours)}, first))
	}()
	for {
		e, err := prefetch.next(time.Minute)
		if e == nil {
			return bodies, err
		}
		if e.EventType == replication.QUERY_EVENT {
			bodies = append(bodies, bytes.Clone(e.body))
		}
	}
}

func TestPrefetcherGivesEveryEventWhole(t *testing.T) {
	var packets, want [][]byte
	for _, algorithm := range []replication.BinlogChecksum{withChecksum, noChecksum} {
		packets = append(packets, formatPacket(algorithm))
		for n := range 3000 {
			size := n
			if n == 1000 {
				size = gomysql.MaxPayloadLen + 5 // more than one packet holds
			}
			body := bytes.Repeat([]byte{byte(n)}, size)
			want = append(want, body)
			packets = append(packets, eventPacket(replication.QUERY_EVENT, body, algorithm))
		}
	}
	got, err := readPackets(t, packets...)
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("the %d events differ from the %d sent", len(got), len(want))
	}
	if err == nil {
		t.Error("a closed connection gave no error")
	}
}

func TestPrefetcherStopsAtABadPacket(t *testing.T) {
	good := eventPacket(replication.QUERY_EVENT, []byte("good"), withChecksum)
	flipped := bytes.Replace(good, []byte("good"), []byte("gold"), 1)
	for _, c := range []struct {
		packet []byte
		want   string
	}{
		{flipped, "fails its checksum"},
		{eventPacket(replication.QUERY_EVENT, nil, noChecksum), "fails its checksum"},
		{good[:len(good)-1], "not a binlog event"},
		{nil, "not a binlog event"},
		{[]byte{gomysql.EOF_HEADER, 0, 0, 0, 0}, "has ended the stream"},
		{[]byte("\xff\xd4\x04it was purged"), "ERROR 1236"},
	} {
		got, err := readPackets(t, formatPacket(withChecksum), good, c.packet, good)
		if len(got) != 1 || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("packet %q: %d events and %v, want one and %q", c.packet, len(got), err, c.want)
		}
	}
}
