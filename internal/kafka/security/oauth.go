package security

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

const (
	tokenTimeout = 10 * time.Second
	jwtBearer    = "urn:ietf:params:oauth:grant-type:jwt-bearer"
)

func (s Settings) usesOIDC() bool {
	return strings.EqualFold(s.word("sasl.oauthbearer.method"), "oidc")
}

func loadOAuth(s Settings) (sasl.Mechanism, error) {
	if !s.usesOIDC() {
		return oauth.Oauth(func(context.Context) (oauth.Auth, error) { return unsecuredToken(s["sasl.oauthbearer.config"]) }), nil
	}
	roots, err := authorities(s, "https.ca.location", "https.ca.pem")
	if err != nil {
		return nil, err
	}
	source := &tokenSource{settings: s, client: &http.Client{Timeout: tokenTimeout, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	}}}
	if source.usesAssertion() {
		if _, err := assertion(s); err != nil {
			return nil, err
		}
	}
	extensions := pairs(strings.Split(s["sasl.oauthbearer.extensions"], ","))
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source.get(ctx)
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("get a token from sasl.oauthbearer.token.endpoint.url: %w", err)
		}
		return oauth.Auth{Token: token, Extensions: extensions}, nil
	}), nil
}

// pairs reads items of the form name=value.
func pairs(items []string) map[string]string {
	found := map[string]string{}
	for _, item := range items {
		if name, value, ok := strings.Cut(strings.TrimSpace(item), "="); ok {
			found[name] = value
		}
	}
	return found
}

// tokenSource asks an OIDC provider for tokens, with the same request as librdkafka.
type tokenSource struct {
	settings Settings
	client   *http.Client

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func (t *tokenSource) usesAssertion() bool {
	return strings.EqualFold(t.settings.word("sasl.oauthbearer.grant.type"), jwtBearer)
}

// get returns a token that has at least half of its life left.
func (t *tokenSource) get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.renewAt) {
		return t.token, nil
	}
	request, err := t.request(ctx)
	if err != nil {
		return "", err
	}
	response, err := t.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", failure.Err // the URL may hold a secret
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct {
		AccessToken string `json:"access_token"`
		IDToken     string `json:"id_token"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer)
	t.token = cmp.Or(answer.AccessToken, answer.IDToken)
	if err != nil || response.StatusCode != http.StatusOK || t.token == "" {
		return "", fmt.Errorf("it answered %s, with no token", response.Status)
	}
	t.renewAt = time.Now().Add(lifeLeft(t.token) / 2)
	return t.token, nil
}

func (t *tokenSource) request(ctx context.Context) (*http.Request, error) {
	s := t.settings
	form := url.Values{"grant_type": {"client_credentials"}}
	if t.usesAssertion() {
		signed, err := assertion(s)
		if err != nil {
			return nil, err
		}
		form = url.Values{"grant_type": {jwtBearer}, "assertion": {signed}}
	}
	if scope := s["sasl.oauthbearer.scope"]; scope != "" {
		form.Set("scope", scope)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.word("sasl.oauthbearer.token.endpoint.url"), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if !t.usesAssertion() {
		request.SetBasicAuth(
			cmp.Or(s["sasl.oauthbearer.client.id"], s["sasl.oauthbearer.client.credentials.client.id"]),
			cmp.Or(s["sasl.oauthbearer.client.secret"], s["sasl.oauthbearer.client.credentials.client.secret"]))
	}
	return request, nil
}
