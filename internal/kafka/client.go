package kafka

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/kafka/security"
	"heaviside/internal/retry"
)

// Client manages topics, looks up offsets, and sends records outside transactions.
// Its methods are safe for concurrent use, except for Close.
type Client struct {
	cfg    Config
	config *franzConfig
	// admin serves the calls that are made at a start, and says best why a connection has failed. queries serves the rest.
	admin   *admin
	queries *kgo.Client
	// tokens is nil unless the login needs a token. See [Client.tokenError].
	tokens security.TokenSource

	// sender is started on first use, and again after an error.
	sender   *kgo.Client
	senderMu sync.Mutex
}

// NewClient validates the settings and returns without waiting for a broker.
func NewClient(cfg Config) (*Client, error) {
	c := &Client{cfg: cfg, admin: &admin{cfg: cfg}}
	var err error
	c.tokens, err = cfg.tokens()
	if err != nil {
		return nil, err
	}
	// Only librdkafka knows the names of all the settings.
	if _, err := c.admin.acquire(); err != nil {
		return nil, err
	}
	c.admin.release()
	c.config, err = newFranzConfig(cfg)
	if err != nil {
		return nil, err
	}
	// With a shorter age, each request for offsets would first ask for the partitions' leaders. An error still refreshes them.
	// [retryQuery] repeats a request, and needs to see why it has failed.
	c.queries, err = c.config.newClient(kgo.MetadataMinAge(10*time.Second), kgo.MetadataMaxAge(time.Hour), kgo.RequestRetries(1))
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close releases the client. No other call may be running.
func (c *Client) Close() {
	c.queries.Close()
	c.admin.closeIfUnused()
	c.senderMu.Lock()
	sender := c.sender
	c.sender = nil
	c.senderMu.Unlock()
	if sender != nil {
		sender.Close()
	}
}

// Ping waits for a broker to answer. It gives up early if a connection fails, as when a broker refuses the credentials.
func (c *Client) Ping(ctx context.Context) error {
	// GetMetadata takes no context, so the wait is split into short attempts.
	const attemptTimeout = 500 * time.Millisecond
	admin, err := c.admin.acquire()
	if err != nil {
		return err
	}
	defer c.admin.release()
	for range requestTimeout / attemptTimeout {
		_, err = admin.GetMetadata(nil, false, int(attemptTimeout.Milliseconds()))
		if err == nil {
			return nil
		}
		err = c.wrapError("reach Kafka at "+c.cfg.Brokers, err)
		if retry.Permanent(err) || ctx.Err() != nil || c.admin.recentConnectionError() != "" {
			break
		}
	}
	return err
}

// ClusterID returns the cluster's unique id, which is the same however its brokers' addresses are written.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	id, err := withAdmin(c.admin, func(admin *confluent.AdminClient) (string, error) {
		return admin.ClusterID(ctx)
	})
	if err != nil {
		return "", c.wrapError("ask for the cluster's id", err)
	}
	return id, nil
}

// wrapError is like the function [wrapError], and also adds a recent connection error, which is the likely cause of a timeout.
func (c *Client) wrapError(step string, err error) error {
	wrapped := wrapError(step, err)
	cause := c.admin.recentConnectionError()
	mayLackToken := cause != "" || errorCode(err) == confluent.ErrTransport || errorCode(err) == confluent.ErrTimedOut
	if retry.Permanent(wrapped) || !mayLackToken {
		return wrapped
	}
	if tokenErr := c.tokenError(); tokenErr != nil {
		return fmt.Errorf("%s: %w", step, tokenErr)
	}
	if cause == "" {
		return wrapped
	}
	if advice := c.adviceForRefusedConnection(cause); advice != "" {
		return retry.Stopf("%s: %s (%s)", step, advice, cause)
	}
	return fmt.Errorf("%w: %s", wrapped, cause)
}

// adviceForRefusedConnection explains a connection error that a retry cannot fix, and returns "" for any other.
// It matches librdkafka's text, because a broker that stops during the handshake causes the same error codes.
func (c *Client) adviceForRefusedConnection(cause string) string {
	refusedLogin := strings.Contains(cause, "SASL authentication error") && !isPassingRefusal(cause)
	switch {
	case refusedLogin && c.cfg.usesMSKIAM():
		return "the broker refused the IAM token; check the AWS identity and region, and that its policy allows kafka-cluster:Connect"
	case refusedLogin && c.tokens != nil:
		return "the broker refused the token; check its issuer, audience and scope, and sasl.oauthbearer.extensions"
	case refusedLogin:
		return "the broker refused the user name or password; check sasl.username, sasl.password and sasl.mechanism"
	case strings.Contains(cause, "Unsupported SASL mechanism"):
		return "the broker does not offer this sasl.mechanism"
	case strings.Contains(cause, "certificate verify failed"):
		return "the broker's certificate is refused; it must be in date, signed by the authority in ssl.ca.location, " +
			"and name the host that was dialled"
	default:
		return ""
	}
}
