package kafka

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// adminIdleTimeout is how long librdkafka's admin client stays open after its last call.
const adminIdleTimeout = 3 * time.Second

// admin is librdkafka's admin client, opened on demand. An open one wakes ten times a second, and services need it mostly at start.
type admin struct {
	cfg Config

	mu sync.Mutex
	// client is nil while it is closed. closeClient closes it.
	client      *confluent.AdminClient
	closeClient func()
	// users counts the calls that are using client.
	users int
	// idle runs closeIfUnused. It is nil until the first call has ended.
	idle *time.Timer

	// lastConnectionError is kept because a call that fails for lack of a connection only reports a timeout.
	lastConnectionError atomic.Pointer[connectionError]
}

// connectionError is an error that librdkafka reported in the background, with the time of the report.
type connectionError struct {
	err  confluent.Error
	time time.Time
}

// withAdmin returns the result of call, which may use the admin client until it returns.
func withAdmin[T any](a *admin, call func(*confluent.AdminClient) (T, error)) (T, error) {
	client, err := a.acquire()
	if err != nil {
		var zero T
		return zero, err
	}
	defer a.release()
	return call(client)
}

func (a *admin) acquire() (*confluent.AdminClient, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.client == nil {
		if err := a.open(); err != nil {
			return nil, err
		}
	}
	a.users++
	return a.client, nil
}

func (a *admin) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.users--
	if a.idle == nil {
		a.idle = time.AfterFunc(adminIdleTimeout, a.closeIfUnused)
	}
	a.idle.Reset(adminIdleTimeout)
}

// open makes the admin client from a producer that sends no records, because only a producer reports connection errors.
func (a *admin) open() error {
	config, err := a.cfg.confluentConfig(nil, nil)
	if err != nil {
		return err
	}
	// By default these two channels have a million slots each, which take 24 MB.
	config["go.events.channel.size"] = 64
	config["go.produce.channel.size"] = 1
	producer, err := confluent.NewProducer(&config)
	if err != nil {
		return invalidSettings(err)
	}
	go a.watchConnectionErrors(producer.Events())
	stopTokens, err := a.cfg.feedTokens(producer)
	if err != nil {
		producer.Close()
		return err
	}
	a.closeClient = func() {
		stopTokens()
		producer.Close()
	}
	a.client, err = confluent.NewAdminClientFromProducer(producer)
	if err != nil {
		a.closeClient()
	}
	return err
}

func (a *admin) closeIfUnused() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.client != nil && a.users == 0 {
		a.client.Close()
		a.closeClient()
		a.client = nil
	}
}

// watchConnectionErrors returns when the producer that owns the channel is closed.
func (a *admin) watchConnectionErrors(events <-chan confluent.Event) {
	for event := range events {
		// ErrAllBrokersDown follows the error of each connection, and would hide that more specific one.
		if err, ok := event.(confluent.Error); ok && err.Code() != confluent.ErrAllBrokersDown && !err.IsFatal() {
			a.lastConnectionError.Store(&connectionError{err: withoutTokenResponse(err), time: time.Now()})
		}
	}
}

// recentConnectionError returns the text of the latest connection error, or "" if there was none in the last minute.
func (a *admin) recentConnectionError() string {
	last := a.lastConnectionError.Load()
	if last == nil || time.Since(last.time) >= time.Minute {
		return ""
	}
	// The message ends with timings, which would make each retry look like a new error in the log.
	cause, _, _ := strings.Cut(last.err.Error(), " (after ")
	return cause
}
