package binlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/internal/mysqlconn"
)

// dump is a connection on which the server sends its binlog. go-mysql logs in,
// asks for the binlog and frames its packets, and decodes none of the events.
type dump struct {
	*readAhead
	syncer   *replication.BinlogSyncer
	conn     *client.Conn
	fail     context.CancelCauseFunc
	loggedIn bool
}

func (s *Server) dump(ctx context.Context, from *cursor, replicaID uint32) (*dump, error) {
	ctx, fail := context.WithCancelCause(ctx)
	d := &dump{readAhead: newReadAhead(ctx), fail: fail}
	cfg := replication.BinlogSyncerConfig{
		ServerID: replicaID, Flavor: s.flavor(), Host: s.Addr, User: s.source.User, Password: s.source.Password,
		RawModeEnabled: true, DisableRetrySync: true, DiscardGTIDSet: true, EventCacheCount: 1,
		HeartbeatPeriod: time.Second, ReadTimeout: netTimeout,
		Logger: slog.New(slog.DiscardHandler), Dialer: d.dialOnce(), SynchronousEventHandler: d,
		Option: func(conn *client.Conn) error {
			d.conn = conn
			err := s.greet(conn)
			d.loggedIn = err == nil
			return err
		},
	}
	if s.encrypted || !s.source.TLSOptional {
		cfg.TLSConfig = s.source.tlsFor(s.Addr)
	}
	if s.MariaDB {
		cfg.DumpCommandFlag = replication.BINLOG_SEND_ANNOTATE_ROWS_EVENT
	}
	d.syncer = replication.NewBinlogSyncer(cfg)
	var streamer *replication.BinlogStreamer
	var err error
	if from.set != nil {
		streamer, err = d.syncer.StartSyncGTID(from.set)
	} else {
		streamer, err = d.syncer.StartSync(gomysql.Position{Name: from.place.File, Pos: uint32(from.place.Offset)})
	}
	if err != nil {
		d.close()
		if d.loggedIn {
			err = refusedRequest{err}
		}
		return nil, err
	}
	go func() {
		_, err := streamer.GetEvent(d.ctx) // events go to HandleEvent, so this only ever gives the error
		d.fail(err)
	}()
	return d, nil
}

// dialOnce refuses go-mysql the second connection with which it would send
// KILL, on close, to whichever server then has the address.
func (d *dump) dialOnce() client.Dialer {
	dialled := false
	return func(_ context.Context, _, addr string) (net.Conn, error) {
		if dialled {
			return nil, net.ErrClosed
		}
		dialled = true
		conn, err := (&net.Dialer{Timeout: netTimeout}).DialContext(d.ctx, network(addr), addr)
		if err == nil {
			context.AfterFunc(d.ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
}

// greet makes sure that the connection leads to this server, and lets the
// server wait while we are busy with a large transaction.
func (s *Server) greet(conn *client.Conn) error {
	if _, err := conn.Execute("SET SESSION net_write_timeout = 600, autocommit = 1, sql_big_selects = 1, sql_select_limit = " + mysqlconn.NoSelectLimit); err != nil {
		return err
	}
	result, err := conn.Execute("SELECT CONCAT(@@" + s.idVariable() + ")")
	if err != nil {
		return err
	}
	id, err := result.GetString(0, 0)
	return errors.Join(err, s.same(id))
}

// HandleEvent is called by go-mysql with the first event, and reads all the
// others itself: go-mysql's own loop would allocate four times for each.
func (d *dump) HandleEvent(first *replication.BinlogEvent) error {
	err := d.run(d.conn, first.RawData)
	if Code(err) == gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG {
		// The server is well and would refuse again, so work on the earlier events must not be cancelled.
		d.endWith(err)
		<-d.ctx.Done()
	}
	d.fail(err)
	return err
}

func (d *dump) close() {
	d.fail(net.ErrClosed)
	d.syncer.Close()
}

// spareID is a server id for a short side reading. MariaDB would cut off
// another reader that had the same one.
func spareID() uint32 { return 1<<31 | rand.Uint32() }

// tryDump asks for a binlog that does not exist, to see whether the server would send any.
func (s *Server) tryDump(ctx context.Context) error {
	d, err := s.dump(ctx, &cursor{place: Point{File: "heaviside-grant-check"}}, spareID())
	if err != nil {
		return err
	}
	defer d.close()
	if _, err := d.next(netTimeout); err != nil {
		return fmt.Errorf("try the binlog: %w", err)
	}
	return nil
}
