package registry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/keystore"
)

// readTLS reads the properties under schema.registry.ssl. Without a trust store, the system's authorities are trusted.
func readTLS(ssl settings.Settings) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: readAuthorities(ssl)}
	if certificate := readCertificate(ssl); certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	ssl.Choice("protocol", "TLSv1.3", "TLSv1.2", "TLS")
	if enabled := ssl.List("enabled.protocols"); len(enabled) > 0 && !slices.Contains(enabled, "TLSv1.2") {
		config.MinVersion = tls.VersionTLS13
		if !slices.Contains(enabled, "TLSv1.3") {
			ssl.Reject("enabled.protocols", "TLSv1.2, TLSv1.3 or both")
		}
	}
	// An empty value is Java's way of saying that the certificate may be for any host.
	const identification = "endpoint.identification.algorithm"
	ssl.Choice(identification, "https")
	if algorithm, given := ssl.Verbatim(identification); given && strings.TrimSpace(algorithm) == "" {
		config.InsecureSkipVerify = true //nolint:gosec // The next line verifies all but the host's name.
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if err := keystore.VerifyChain(state.PeerCertificates, config.RootCAs, ""); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		}
	}
	return config
}

// readStore returns the store at NAME.location, or nil if there is none. Its content tells its type.
func readStore(ssl settings.Settings, name string) (store *keystore.Store, password string) {
	ssl.Choice(name+".type", "JKS", "PKCS12", "PEM")
	password = ssl.Text(name+".password", "")
	path := ssl.Text(name+".location", "")
	if path == "" {
		return nil, password
	}
	store, err := keystore.Read(path)
	if err != nil {
		ssl.Failf(name+".location", "%w", err)
	}
	return store, password
}

func readAuthorities(ssl settings.Settings) *x509.CertPool {
	inline := ssl.Text("truststore.certificates", "")
	store, password := readStore(ssl, "truststore")
	if store == nil && inline == "" {
		return nil
	}
	pool := x509.NewCertPool()
	if inline != "" {
		if err := keystore.FromPEM(inline).AddAuthorities(pool, ""); err != nil {
			ssl.Failf("truststore.certificates", "%w", err)
		}
	}
	if store != nil {
		if err := store.AddAuthorities(pool, password); err != nil {
			ssl.Failf("truststore.location", "%w; check %s, or give a PEM file", err, ssl.FullName("truststore.password"))
		}
	}
	return pool
}

// readCertificate returns the certificate that the client presents, or nil.
func readCertificate(ssl settings.Settings) *tls.Certificate {
	property := "keystore.key"
	inline := ssl.Text(property, "") + ssl.Text("keystore.certificate.chain", "")
	keyPassword := ssl.Text("key.password", "")
	store, password := readStore(ssl, "keystore")
	switch {
	case store == nil && inline == "":
		return nil
	case store == nil:
		store = keystore.FromPEM(inline)
	case inline != "":
		ssl.Failf(property, "give either this or %s, not both", ssl.FullName("keystore.location"))
	default:
		property = "keystore.location"
	}
	if store.IsPEM() {
		password = cmp.Or(keyPassword, password)
	}
	certificate, err := store.Certificate(password)
	if err != nil {
		ssl.Failf(property, "%w; check the key, its certificate, %s and %s", err, ssl.FullName("keystore.password"), ssl.FullName("key.password"))
	}
	return &certificate
}
