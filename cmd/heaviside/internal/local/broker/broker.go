package broker

import (
	"context"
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
// kfake serves requests one at a time on a single goroutine, which these comments call the request loop.
// That goroutine makes all of kfake's writes, so blocking it stops every write and every response.
type Broker struct {
	dir      string
	log      *slog.Logger
	listener *listener
	cluster  *kfake.Cluster
	// journal is used only on the request loop.
	journal *journal
	// loopTasks carries the function that runOnLoop is to run.
	loopTasks chan func()
	// started is true once the request loop is running.
	started atomic.Bool
	// needsSync is true if the last request may have written something that has not been synced.
	needsSync atomic.Bool
	// groupsToDelete has as its keys the names of the groups that clients have asked to delete.
	groupsToDelete sync.Map

	archives *archives
	// trims holds, by [partitionKey], the offset below which kfake is to drop a partition's segments.
	trims     sync.Map
	startedAt time.Time
	// stopCleaning ends the goroutine that cleans the topics, and waits for it.
	stopCleaning func()

	// done is closed when the broker has halted. After that, err may be read.
	done chan struct{}
	err  error
}

// Start serves the data in dir on a loopback port. No other process may be using dir.
func Start(dir string, port int, log *slog.Logger) (*Broker, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is already in use; choose another for the embedded broker with --kafka-port, "+
			"or use the Kafka that has it with --kafka", port)
	}
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w; choose another port with --kafka-port", err)
	}
	b := &Broker{
		dir: dir, log: log.With("service", "broker"), startedAt: time.Now(),
		loopTasks: make(chan func(), 1), done: make(chan struct{}),
	}
	b.listener = newListener(socket, b.beforeResponse)
	if err := b.start(); err != nil {
		_ = b.listener.Close()
		return nil, fmt.Errorf("start the embedded broker in %s: %w", dir, err)
	}
	return b, nil
}

func (b *Broker) start() error {
	var err error
	b.archives, err = recoverData(b.dir, b.startedAt)
	if err != nil {
		return err
	}
	b.journal, err = openJournal(b.dir)
	if err != nil {
		return err
	}
	const never = 100 * 365 * 24 * time.Hour
	b.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(b.listen),
		kfake.DataDir(b.dir),
		kfake.DefaultNumPartitions(1),
		kfake.WithLogger(kfakeLogger{b}),
		kfake.BrokerConfigs(map[string]string{
			"log.segment.bytes": strconv.Itoa(16 << 20),
			// These two keep kfake from ever cleaning its topics or compacting its state logs.
			"log.cleaner.backoff.ms":  strconv.FormatInt(never.Milliseconds(), 10),
			"state.log.compact.bytes": strconv.FormatInt(math.MaxInt64, 10),
		}),
	)
	if err != nil {
		return errors.Join(err, b.journal.close())
	}
	// kfake calls a fault's condition on the request loop before each request. This fault never applies, so it is only a hook.
	b.cluster.Fault(kfake.Fault{TopLevel: true, Count: -1, When: func(request kmsg.Request) bool {
		b.beforeRequest(request)
		return false
	}})
	for _, kind := range interceptedKinds {
		b.cluster.ControlKey(kind.Int16(), b.intercept)
	}
	b.started.Store(true)
	b.listener.startAccepting()
	b.startCleaning()
	return nil
}

func (b *Broker) startCleaning() {
	ctx, cancel := context.WithCancel(context.Background())
	var cleaner sync.WaitGroup
	cleaner.Go(func() { b.keepCleaning(ctx) })
	go func() {
		<-b.done
		cancel()
	}()
	b.stopCleaning = func() {
		cancel()
		cleaner.Wait()
	}
}

// Addr returns the broker's host and port.
func (b *Broker) Addr() string { return b.listener.Addr().String() }

// Done returns a channel that is closed when a write has failed, or the broker has been closed.
// From then on the broker writes nothing and acknowledges nothing.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Close stops the broker. If a failed write had already stopped it, Close returns that error.
//
// Everything that was acknowledged is already on disk, so Close works even when the disk is full.
// It does not call kfake's Close, which rewrites files and continues if that fails.
// kfake's memory and open files are therefore freed only when the process ends.
func (b *Broker) Close() error {
	b.stopCleaning()
	go b.runOnLoop(func() { b.halt(nil) })
	<-b.done
	return b.err
}

// halt stops the broker by blocking the request loop for ever. It must be called on that loop, and never returns.
func (b *Broker) halt(err error) {
	if err != nil {
		b.err = fmt.Errorf("the embedded broker: %w", err)
	}
	_ = b.listener.Close()
	_ = b.journal.close()
	close(b.done)
	select {}
}

func (b *Broker) haltOnError(err error) {
	if err != nil {
		b.halt(err)
	}
}

// runOnLoop runs task on the request loop, between two requests, and waits for it. Once the broker has halted, it never returns.
//
// kfake has no method for this. But its AddNode calls [Broker.listen] on the request loop,
// and changes nothing if that returns an error. So listen runs the task, and then returns an error.
func (b *Broker) runOnLoop(task func()) {
	b.loopTasks <- task
	_, _, _ = b.cluster.AddNode(-1, 0)
}

// listen is kfake's replacement for [net.Listen]. The first call gets the real listener. Later calls come from runOnLoop.
func (b *Broker) listen(_, _ string) (net.Listener, error) {
	if !b.started.Load() {
		return b.listener, nil
	}
	task := <-b.loopTasks
	task()
	return nil, errors.ErrUnsupported
}

// beforeRequest runs on the request loop before kfake serves a request. It first syncs the
// previous request's writes, so that no request sees or builds on data that a crash could lose.
func (b *Broker) beforeRequest(request kmsg.Request) {
	b.sync()
	switch request := request.(type) {
	case *kmsg.FetchRequest, *kmsg.ListOffsetsRequest, *kmsg.MetadataRequest, *kmsg.ApiVersionsRequest, *kmsg.HeartbeatRequest:
		return // These requests write nothing.
	case *kmsg.DeleteGroupsRequest:
		for _, group := range request.Groups {
			b.groupsToDelete.Store(group, nil)
		}
	}
	b.needsSync.Store(true)
	b.haltOnError(b.journal.prepare(request))
}

// beforeResponse runs on a connection's goroutine before each response is written, so that all that is acknowledged is on disk.
func (b *Broker) beforeResponse() {
	b.recordDeletedGroups()
	if b.needsSync.Load() {
		b.runOnLoop(b.sync)
	}
}

// sync must be called on the request loop.
func (b *Broker) sync() {
	if b.needsSync.Load() {
		b.haltOnError(b.journal.sync())
		b.needsSync.Store(false)
	}
}

// recordDeletedGroups writes each group's deletion to disk. kfake deletes a group only in memory, so it would return after a restart.
func (b *Broker) recordDeletedGroups() {
	for key := range b.groupsToDelete.Range {
		// The group still exists if kfake refused the request.
		if group := key.(string); b.cluster.GroupInfo(group) == nil {
			b.runOnLoop(func() { b.haltOnError(b.journal.recordGroupDeleted(group)) })
		}
		b.groupsToDelete.Delete(key)
	}
}

// kfakeLogger is how the broker learns of a failed write. kfake logs one on the request loop, before it does anything else.
type kfakeLogger struct{ broker *Broker }

// Logf implements [kfake.Logger]. It halts the broker if a message is about a file error.
// kfake's other warnings are logged at debug level, because most are about slow requests and closed connections.
func (l kfakeLogger) Logf(level kfake.LogLevel, format string, args ...any) {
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
	_, isPathError := errors.AsType[*fs.PathError](err)
	_, isRenameError := errors.AsType[*os.LinkError](err)
	return isPathError || isRenameError
}
