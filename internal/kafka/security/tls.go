package security

import (
	"crypto/tls"
	"fmt"

	"heaviside/internal/retry"
)

// loadTLS returns a function that makes the TLS configuration for a broker's host name.
func loadTLS(settings Settings) (func(host string) *tls.Config, error) {
	base, err := baseTLSConfig(settings)
	if err != nil {
		return nil, err
	}
	verifier, err := loadVerifier(settings)
	if err != nil {
		return nil, err
	}
	verifyBroker := settings.boolOr(true, "enable.ssl.certificate.verification")
	return func(host string) *tls.Config {
		config := base.Clone()
		config.ServerName = host
		if verifyBroker {
			config.VerifyConnection = func(state tls.ConnectionState) error {
				if err := verifier.verify(host, state.PeerCertificates); err != nil {
					return retry.Stopf("the broker's certificate is refused: %w", err)
				}
				return nil
			}
		}
		return config
	}, nil
}

// baseTLSConfig returns the part of the configuration that is the same for every broker. It verifies no certificate.
func baseTLSConfig(settings Settings) (*tls.Config, error) {
	// Go's crypto/tls covers OpenSSL's built-in providers, but not others such as "fips".
	for _, provider := range splitList(settings["ssl.providers"]) {
		if provider != "default" && provider != "base" && provider != "legacy" {
			return nil, fmt.Errorf("ssl.providers names %q, which the transactional producer cannot load", provider)
		}
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true} //nolint:gosec // loadTLS adds our own verifier.
	var err error
	if cipherList := settings["ssl.cipher.suites"]; cipherList == OnlyTLS13 {
		config.MinVersion = tls.VersionTLS13
	} else {
		config.CipherSuites, err = parseCipherList(cipherList)
		if err != nil {
			return nil, err
		}
	}
	config.CurvePreferences, err = parseCurveList(settings["ssl.curves.list"])
	if err != nil {
		return nil, err
	}
	certificate, err := loadClientCertificate(settings)
	if err != nil {
		return nil, err
	}
	if certificate != nil {
		// OpenSSL presents the certificate even if the broker does not list its issuer. Config.Certificates would not.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return config, nil
}
