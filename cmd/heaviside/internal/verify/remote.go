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
	// maxAnswer is room for some ten million rates.
	maxAnswer = 256 << 20
	// Up to fewKeys keys are asked for one by one, which is quick however large the table.
	fewKeys = 32
)

var (
	errBehind = errors.New("the reader has not caught up")
	errAbsent = errors.New("the reader has no such rate")
)

type status = reader.Status

// remote is a reader, over HTTP.
type remote struct {
	base    *url.URL
	timeout time.Duration
}

func newRemote(text string, timeout time.Duration) (*remote, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	base, err := url.Parse(text)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--url must be a reader's address, such as http://127.0.0.1:8092") // not quoted: it may hold a password
	}
	base.Path, base.RawQuery = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/currencies"), ""
	return &remote{base, timeout}, nil
}

// await returns the reader's status once it has the writes before token.
func (r *remote) await(ctx context.Context, token string) (st status, err error) {
	soon, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	standing := "it does not answer"
	for {
		switch err = r.get(soon, "status", "", &st); {
		case err == nil && st.ClientID == "":
			return st, fmt.Errorf("the reader at %s does not know how far it is, since no `heaviside tail` feeds it; it cannot be verified", r.base.Redacted())
		case err == nil:
			standing = fmt.Sprintf("it stands at %s of server %s", st.Position, st.Position.Server)
			err = r.get(soon, "status", token, &st)
		case errors.Is(err, errBehind):
			standing = err.Error()
		}
		if err == nil || ctx.Err() != nil || soon.Err() == nil && !errors.Is(err, errBehind) {
			return st, err
		}
		if !retry.Sleep(soon, 100*time.Millisecond) {
			return st, fmt.Errorf("the reader at %s is stale: it has not caught up with the table within %s (%s); "+
				"check that the tailer and the listener run, and that they follow this MySQL server", r.base.Redacted(), r.timeout, standing)
		}
	}
}

// all returns every rate, from a state that has the writes before token.
func (r *remote) all(ctx context.Context, token string) (rates, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	var numbers map[string]json.Number
	if err := r.get(ctx, "currencies", token, &numbers); err != nil {
		return nil, err
	}
	served := make(rates, len(numbers))
	for key, number := range numbers {
		served[key] = string(number)
	}
	return served, nil
}

// some is like all, but may leave other keys out.
func (r *remote) some(ctx context.Context, token string, keys []string) (rates, error) {
	// The route for one rate knows only ordinary symbols.
	if len(keys) > fewKeys || slices.ContainsFunc(keys, func(key string) bool { return !ordinary(key) }) {
		return r.all(ctx, token)
	}
	served := rates{}
	for _, key := range keys {
		var one struct{ Rate json.Number }
		if err := r.get(ctx, "currencies/"+key, token, &one); err != nil && !errors.Is(err, errAbsent) {
			return nil, err
		}
		served[key] = string(one.Rate)
	}
	return served, nil
}

func (r *remote) get(ctx context.Context, path, token string, into any) error {
	target := r.base.JoinPath(path)
	if token != "" {
		target.RawQuery = "after=" + token
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("the reader at %s cannot be reached: %w", r.base.Redacted(), errors.Unwrap(err))
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	switch code, fromCache := response.StatusCode, response.Header.Get(reader.AgeHeader) != ""; {
	case code == http.StatusOK && fromCache:
		if err := body.Decode(into); err != nil {
			return fmt.Errorf("the answer of %s to /%s is not JSON of at most %d MiB: %w", r.base.Redacted(), path, maxAnswer>>20, err)
		}
		return nil
	case code == http.StatusNotFound && fromCache:
		return errAbsent
	case code == http.StatusServiceUnavailable, code == http.StatusGatewayTimeout:
		var refusal struct{ Message string }
		_ = body.Decode(&refusal) // a proxy's page has no message
		return fmt.Errorf("%w: %.300q", errBehind, refusal.Message)
	default:
		return fmt.Errorf("%s does not answer /%s as a reader does (status %d); give a reader's address with --url", r.base.Redacted(), path, code)
	}
}
