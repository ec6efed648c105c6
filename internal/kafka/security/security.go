// Package security reads librdkafka's TLS and SASL settings, for a Kafka client that is written in Go.
//
// A security setting is never ignored: it is translated, or refused by name. Errors never quote a secret.
package security

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Settings have librdkafka's names.
type Settings map[string]string

// Client says how to secure a connection to a broker.
type Client struct {
	// TLS returns the configuration for a broker's host. It is nil for a connection in the clear.
	TLS func(host string) *tls.Config
	// SASL is nil when there is no login.
	SASL sasl.Mechanism
}

const mechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"

// tlsMaterial and credentials show that the user expects TLS or a login.
var (
	tlsMaterial = []string{
		"ssl.ca.location", "ssl.ca.pem", "ssl.certificate.location", "ssl.certificate.pem", "ssl.key.location", "ssl.key.pem",
		"ssl.keystore.location", "ssl.crl.location", "ssl.cipher.suites", "ssl.curves.list", "ssl.sigalgs.list",
	}
	credentials = []string{"sasl.username", "sasl.password", "sasl.oauthbearer.token.endpoint.url", "sasl.oauthbearer.config"}
)

// translated lists the settings that [Load] honours.
var translated = strings.Fields(`security.protocol
	ssl.ca.location ssl.ca.pem ssl.crl.location enable.ssl.certificate.verification ssl.endpoint.identification.algorithm
	ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem ssl.key.password ssl.keystore.location ssl.keystore.password
	ssl.cipher.suites ssl.curves.list ssl.providers
	sasl.mechanism sasl.mechanisms sasl.username sasl.password
	enable.sasl.oauthbearer.unsecure.jwt sasl.oauthbearer.config sasl.oauthbearer.method sasl.oauthbearer.extensions
	sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.scope sasl.oauthbearer.grant.type sasl.oauthbearer.sub.claim.name
	sasl.oauthbearer.client.id sasl.oauthbearer.client.credentials.client.id
	sasl.oauthbearer.client.secret sasl.oauthbearer.client.credentials.client.secret
	https.ca.location https.ca.pem`)

// Covers reports whether a setting bears on security, so that [Load] honours or refuses it.
func Covers(name string) bool {
	// These are for a mechanism that is refused, and for Windows.
	if strings.HasPrefix(name, "sasl.kerberos.") || name == "ssl.ca.certificate.stores" {
		return false
	}
	prefixes := []string{"security.", "ssl.", "ssl_", "sasl.", "https.", "enable.ssl.", "enable.sasl.", "plugin."}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Validate refuses the settings with which no client of ours can be as secure as the user expects.
func Validate(s Settings) error {
	usesTLS, usesSASL, err := s.protocol()
	if err != nil {
		return err
	}
	if name := s.firstGiven(tlsMaterial); name != "" && !usesTLS {
		return fmt.Errorf("%s is set, but the connection would not use TLS; set security.protocol to SSL or SASL_SSL, or remove it", name)
	}
	if name := s.firstGiven(credentials); name != "" && !usesSASL {
		return fmt.Errorf("%s is set, but the connection would not log in; set security.protocol to SASL_SSL or SASL_PLAINTEXT, or remove it", name)
	}
	switch mechanism := s.mechanism(); {
	case mechanism == "GSSAPI":
		return errors.New("sasl.mechanism=GSSAPI is not supported, since this build has no Kerberos; use " + mechanisms + ", or a client certificate")
	case !usesSASL:
		return nil
	case mechanism == "":
		return fmt.Errorf("security.protocol=%s needs sasl.mechanism: %s", s["security.protocol"], mechanisms)
	case mechanism == "OAUTHBEARER" && !s.usesOIDC() && !s.flag("enable.sasl.oauthbearer.unsecure.jwt", false):
		return errors.New("sasl.mechanism=OAUTHBEARER needs a source of tokens; set sasl.oauthbearer.method=oidc, " +
			"with sasl.oauthbearer.token.endpoint.url, sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret")
	default:
		return nil
	}
}

// Load translates the settings, and reads the files that they name.
func Load(s Settings) (*Client, error) {
	if err := Validate(s); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if s[name] != "" && Covers(name) && !slices.Contains(translated, name) && !strings.HasPrefix(name, assertionPrefix) {
			return nil, fmt.Errorf("%s is not supported: the transactional producer cannot honour it, and a security setting is never ignored", name)
		}
	}
	client := &Client{}
	usesTLS, usesSASL, err := s.protocol()
	if usesTLS {
		client.TLS, err = loadTLS(s)
	}
	if usesSASL && err == nil {
		client.SASL, err = loadSASL(s)
	}
	return client, err
}

func loadSASL(s Settings) (sasl.Mechanism, error) {
	user, password := s["sasl.username"], s["sasl.password"]
	switch s.mechanism() {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	case "OAUTHBEARER":
		return loadOAuth(s)
	default:
		return nil, fmt.Errorf("sasl.mechanism is %q, and must be %s", s.mechanism(), mechanisms)
	}
}

func (s Settings) protocol() (usesTLS, usesSASL bool, err error) {
	switch strings.ToUpper(s.word("security.protocol")) {
	case "", "PLAINTEXT":
		return false, false, nil
	case "SSL":
		return true, false, nil
	case "SASL_PLAINTEXT":
		return false, true, nil
	case "SASL_SSL":
		return true, true, nil
	default:
		return false, false, fmt.Errorf("security.protocol is %q, and must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", s["security.protocol"])
	}
}

func (s Settings) mechanism() string {
	return strings.ToUpper(cmp.Or(s.word("sasl.mechanism"), s.word("sasl.mechanisms")))
}

func (s Settings) word(name string) string { return strings.TrimSpace(s[name]) }

// flag reads a boolean. librdkafka, which sees the same settings, refuses one that is malformed.
func (s Settings) flag(name string, otherwise bool) bool {
	on, err := strconv.ParseBool(strings.ToLower(s.word(name)))
	if err != nil {
		return otherwise
	}
	return on
}

func (s Settings) firstGiven(names []string) string {
	for _, name := range names {
		if s[name] != "" {
			return name
		}
	}
	return ""
}

// file reads the file that a setting names, and returns nil if it names none.
func (s Settings) file(name string) ([]byte, error) {
	if s[name] == "" {
		return nil, nil
	}
	content, err := os.ReadFile(s.word(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

// pem returns a PEM text that is given in a file or in place.
func (s Settings) pem(location, text string) ([]byte, error) {
	if s[text] != "" {
		return []byte(s[text]), nil
	}
	return s.file(location)
}
