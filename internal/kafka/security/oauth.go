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
	// maxTokenResponseBytes limits how much of the token endpoint's response is read.
	maxTokenResponseBytes = 1 << 20
	// jwtBearerGrant is the grant type in which the client proves its identity with a signed JWT instead of a secret.
	jwtBearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"
)

func (s Settings) usesOIDC() bool {
	return strings.EqualFold(s.trimmed("sasl.oauthbearer.method"), "oidc")
}

func (s Settings) usesJWTBearerGrant() bool {
	return strings.EqualFold(s.trimmed("sasl.oauthbearer.grant.type"), jwtBearerGrant)
}

// loadOAuth returns the OAUTHBEARER mechanism. Its tokens come from an OIDC provider, or else are unsigned.
func loadOAuth(settings Settings) (sasl.Mechanism, error) {
	if !settings.usesOIDC() {
		return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			return unsecuredToken(settings["sasl.oauthbearer.config"])
		}), nil
	}
	source, err := newTokenSource(settings)
	if err != nil {
		return nil, err
	}
	extensions := parsePairs(strings.Split(settings["sasl.oauthbearer.extensions"], ","))
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source.get(ctx)
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("get a token from sasl.oauthbearer.token.endpoint.url: %w", err)
		}
		return oauth.Auth{Token: token, Extensions: extensions}, nil
	}), nil
}

// tokenSource gets access tokens from an OIDC provider, with the same request that librdkafka sends.
type tokenSource struct {
	settings Settings
	client   *http.Client

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func newTokenSource(settings Settings) (*tokenSource, error) {
	roots, err := loadAuthorities(settings, "https.ca.location", "https.ca.pem")
	if err != nil {
		return nil, err
	}
	if settings.usesJWTBearerGrant() {
		// Report a bad key or template now, rather than at the first connection.
		if _, err := loadAssertion(settings); err != nil {
			return nil, err
		}
	}
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	}
	return &tokenSource{settings: settings, client: &http.Client{Timeout: tokenTimeout, Transport: transport}}, nil
}

// get returns a token that has at least half of its lifetime left.
func (t *tokenSource) get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.renewAt) {
		return t.token, nil
	}
	token, err := t.fetch(ctx)
	if err != nil {
		return "", err
	}
	t.token = token
	t.renewAt = time.Now().Add(timeUntilExpiry(token) / 2)
	return token, nil
}

// fetch asks the provider for a new token. Its errors quote neither the URL nor the response, which may hold secrets.
func (t *tokenSource) fetch(ctx context.Context) (string, error) {
	request, err := newTokenRequest(ctx, t.settings)
	if err != nil {
		return "", err
	}
	response, err := t.client.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return "", urlErr.Err
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var body struct {
		AccessToken string `json:"access_token"`
		IDToken     string `json:"id_token"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxTokenResponseBytes)).Decode(&body)
	token := cmp.Or(body.AccessToken, body.IDToken)
	if err != nil || response.StatusCode != http.StatusOK || token == "" {
		return "", fmt.Errorf("it answered %s, with no token", response.Status)
	}
	return token, nil
}

func newTokenRequest(ctx context.Context, settings Settings) (*http.Request, error) {
	form := url.Values{"grant_type": {"client_credentials"}}
	if settings.usesJWTBearerGrant() {
		assertion, err := loadAssertion(settings)
		if err != nil {
			return nil, err
		}
		form = url.Values{"grant_type": {jwtBearerGrant}, "assertion": {assertion}}
	}
	if scope := settings["sasl.oauthbearer.scope"]; scope != "" {
		form.Set("scope", scope)
	}
	endpoint := settings.trimmed("sasl.oauthbearer.token.endpoint.url")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if !settings.usesJWTBearerGrant() {
		// librdkafka has two names for each of these settings.
		id := cmp.Or(settings["sasl.oauthbearer.client.id"], settings["sasl.oauthbearer.client.credentials.client.id"])
		secret := cmp.Or(settings["sasl.oauthbearer.client.secret"], settings["sasl.oauthbearer.client.credentials.client.secret"])
		request.SetBasicAuth(id, secret)
	}
	return request, nil
}
