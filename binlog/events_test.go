package binlog

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

// imitateAurora returns a relay that gives Aurora's private type numbers to two kinds of event that MySQL flags as
// ignorable. One kind comes inside transactions, and the other between them. The events keep only the given flags.
func imitateAurora(keepFlags byte) tcpproxy.Relay {
	const packetHeader, kindAt, sizeAt, flagsAt = 4, 1 + 4, 1 + 9, 1 + 17
	aurora := map[replication.EventType]byte{replication.ROWS_QUERY_EVENT: 100, replication.PREVIOUS_GTIDS_EVENT: 101}
	return func(client, server io.ReadWriteCloser) {
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		for {
			header := make([]byte, packetHeader)
			if _, err := io.ReadFull(server, header); err != nil {
				return
			}
			body := make([]byte, binary.LittleEndian.Uint32(header)&0xffffff)
			if _, err := io.ReadFull(server, body); err != nil {
				return
			}
			isEvent := len(body) > replication.EventHeaderSize && int(binary.LittleEndian.Uint32(body[sizeAt:])) == len(body)-1
			if isEvent && aurora[replication.EventType(body[kindAt])] != 0 {
				body[kindAt] = aurora[replication.EventType(body[kindAt])]
				body[flagsAt] &= keepFlags
			}
			_, _ = client.Write(append(header, body...))
		}
	}
}

// readToEnd streams from a point to the present end of the binlog, and returns the table of each changed row.
func readToEnd(t *testing.T, server *Server, from Point, opts Options) (tables []string, err error) {
	t.Helper()
	end, err := server.End(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	stream, err := server.Open(t.Context(), At(from), opts)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for err == nil && !stream.Reached(end) {
		_, err = stream.Next(time.Second, func(tx *Tx) error {
			return tx.Each(func(c *Change) error {
				tables = append(tables, c.Table.Name)
				return nil
			})
		})
	}
	return tables, err
}

func TestUnknownEvents(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t, "--binlog-checksum=NONE", "--binlog-rows-query-log-events=ON", "--binlog-row-metadata=FULL")
	db.Exec(t, `CREATE DATABASE d; CREATE TABLE d.a (i INT); CREATE TABLE d.b (i INT);
		BEGIN; INSERT INTO d.a VALUES (1); INSERT INTO d.b VALUES (1); COMMIT; FLUSH BINARY LOGS; INSERT INTO d.a VALUES (2)`)
	read := func(keepFlags byte) ([]string, error) {
		addr := testenv.FreeAddr(t)
		tcpproxy.NewWithRelay(t, addr, db.Addr(), imitateAurora(keepFlags))
		server, err := Connect(t.Context(), Source{Addrs: []string{addr}, User: db.User, Password: db.Password, ReplicaID: temporaryReplicaID()})
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		return readToEnd(t, server, Point{Server: server.ID, File: "binlog.000001", Offset: firstOffset}, Options{})
	}
	if tables, err := read(0xff); err != nil || !slices.Equal(tables, []string{"a", "b", "a"}) {
		t.Errorf("flagged as ignorable: got rows of %v, %v", tables, err)
	}
	if tables, err := read(0); err == nil || !strings.Contains(err.Error(), "type 101 is not understood") {
		t.Errorf("not flagged: got rows of %v, %v", tables, err)
	}
}

func TestHeartbeatMovesOnlyItsOwnFile(t *testing.T) {
	const offset = 9000
	bodies := map[replication.EventType]func(file string) []byte{
		replication.HEARTBEAT_EVENT: func(file string) []byte { return []byte(file) },
		replication.HEARTBEAT_LOG_EVENT_V2: func(file string) []byte {
			return slices.Concat([]byte{1, byte(len(file))}, []byte(file), []byte{2, 3, 0xfc, offset % 256, offset / 256, 0})
		},
	}
	for kind, body := range bodies {
		stream := &Stream{server: &Server{}, read: &pointTracker{coordinates: Point{File: "binlog.000001", Offset: offset}}}
		step := func(kind replication.EventType, body []byte, want string) {
			t.Helper()
			err := stream.handleRawEvent(&rawEvent{replication.EventHeader{EventType: kind, LogPos: offset}, body})
			if got := stream.Position().Emitted.String(); err != nil || got != want {
				t.Errorf("after a %s: at %s, %v; want %s", kind, got, err, want)
			}
		}
		step(replication.ROTATE_EVENT, append(binary.LittleEndian.AppendUint64(nil, firstOffset), "binlog.000002"...), "binlog.000002:4")
		step(kind, body("binlog.000001"), "binlog.000002:4")
		step(kind, body("binlog.000002"), "binlog.000002:9000")
	}
}
