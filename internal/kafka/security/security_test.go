package security

import (
	"testing"
)

func TestLoadAcceptsBothNamesOfTheOAuthClientCredentials(t *testing.T) {
	for _, prefix := range []string{"sasl.oauthbearer.", "sasl.oauthbearer.client.credentials."} {
		settings := Settings{
			"security.protocol":                   "SASL_PLAINTEXT",
			"sasl.mechanism":                      "OAUTHBEARER",
			"sasl.oauthbearer.method":             "oidc",
			"sasl.oauthbearer.token.endpoint.url": "http://127.0.0.1/token", // The request is built, but never sent.
			prefix + "client.id":                  "app",
			prefix + "client.secret":              "secret",
		}
		if _, err := Load(settings); err != nil {
			t.Errorf("%s: %v", prefix, err)
		}
		request, err := newTokenRequest(t.Context(), settings)
		if err != nil {
			t.Fatal(err)
		}
		if id, secret, _ := request.BasicAuth(); id != "app" || secret != "secret" {
			t.Errorf("%s: the token request has the credentials %q and %q", prefix, id, secret)
		}
	}
}
