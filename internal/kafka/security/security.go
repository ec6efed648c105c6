// Package security translates librdkafka's TLS and SASL settings for franz-go, which is written in Go and has no OpenSSL.
//
// Heaviside uses both client libraries, and a user configures them once, under librdkafka's names.
// The two must then be equally secure, so this package keeps two promises:
//
//   - A security setting is never ignored. It is either translated, or refused by name.
//   - An error never quotes a secret.
//
// Start at [Load]. [Validate] has the checks that apply to both libraries.
// Both take settings that have been through [FromJava], which translates the Java client's ways to log in.
package security

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Client holds what franz-go needs to secure its connections to brokers.
type Client struct {
	// TLS returns the configuration for a broker's host name. It is nil if connections are not encrypted.
	TLS func(host string) *tls.Config
	// SASL is nil if the client does not log in.
	SASL sasl.Mechanism
}

const supportedMechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or " + mskMechanism

// A user who gives one of tlsSettings expects TLS, and one who gives one of loginSettings expects SASL.
// librdkafka would silently ignore them if security.protocol did not agree.
var (
	tlsSettings = []string{
		"ssl.ca.location", "ssl.ca.pem", "ssl.certificate.location", "ssl.certificate.pem", "ssl.key.location", "ssl.key.pem",
		"ssl.keystore.location", "ssl.crl.location", "ssl.cipher.suites", "ssl.curves.list", "ssl.sigalgs.list",
	}
	loginSettings = []string{"sasl.username", "sasl.password", "sasl.oauthbearer.token.endpoint.url", "sasl.oauthbearer.config"}
)

// translatedSettings lists the settings that [Load] translates, besides those that start with assertionPrefix.
var translatedSettings = strings.Fields(`security.protocol
	ssl.ca.location ssl.ca.pem ssl.crl.location enable.ssl.certificate.verification ssl.endpoint.identification.algorithm
	ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem ssl.key.password ssl.keystore.location ssl.keystore.password
	ssl.cipher.suites ssl.curves.list ssl.providers
	sasl.mechanism sasl.mechanisms sasl.username sasl.password sasl.jaas.config
	enable.sasl.oauthbearer.unsecure.jwt sasl.oauthbearer.config sasl.oauthbearer.method sasl.oauthbearer.extensions
	sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.scope sasl.oauthbearer.grant.type sasl.oauthbearer.sub.claim.name
	sasl.oauthbearer.client.id sasl.oauthbearer.client.credentials.client.id
	sasl.oauthbearer.client.secret sasl.oauthbearer.client.credentials.client.secret
	https.ca.location https.ca.pem`)

// securityPrefixes start the names of librdkafka's security settings.
var securityPrefixes = []string{"security.", "ssl.", "ssl_", "sasl.", "https.", "enable.ssl.", "enable.sasl.", "plugin."}

// Covers reports whether a setting affects security, in which case [Load] either translates or refuses it.
func Covers(name string) bool {
	// These have no effect: the Kerberos mechanism is refused, and certificate stores exist only on Windows.
	if strings.HasPrefix(name, "sasl.kerberos.") || name == "ssl.ca.certificate.stores" {
		return false
	}
	return slices.ContainsFunc(securityPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Validate refuses settings under which neither client library would be as secure as the user expects. It reads no file.
func Validate(settings Settings) error {
	protocol, err := settings.protocol()
	if err != nil {
		return err
	}
	if name := settings.firstSet(tlsSettings...); name != "" && !protocol.tls {
		return fmt.Errorf("%s is set, but the connection would not use TLS; set security.protocol to SSL or SASL_SSL, or remove it", name)
	}
	if name := settings.firstSet(loginSettings...); name != "" && !protocol.sasl {
		return fmt.Errorf("%s is set, but the connection would not log in; "+
			"set security.protocol to SASL_SSL or SASL_PLAINTEXT, or remove it", name)
	}
	if settings.UsesMSKIAM() {
		return validateMSK(settings, protocol)
	}
	mechanism := settings.mechanism()
	if mechanism == "GSSAPI" {
		return errors.New("sasl.mechanism=GSSAPI is not supported, since this build has no Kerberos; " +
			"use " + supportedMechanisms + ", or a client certificate")
	}
	if !protocol.sasl {
		return nil
	}
	if mechanism == "" {
		return fmt.Errorf("security.protocol=%s needs sasl.mechanism: %s", settings["security.protocol"], supportedMechanisms)
	}
	hasTokenSource := settings.usesOIDC() || settings.boolOr(false, "enable.sasl.oauthbearer.unsecure.jwt")
	if mechanism == "OAUTHBEARER" && !hasTokenSource {
		return errors.New("sasl.mechanism=OAUTHBEARER needs a source of tokens; set sasl.oauthbearer.method=oidc, " +
			"with sasl.oauthbearer.token.endpoint.url, sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret")
	}
	return nil
}

// Load validates and translates the settings, and reads the files that they name. The brokers' names may tell AWS's region.
func Load(settings Settings, brokers []string) (*Client, error) {
	if err := Validate(settings); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		translated := slices.Contains(translatedSettings, name) || strings.HasPrefix(name, assertionPrefix)
		if settings[name] != "" && Covers(name) && !translated {
			return nil, fmt.Errorf("%s is not supported: the client that reads and writes records cannot honour it, "+
				"and a security setting is never ignored", name)
		}
	}
	protocol, err := settings.protocol()
	if err != nil {
		return nil, err
	}
	client := &Client{}
	if protocol.tls {
		client.TLS, err = loadTLS(settings)
		if err != nil {
			return nil, err
		}
	}
	if protocol.sasl {
		client.SASL, err = loadSASL(settings, brokers)
		if err != nil {
			return nil, err
		}
	}
	return client, nil
}

func loadSASL(settings Settings, brokers []string) (sasl.Mechanism, error) {
	user := settings["sasl.username"]
	password := settings["sasl.password"]
	switch mechanism := settings.mechanism(); mechanism {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	case "OAUTHBEARER", mskMechanism:
		return loadOAuth(settings, brokers)
	default:
		return nil, fmt.Errorf("sasl.mechanism is %q, and must be %s", mechanism, supportedMechanisms)
	}
}
