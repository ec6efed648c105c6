package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-faster/jx"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/internal/retry"
	"heaviside/services/tailer"
)

// busyPause is the time between two attempts to read a table that is locked.
const busyPause = 200 * time.Millisecond

// ForMirror returns a verifier of any table and its mirror's topic. It connects to MySQL and to Kafka.
func ForMirror(ctx context.Context, cfg Config) (*Verifier, error) {
	if cfg.Timeout <= 0 {
		return nil, errTimeout
	}
	server, err := binlog.Connect(ctx, cfg.Tailer.Source)
	if err != nil {
		return nil, err
	}
	db, err := cfg.Tailer.Source.OpenDB(server.Addr)
	if err != nil {
		server.Close()
		return nil, err
	}
	name := server.Name(cfg.Table)
	rows := &mirroredRows{
		server: server, table: newTable(db, server.Addr, name), timeout: cfg.Timeout,
		reader: snapshot.NewSource(server, cfg.Tailer.SpillDir).NewReader(snapshot.Request{TableName: name}),
		keys:   keyWriter{zeroDateIsNull: cfg.Tailer.Output.OutputNullZeroDates},
	}
	topic := &mirrorTopic{kafka: cfg.Kafka, name: cfg.Topic, timeout: cfg.Timeout}
	v := &Verifier{cfg: cfg, table: rows.table, source: rows, copy: topic, words: mirrorWording}
	v.resend = func(ctx context.Context, _ string) (doubt, err error) { return nil, v.resendByCommand(ctx, topic) }
	if err := v.openMirror(ctx, rows, topic); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// openMirror checks the table, then its mirror, and then the options of the tailer that the mirror follows.
func (v *Verifier) openMirror(ctx context.Context, rows *mirroredRows, topic *mirrorTopic) error {
	if _, err := rows.open(ctx); err != nil {
		return err
	}
	if err := topic.open(ctx, v.table.name); err != nil {
		return err
	}
	status, err := v.waitForCopy(ctx)
	if err != nil {
		return err
	}
	v.cfg.Tailer.Producer = tailer.ProducerKafka
	v.cfg.Tailer.Kafka = v.cfg.Kafka
	v.cfg.Tailer.ClientID = status.clientID
	rows.preview, err = tailer.NewPreview(ctx, &v.cfg.Tailer, rows.server, v.table.name)
	if err != nil {
		return fmt.Errorf("%w; give verify the tailer's own options, with --config FILE or after --", err)
	}
	return nil
}

// mirroredRows is the [rowSource] of a mirrored table. It reads the table as the tailer's snapshots do, and spells rows as they do.
type mirroredRows struct {
	server  *binlog.Server
	table   *table
	reader  *snapshot.Reader
	preview *tailer.Preview
	timeout time.Duration

	keys    keyWriter
	decoder jx.Decoder
}

func (m *mirroredRows) open(ctx context.Context) (*row.Table, error) {
	info, err := m.inspect(ctx)
	return info.Table, err
}

func (m *mirroredRows) inspect(ctx context.Context) (snapshot.Info, error) {
	info, err := untilFree(ctx, m.timeout, func() (snapshot.Info, error) { return m.reader.Inspect(ctx) })
	switch {
	case err != nil:
		return info, err
	case len(info.Table.Columns) == 0:
		return info, m.table.missingError()
	case len(info.Table.PrimaryKey) == 0:
		return info, fmt.Errorf("table %s has no primary key, so it cannot be mirrored or verified", m.table.name)
	default:
		return info, nil
	}
}

// untilFree calls read again for as long as the table is busy, but not beyond the timeout.
func untilFree[T any](ctx context.Context, timeout time.Duration, read func() (T, error)) (T, error) {
	began := time.Now()
	for {
		result, err := read()
		if !errors.Is(err, snapshot.ErrBusy) || time.Since(began) > timeout || !retry.Sleep(ctx, busyPause) {
			return result, err
		}
	}
}

func (m *mirroredRows) scan(ctx context.Context, use func(*row.Table, *row.Image) error) error {
	info, err := m.inspect(ctx)
	if err != nil {
		return err
	}
	// Each chunk includes every change before info.At, and so all that has been read of the mirror.
	var cursor snapshot.Cursor
	next := func() (*snapshot.Chunk, error) {
		return untilFree(ctx, m.timeout, func() (*snapshot.Chunk, error) { return m.reader.Walk(ctx, cursor, info.At, 0) })
	}
	if !info.Walkable {
		scan, err := m.reader.Scan(ctx)
		if err != nil {
			return err
		}
		defer scan.Close()
		next = func() (*snapshot.Chunk, error) { return scan.Next(0) }
	}
	for {
		chunk, err := next()
		if err != nil {
			return err
		}
		if len(chunk.Table.PrimaryKey) == 0 {
			return snapshot.ErrRestart // the table or its key has been dropped, which the next attempt reports
		}
		err = chunk.Each(func(image *row.Image) error { return use(chunk.Table, image) })
		cursor = chunk.Next
		isLast := chunk.Last
		chunk.Release()
		if err != nil || isLast {
			return err
		}
	}
}

func (m *mirroredRows) record(ctx context.Context, shape *row.Table, image *row.Image) (key, value []byte, err error) {
	message, protected, err := m.preview.Row(ctx, shape, image)
	if err != nil || message == nil {
		return nil, nil, err
	}
	key, err = m.keys.key(shape, protected)
	if err != nil {
		return nil, nil, err
	}
	m.decoder.ResetBytes(message)
	err = m.decoder.ObjBytes(func(decoder *jx.Decoder, name []byte) (err error) {
		if string(name) != "data" {
			return decoder.Skip()
		}
		value, err = decoder.Raw()
		return err
	})
	return key, value, err
}

func (m *mirroredRows) hidesKey(shape *row.Table) bool { return m.preview.HidesKey(shape) }

func (m *mirroredRows) close() { m.server.Close() }
