package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	maxRedirects = 10
	// maxRetryAfter keeps one wrong header from stopping the imports for good.
	maxRetryAfter = 24 * time.Hour
)

// sourceClient is only for sources, which must never get the services' token.
// Its time-out includes the redirects and the whole body.
var sourceClient = &http.Client{Timeout: time.Minute, CheckRedirect: checkRedirect}

var errNotModified = errors.New("not modified")

// statusError is a source's answer that has no file.
type statusError struct {
	code int
	// retryAfter is how long the source asked to be left alone, if it did.
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
}

// fetch requests a URL, and returns the body and its validators. It returns errNotModified if the server still has the known version.
func fetch(ctx context.Context, address *url.URL, known version) (io.ReadCloser, version, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, version{}, withoutURL(err)
	}
	request.Header.Set("User-Agent", "heaviside")
	if known.etag != "" {
		request.Header.Set("If-None-Match", known.etag)
	}
	if known.lastModified != "" {
		request.Header.Set("If-Modified-Since", known.lastModified)
	}
	response, err := sourceClient.Do(request)
	if err != nil {
		return nil, version{}, withoutURL(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, version{etag: response.Header.Get("ETag"), lastModified: response.Header.Get("Last-Modified")}, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusNotModified && (known.etag != "" || known.lastModified != "") {
		return nil, version{}, errNotModified
	}
	return nil, version{}, &statusError{code: response.StatusCode, retryAfter: parseRetryAfter(response.Header.Get("Retry-After"))}
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("the server redirected more than %d times", maxRedirects)
	}
	if earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("the server redirected from https to plain http")
	}
	// The default Referer has the query, and so any key. One that names only the source's origin
	// still makes Heaviside's own services refuse a redirect to a GET route that writes.
	next.Header.Set("Referer", origin(earlier[0].URL)+"/")
	return nil
}

func origin(address *url.URL) string { return address.Scheme + "://" + address.Host }

// withoutURL removes the URL that package http puts in front of its errors.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// parseRetryAfter reads a number of seconds or an HTTP date. It returns 0 for anything else.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}
