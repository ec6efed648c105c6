package security

import (
	"crypto/tls"
	"fmt"

	"heaviside/internal/keystore"
)

// loadClientCertificate returns the certificate to present to brokers, or nil if none is configured.
// A key store takes precedence over a separate certificate and key.
func loadClientCertificate(settings Settings) (*tls.Certificate, error) {
	chain, err := settings.readPEM("ssl.certificate.location", "ssl.certificate.pem")
	if err != nil {
		return nil, err
	}
	key, err := settings.readPEM("ssl.key.location", "ssl.key.pem")
	if err != nil {
		return nil, err
	}
	keyStore, err := settings.readFile("ssl.keystore.location")
	if err != nil {
		return nil, err
	}
	if keyStore != nil {
		keyPEM, chainPEM, err := keystore.OpenPKCS12(keyStore, settings["ssl.keystore.password"])
		if err != nil {
			return nil, fmt.Errorf("ssl.keystore.location: %w; check ssl.keystore.password", err)
		}
		key = []byte(keyPEM)
		chain = []byte(chainPEM)
	}
	if chain == nil && key == nil {
		return nil, nil
	}
	key, err = keystore.DecryptKey(key, settings["ssl.key.password"])
	if err != nil {
		return nil, fmt.Errorf("ssl.key.location or ssl.key.pem: %w; check ssl.key.password", err)
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("ssl.certificate.* and ssl.key.*: %w", err)
	}
	return &certificate, nil
}
