package kafka

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// Client manages topics and sends records outside transactions.
// It is safe for concurrent use, up to Close.
type Client struct {
	cfg Config
	// handle carries admin's requests. It is not the sender: an idempotent producer
	// fails for good under a Kafka user that may write to no topic, as a reader's is.
	handle *confluent.Producer
	admin  *confluent.AdminClient
	// sender is started on first use, and again after a fatal error.
	sender   *sender
	senderMu sync.Mutex
	// trouble is the latest connection fault. A failed call only says "timed out".
	trouble atomic.Pointer[fault]

	// askers has, by group, the consumer behind [Client.Committed].
	askers   map[string]*Consumer
	askersMu sync.Mutex
}

type fault struct {
	err confluent.Error
	at  time.Time
}

// connect starts a producer, and keeps its connection faults in trouble.
func (c *Client) connect(required settings) (*confluent.Producer, error) {
	conf, err := c.cfg.build(settings{
		"compression.type": "lz4",
		// Java's partitioner, so that a key lands where other clients put it.
		"partitioner":        "murmur2_random",
		"linger.ms":          "0",
		"socket.timeout.ms":  fmt.Sprint(requestTimeout.Milliseconds()),
		"message.timeout.ms": fmt.Sprint(requestTimeout.Milliseconds()),
	}, required)
	if err != nil {
		return nil, err
	}
	if (*conf)[largestSetting], (*conf)[queueSetting], err = c.cfg.sizes(); err != nil {
		return nil, err
	}
	// The two channels default to a million slots each, 24 MB in all.
	(*conf)["go.events.channel.size"] = 64
	(*conf)["go.produce.channel.size"] = 1
	(*conf)["go.delivery.report.fields"] = "none"
	p, err := confluent.NewProducer(conf)
	if err != nil {
		return nil, retry.Stopf("Kafka settings: %w", err)
	}
	go func() {
		for event := range p.Events() {
			if e, ok := event.(confluent.Error); ok && e.Code() != confluent.ErrAllBrokersDown && !e.IsFatal() {
				c.trouble.Store(&fault{e, time.Now()})
			}
		}
	}()
	return p, nil
}

// NewClient checks the settings and returns at once; it connects on first use.
func NewClient(cfg Config) (*Client, error) {
	c := &Client{cfg: cfg, askers: map[string]*Consumer{}}
	var err error
	if c.handle, err = c.connect(nil); err != nil {
		return nil, err
	}
	if c.admin, err = confluent.NewAdminClientFromProducer(c.handle); err != nil {
		c.handle.Close()
		return nil, err
	}
	return c, nil
}

// Close releases the client. No other call may be running.
func (c *Client) Close() {
	for _, asker := range c.askers {
		asker.Close()
	}
	c.admin.Close()
	c.handle.Close()
	if c.sender != nil {
		c.sender.Close()
	}
}

// Ping waits for a broker to answer, and fails early when one refuses the credentials.
func (c *Client) Ping(ctx context.Context) error {
	const slice = 500 * time.Millisecond
	var err error
	for range requestTimeout / slice {
		if _, err = c.admin.GetMetadata(nil, false, int(slice.Milliseconds())); err == nil {
			return nil
		}
		if err = c.explain("reach Kafka at "+c.cfg.Brokers, err); retry.Permanent(err) || ctx.Err() != nil || c.recentFault() != nil {
			break
		}
	}
	return err
}

func (c *Client) recentFault() *confluent.Error {
	if f := c.trouble.Load(); f != nil && time.Since(f.at) < time.Minute {
		return &f.err
	}
	return nil
}

// explain adds the connection fault that lies behind a time-out.
func (c *Client) explain(step string, err error) error {
	explained := explain(step, err)
	behind := c.recentFault()
	if behind == nil || retry.Permanent(explained) {
		return explained
	}
	// The tail holds timings, which would make every retry look like a new fault.
	cause, _, _ := strings.Cut(behind.Error(), " (after ")
	if refusal := refusal(cause); refusal != "" {
		return retry.Stopf("%s: %s (%s)", step, refusal, cause)
	}
	return fmt.Errorf("%w: %s", explained, cause)
}

// refusal explains a connection fault that no retry mends, and is empty for any
// other. Only the text tells them from a broker that went away in mid-handshake.
func refusal(cause string) string {
	switch {
	case strings.Contains(cause, "SASL authentication error"):
		return "the broker refused the user name or password; check sasl.username, sasl.password and sasl.mechanism"
	case strings.Contains(cause, "Unsupported SASL mechanism"):
		return "the broker does not offer this sasl.mechanism"
	case strings.Contains(cause, "certificate verify failed"):
		return "the broker's certificate is refused; it must be in date, signed by the authority in ssl.ca.location, and name the host that was dialled"
	default:
		return ""
	}
}
