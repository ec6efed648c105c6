package history

import (
	"bytes"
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

	"heaviside/internal/rate"
)

// DefaultIndex is the default name of the search index.
const DefaultIndex = "heaviside-history"

const (
	searchTimeout = 30 * time.Second
	// maxResponseBytes is far above the size of the response to a bulk request in which every item failed.
	maxResponseBytes = 8 << 20

	// The index can sum and sort a rate only as a double, so rate_text keeps the exact value.
	indexMappings = `{"mappings":{"properties":{"symbol":{"type":"keyword"},"time":{"type":"date"},"base":{"type":"keyword"},
		"rate":{"type":"double","ignore_malformed":true},"rate_text":{"type":"keyword"},"deleted":{"type":"boolean"},
		"source":{"type":"keyword"},"sequence":{"type":"long"},"origin":{"properties":{"via":{"type":"keyword"},
		"import":{"type":"keyword"},"file":{"type":"keyword"},"reason":{"type":"text"}}}}}}`
)

// searchIndex is a client for one index of Elasticsearch or OpenSearch. It makes
// only three kinds of request, which are the same in both products.
type searchIndex struct {
	// url is the index's URL without the user and password, so that errors can quote it.
	url    string
	user   *url.Userinfo
	client *http.Client
}

// document is a row of heaviside_changes as the index stores it.
type document struct {
	// id is the document's _id, and Sequence is the row's id.
	id       string
	Sequence int64        `json:"sequence"`
	Symbol   string       `json:"symbol"`
	Time     time.Time    `json:"time"`
	Base     string       `json:"base"`
	Rate     json.Number  `json:"rate,omitempty"`
	RateText string       `json:"rate_text,omitempty"`
	Deleted  bool         `json:"deleted"`
	Source   string       `json:"source"`
	Origin   *rate.Origin `json:"origin,omitempty"`
}

var validIndexName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,200}$`)

func newSearchIndex(address, name string) (*searchIndex, error) {
	cluster, err := url.Parse(address)
	if err != nil || !isClusterURL(cluster) {
		// The error does not quote the address, which may contain a password.
		return nil, errors.New("--elasticsearch must have the form http://host:9200 or https://user:password@host:9200, " +
			"with signs in the password percent-encoded")
	}
	if !validIndexName.MatchString(name) {
		return nil, fmt.Errorf("the index name %.60q may hold only lower-case letters, digits, and after the first of them . _ -", name)
	}
	user := cluster.User
	cluster.User = nil
	return &searchIndex{url: cluster.JoinPath(name).String(), user: user, client: &http.Client{Timeout: searchTimeout}}, nil
}

func isClusterURL(u *url.URL) bool {
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	// An unescaped ?, # or / in a password moves the rest of it into a part of the URL that errors quote.
	mayLeakPassword := u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@")
	return isHTTP && u.Host != "" && !mayLeakPassword
}

var errNoIndex = errors.New("no such index")

// call sends a request to a path below the index, and decodes the JSON response into result.
func (s *searchIndex) call(ctx context.Context, method, path string, body []byte, result any) error {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.user != nil {
		password, _ := s.user.Password()
		request.SetBasicAuth(s.user.Username(), password)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := decodeResponse(response, result); err != nil {
		return fmt.Errorf("%s %s: %w", method, request.URL, err)
	}
	return nil
}

func decodeResponse(response *http.Response, result any) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return err
	}
	switch response.StatusCode {
	case http.StatusOK:
		return json.Unmarshal(body, result)
	case http.StatusNotFound:
		return errNoIndex
	default:
		return fmt.Errorf("%s: %.300s", response.Status, body)
	}
}

// ensure creates the index if it is missing, and returns its UUID. An index that
// is deleted and created again gets a new UUID.
func (s *searchIndex) ensure(ctx context.Context) (string, error) {
	uuid, err := s.uuid(ctx)
	if !errors.Is(err, errNoIndex) {
		return uuid, err
	}
	if err := s.call(ctx, http.MethodPut, "", []byte(indexMappings), new(any)); err != nil {
		return "", err
	}
	return s.uuid(ctx)
}

func (s *searchIndex) uuid(ctx context.Context) (string, error) {
	// The response is keyed by index name. It has several entries if our name is an alias of several indexes.
	var indexes map[string]struct {
		Settings struct{ Index struct{ UUID string } }
	}
	if err := s.call(ctx, http.MethodGet, "/_settings/index.uuid", nil, &indexes); err != nil {
		return "", err
	}
	for _, index := range indexes {
		if len(indexes) == 1 && index.Settings.Index.UUID != "" {
			return index.Settings.Index.UUID, nil
		}
	}
	return "", fmt.Errorf("%s is not one index of Elasticsearch or OpenSearch", s.url)
}

// put stores documents under their ids with one bulk request. Sending a document twice is harmless.
func (s *searchIndex) put(ctx context.Context, documents []document) error {
	var body bytes.Buffer
	lines := json.NewEncoder(&body)
	for _, doc := range documents {
		action := map[string]map[string]string{"index": {"_id": doc.id}}
		if err := lines.Encode(action); err != nil {
			return err
		}
		if err := lines.Encode(doc); err != nil {
			return err
		}
	}
	var result struct {
		Items []struct {
			Index struct{ Error json.RawMessage }
		}
	}
	if err := s.call(ctx, http.MethodPost, "/_bulk", body.Bytes(), &result); err != nil {
		return err
	}
	// A bulk request has status 200 even if some of its items failed.
	for _, item := range result.Items {
		if item.Index.Error != nil {
			return fmt.Errorf("%s refused a change: %.300s", s.url, item.Index.Error)
		}
	}
	if len(result.Items) != len(documents) {
		return fmt.Errorf("%s confirmed %d of %d changes", s.url, len(result.Items), len(documents))
	}
	return nil
}
