// Package broker is a one-node Kafka broker inside this process, for trying out and developing.
//
// It is franz-go's kfake, which keeps its data on disk but leaves three jobs to us:
//
//   - It goes on after a write has failed, and it ignores a failed sync.
//   - A crash can leave a transaction committed on some partitions only, or
//     with no marker, so that its producer's next commit would adopt it.
//   - Its cleaner is not safe for real data. It expires compacted topics by age,
//     lets an uncommitted record replace a committed one, and deletes a
//     partition's files before it writes the new ones.
//
// So kfake only appends. This package syncs the files before each response,
// halts kfake at the first failed write, and repairs and cleans the files at
// each start. That ties it to kfake's file format, which the tests check.
// While the broker runs, its topics only grow.
package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Broker is a running broker.
//
// kfake serves requests one at a time on one goroutine, called the loop here.
// The loop does every write, so to block it is to stop all writes and answers.
type Broker struct {
	log      *slog.Logger
	listener *listener
	cluster  *kfake.Cluster
	journal  *journal    // used on the loop only
	work     chan func() // see onLoop
	started  atomic.Bool // whether the loop exists
	unsynced atomic.Bool // whether the last request may have written
	deleted  sync.Map    // names of the groups that clients have asked to delete
	done     chan struct{}
	err      error
}

// Start serves the data in dir, which no other process may be using, on a loopback port.
func Start(dir string, port int, log *slog.Logger) (*Broker, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is already in use; choose another for the embedded broker with --kafka-port, or use the Kafka that has it with --kafka", port)
	}
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w; choose another port with --kafka-port", err)
	}
	b := &Broker{log: log.With("service", "broker"), work: make(chan func(), 1), done: make(chan struct{})}
	b.listener = newListener(socket, b.beforeResponse)
	if err := b.start(dir); err != nil {
		_ = b.listener.Close()
		return nil, fmt.Errorf("start the embedded broker in %s: %w", dir, err)
	}
	return b, nil
}

func (b *Broker) start(dir string) (err error) {
	if err := tidy(dir, time.Now()); err != nil {
		return err
	}
	if b.journal, err = openJournal(dir); err != nil {
		return err
	}
	b.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(b.listen),
		kfake.DataDir(dir),
		kfake.DefaultNumPartitions(1),
		kfake.WithLogger(logger{b}),
		kfake.BrokerConfigs(map[string]string{
			"log.cleaner.backoff.ms":  strconv.FormatInt((100 * 365 * 24 * time.Hour).Milliseconds(), 10),
			"log.segment.bytes":       strconv.Itoa(16 << 20),
			"state.log.compact.bytes": strconv.FormatInt(math.MaxInt64, 10),
		}),
	)
	if err != nil {
		return errors.Join(err, b.journal.close())
	}
	// A fault that never applies is kfake's way to see each request on the loop.
	b.cluster.Fault(kfake.Fault{TopLevel: true, Count: -1, When: func(request kmsg.Request) bool {
		b.beforeRequest(request)
		return false
	}})
	b.started.Store(true)
	b.listener.open()
	return nil
}

// Addr is the broker's host and port.
func (b *Broker) Addr() string { return b.listener.Addr().String() }

// Done is closed when a write has failed, or the broker was closed.
// From then on the broker writes nothing and acknowledges nothing.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Close stops the broker. If a failed write has stopped it, the error says which.
//
// All that was acknowledged is on disk already, so Close needs no room there.
// It does not call kfake's Close, which rewrites files and goes on when that fails.
// kfake's memory and open files are therefore freed only when the process ends.
func (b *Broker) Close() error {
	go b.onLoop(func() { b.halt(nil) })
	<-b.done
	return b.err
}

// halt must be called on the loop, and never returns.
func (b *Broker) halt(err error) {
	if err != nil {
		b.err = fmt.Errorf("the embedded broker: %w", err)
	}
	_ = b.listener.Close()
	_ = b.journal.close()
	close(b.done)
	select {}
}

func (b *Broker) haltIf(err error) {
	if err != nil {
		b.halt(err)
	}
}

// onLoop runs fn on the loop, between two requests. It never returns once the broker has halted.
// kfake has no call for this, but AddNode calls listen on the loop, and changes nothing if that fails.
func (b *Broker) onLoop(fn func()) {
	b.work <- fn
	_, _, _ = b.cluster.AddNode(-1, 0)
}

func (b *Broker) listen(_, _ string) (net.Listener, error) {
	if !b.started.Load() {
		return b.listener, nil
	}
	fn := <-b.work
	fn()
	return nil, errors.ErrUnsupported
}

// beforeRequest syncs first, so that no request sees or builds on what a crash could take back.
func (b *Broker) beforeRequest(request kmsg.Request) {
	b.sync()
	switch request := request.(type) {
	case *kmsg.FetchRequest, *kmsg.ListOffsetsRequest, *kmsg.MetadataRequest, *kmsg.ApiVersionsRequest:
		return
	case *kmsg.DeleteGroupsRequest:
		for _, group := range request.Groups {
			b.deleted.Store(group, nil)
		}
	}
	b.unsynced.Store(true)
	b.haltIf(b.journal.prepare(request))
}

func (b *Broker) beforeResponse() {
	b.recordDeletedGroups()
	if b.unsynced.Load() {
		b.onLoop(b.sync)
	}
}

func (b *Broker) sync() {
	if b.unsynced.Load() {
		b.haltIf(b.journal.sync())
		b.unsynced.Store(false)
	}
}

// recordDeletedGroups stores what kfake does in memory only.
func (b *Broker) recordDeletedGroups() {
	for key := range b.deleted.Range {
		if group := key.(string); b.cluster.GroupInfo(group) == nil {
			b.onLoop(func() { b.haltIf(b.journal.forgetGroup(group)) })
		}
		b.deleted.Delete(key)
	}
}

// logger is where kfake reports a failed write, on the loop and before it does anything else.
type logger struct{ broker *Broker }

// Logf keeps kfake's other warnings for debugging: most are about slow requests and closed connections.
func (l logger) Logf(level kfake.LogLevel, format string, args ...any) {
	if level != kfake.LogLevelError && level != kfake.LogLevelWarn {
		return
	}
	for _, arg := range args {
		if err, ok := arg.(error); ok && isFileError(err) && l.broker.started.Load() {
			l.broker.halt(err)
		}
	}
	if level == kfake.LogLevelError {
		l.broker.log.Error(fmt.Sprintf(format, args...))
	} else {
		l.broker.log.Debug(fmt.Sprintf(format, args...))
	}
}

func isFileError(err error) bool {
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isRename := errors.AsType[*os.LinkError](err)
	return isPath || isRename
}
