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
	"regexp"
	"strings"
	"time"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

const (
	requestTimeout = time.Minute
	maxAnswer      = 1 << 20
)

func (im Importer) callUpdater(ctx context.Context, method, path string, body, answer any) error {
	return im.call(ctx, method, im.URL, path, body, answer, "start `heaviside up`, or name the updater with --url")
}

func (im Importer) publish(ctx context.Context, days rate.Published) (stored rate.Stored, err error) {
	err = im.call(ctx, http.MethodPost, cmp.Or(im.HistoryURL, im.URL), "/history", days, &stored,
		"name the history service with --history-url, as in http://127.0.0.1:8093")
	return stored, err
}

// call makes one request. elsewhere is the remedy if the service is not at that address.
func (im Importer) call(ctx context.Context, method, service, path string, body, answer any, elsewhere string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := im.newRequest(ctx, method, service, path, body)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	} else if err != nil {
		return fmt.Errorf("%w; %s", err, elsewhere)
	}
	defer response.Body.Close()
	var refusal struct{ Message string }
	reply, where := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)), method+" "+request.URL.Redacted()
	switch response.StatusCode {
	case http.StatusOK:
		if err := reply.Decode(answer); err != nil {
			return fmt.Errorf("%s: the answer cannot be read (%w); %s", where, err, elsewhere)
		}
		return nil
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return fmt.Errorf("%s: %s; %s", where, response.Status, elsewhere)
	case http.StatusUnauthorized:
		return fmt.Errorf("%s: %s; put the service's token in HEAVISIDE_TOKEN", where, response.Status)
	default:
		_ = reply.Decode(&refusal) // the status will do for an answer with no message
		return fmt.Errorf("%s: %s", where, cmp.Or(refusal.Message, response.Status))
	}
}

func (im Importer) newRequest(ctx context.Context, method, service, path string, body any) (*http.Request, error) {
	if !strings.Contains(service, "://") {
		service = "http://" + service
	}
	address, err := url.Parse(service)
	if err != nil || address.Host == "" {
		return nil, errors.New("a service's URL must have the form http://host:port") // the text may hold a password
	}
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address.JoinPath(path).String(), bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if im.Token != "" {
		request.Header.Set("Authorization", "Bearer "+im.Token)
	}
	return request, nil
}

// refusedSymbol is how the updater names a rate that the table cannot take.
var refusedSymbol = regexp.MustCompile(` for ([A-Z0-9]+)$`)

// withLine adds the line of the rate that the table refused.
func withLine(err error, day ratefile.Day) error {
	if found := refusedSymbol.FindStringSubmatch(err.Error()); found != nil {
		if line, ok := day.Lines[rate.Symbol(found[1])]; ok {
			return fmt.Errorf("line %d: %s: %w", line, found[1], err)
		}
	}
	return err
}
