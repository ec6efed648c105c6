package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"heaviside/internal/retry"
	"heaviside/services/reader"
)

const (
	// maxResponseBytes has room for about ten million rates.
	maxResponseBytes = 256 << 20
	// maxSingleFetches is the most keys that are fetched with a request each, which is
	// quick however large the table is. For more keys, all rates are fetched at once.
	maxSingleFetches = 32
	// statusPollInterval is the pause between requests to a reader that is behind.
	statusPollInterval = 100 * time.Millisecond
)

var errNoRate = errors.New("the reader has no such rate")

// rates has rates as plain decimals, by symbol. An absent rate is "".
type rates map[string]string

// readerClient is the [tableCopy] in a reader, which it reaches by HTTP.
type readerClient struct {
	baseURL *url.URL
	timeout time.Duration
	// passed has the rates that read has passed since the last rewind.
	passed rates
}

// newReaderClient accepts a reader's address with or without "http://" and "/currencies".
func newReaderClient(address string, timeout time.Duration) (*readerClient, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	baseURL, err := url.Parse(address)
	if err != nil || baseURL.Host == "" || !slices.Contains([]string{"http", "https"}, baseURL.Scheme) {
		// The error does not quote the address, which may contain a password.
		return nil, errors.New("--url must be a reader's address, such as http://127.0.0.1:8092")
	}
	baseURL.Path = strings.TrimSuffix(strings.TrimRight(baseURL.Path, "/"), "/currencies")
	baseURL.RawQuery = ""
	return &readerClient{baseURL: baseURL, timeout: timeout, passed: rates{}}, nil
}

func (c *readerClient) await(ctx context.Context, token string) (copyStatus, error) {
	status, err := c.waitForToken(ctx, token)
	return copyStatus{clientID: status.ClientID, incomplete: status.Incomplete}, err
}

// read passes each of the given keys. Without keys, it passes the rates that have changed since the last such call.
func (c *readerClient) read(ctx context.Context, token string, keys []string, use func(key, value []byte)) error {
	if keys != nil {
		served, err := c.someRates(ctx, token, keys)
		if err != nil {
			return err
		}
		for _, key := range keys {
			use([]byte(key), served.value(key))
		}
		return nil
	}
	served, err := c.allRates(ctx, token)
	if err != nil {
		return err
	}
	for _, side := range []rates{served, c.passed} {
		for key := range side {
			if served[key] != c.passed[key] {
				use([]byte(key), served.value(key))
			}
		}
	}
	c.passed = served
	return nil
}

// value returns nil for an absent rate.
func (r rates) value(key string) []byte {
	if r[key] == "" {
		return nil
	}
	return []byte(r[key])
}

func (c *readerClient) rewind() { c.passed = rates{} }

func (*readerClient) showsEveryWrite() bool { return false }

// keyOf converts through runes, which replaces each byte that is not UTF-8, as the reader's JSON does.
func (*readerClient) keyOf(topicKey []byte) []byte { return []byte(string([]rune(string(topicKey)))) }

func (*readerClient) close() {}

// waitForToken waits until the reader has every write that a token covers, and returns its status.
func (c *readerClient) waitForToken(ctx context.Context, token string) (reader.Status, error) {
	waitCtx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var status reader.Status
	lastSeen := "it does not answer"
	for {
		// Ask without the token first, so that a timeout can say how far the reader is.
		err := c.get(waitCtx, "status", "", &status)
		switch {
		case err == nil && status.ClientID == "":
			return status, fmt.Errorf("the reader at %s does not know how far it is, since no `heaviside tail` feeds it; it cannot be verified",
				c.baseURL.Redacted())
		case err == nil:
			lastSeen = fmt.Sprintf("it stands at %s of server %s", status.Position, status.Position.Server)
			err = c.get(waitCtx, "status", token, &status)
		case errors.Is(err, errBehind):
			lastSeen = err.Error()
		}
		if err == nil || ctx.Err() != nil {
			return status, err
		}
		tooSlow := errors.Is(err, errBehind) || waitCtx.Err() != nil
		if !tooSlow {
			return status, err
		}
		if !retry.Sleep(waitCtx, statusPollInterval) {
			return status, fmt.Errorf("the reader at %s is stale: it has not caught up with the table within %s (%s); "+
				"check that the tailer and the listener run, and that they follow this MySQL server", c.baseURL.Redacted(), c.timeout, lastSeen)
		}
	}
}

// allRates returns every rate, once the reader has the writes that the token covers. The token may be empty.
func (c *readerClient) allRates(ctx context.Context, token string) (rates, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var numbers map[string]json.Number
	if err := c.get(ctx, "currencies", token, &numbers); err != nil {
		return nil, err
	}
	served := make(rates, len(numbers))
	for key, number := range numbers {
		served[key] = string(number)
	}
	return served, nil
}

// someRates is like allRates, but may leave out all but the given keys.
func (c *readerClient) someRates(ctx context.Context, token string, keys []string) (rates, error) {
	// The route for one rate can be relied on only for a valid symbol.
	hasInvalidSymbol := slices.ContainsFunc(keys, func(key string) bool { return !isValidSymbol(key) })
	if len(keys) > maxSingleFetches || hasInvalidSymbol {
		return c.allRates(ctx, token)
	}
	served := rates{}
	for _, key := range keys {
		var response struct{ Rate json.Number }
		if err := c.get(ctx, "currencies/"+key, token, &response); err != nil && !errors.Is(err, errNoRate) {
			return nil, err
		}
		served[key] = string(response.Rate)
	}
	return served, nil
}

// get requests a path, with ?after= if the token is not empty, and decodes the JSON response into result.
func (c *readerClient) get(ctx context.Context, path, token string, result any) error {
	target := c.baseURL.JoinPath(path)
	if token != "" {
		target.RawQuery = "after=" + token
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		// Unwrapping drops the *url.Error, which would repeat the URL.
		return fmt.Errorf("the reader at %s cannot be reached: %w", c.baseURL.Redacted(), errors.Unwrap(err))
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes))
	code := response.StatusCode
	// The header tells a reader's response from that of another service at a mistaken address.
	fromReader := response.Header.Get(reader.AgeHeader) != ""
	switch {
	case code == http.StatusOK && fromReader:
		if err := body.Decode(result); err != nil {
			return fmt.Errorf("the answer of %s to /%s is not JSON of at most %d MiB: %w", c.baseURL.Redacted(), path, maxResponseBytes>>20, err)
		}
		return nil
	case code == http.StatusNotFound && fromReader:
		return errNoRate
	case code == http.StatusServiceUnavailable, code == http.StatusGatewayTimeout:
		var failure struct{ Message string }
		_ = body.Decode(&failure) // a proxy's error page has no message
		return fmt.Errorf("%w: %.300q", errBehind, failure.Message)
	default:
		return fmt.Errorf("%s does not answer /%s as a reader does (status %d); give a reader's address with --url",
			c.baseURL.Redacted(), path, code)
	}
}
