package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = time.Minute
	// maxResponseBytes leaves room for the differences of the largest day that a file can have.
	maxResponseBytes = 16 << 20
)

// client makes JSON requests to one service.
type client struct {
	http  *http.Client
	url   string
	token string
	// addressHint is added to an error that suggests that the service is not at url. It tells the user what to do.
	addressHint string
}

// call sends body, unless it is nil, and decodes the response into result.
func (c client) call(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w; %s", err, c.addressHint)
	}
	defer response.Body.Close()
	if err := c.readResponse(response, result); err != nil {
		return fmt.Errorf("%s %s: %w", method, request.URL.Redacted(), err)
	}
	return nil
}

func (c client) newRequest(ctx context.Context, method, path string, body any) (*http.Request, error) {
	address := c.url
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" {
		// The error does not quote the URL, which may contain a password.
		return nil, errors.New("a service's URL must have the form http://host:port")
	}
	var content []byte
	if body != nil {
		content, err = json.Marshal(body)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, base.JoinPath(path).String(), bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return request, nil
}

func (c client) readResponse(response *http.Response, result any) error {
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes))
	switch response.StatusCode {
	case http.StatusOK:
		if err := decoder.Decode(result); err != nil {
			return fmt.Errorf("the answer cannot be read (%w); %s", err, c.addressHint)
		}
		return nil
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return fmt.Errorf("%s; %s", response.Status, c.addressHint)
	case http.StatusUnauthorized:
		return fmt.Errorf("%s; put the service's token in HEAVISIDE_TOKEN", response.Status)
	default:
		var failure struct{ Message string }
		_ = decoder.Decode(&failure) // If the body has no message, the status is reported instead.
		return errors.New(cmp.Or(failure.Message, response.Status))
	}
}
