package options

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/keystore"
)

// mariaDBSSLModes has the words that MariaDB's connector uses in database.ssl.mode.
var mariaDBSSLModes = map[string]string{"disable": sslDisabled, "trust": sslRequired, "verify-ca": sslVerifyCA, "verify-full": sslVerifyIdentity}

const (
	trustStoreProperty = "database.ssl.truststore"
	keyStoreProperty   = "database.ssl.keystore"
)

// defaultSSLMode applies the connector's default, unless an option implies a stricter mode. That of MariaDB's connector is no TLS.
func (c *connector) defaultSSLMode() {
	v := c.values
	isImplied := slices.ContainsFunc([]string{"ssl", "ssl_ca", "ssl_cert", "ssl_key"}, v.has) || v.usesRDSIAM("")
	isMariaDB := strings.Contains(c.properties.Text("connector.class", ""), "MariaDb")
	if !isImplied && !isMariaDB {
		v.given["ssl"] = rawValue{text: sslPreferred}
	}
}

// readStores adds the connector's trust store and key store to the connection to MySQL.
func (c *connector) readStores(source *binlog.Source) {
	for _, store := range []struct {
		property string
		use      func(cfg *tls.Config, store *keystore.Store, password string) error
	}{{trustStoreProperty, useTrustStore}, {keyStoreProperty, useKeyStore}} {
		path := c.properties.Text(store.property, "")
		password, _ := c.properties.Verbatim(store.property + ".password")
		if path == "" {
			continue
		}
		if source.TLS == nil {
			c.values.note("%s is ignored: database.ssl.mode turns TLS off", store.property)
			continue
		}
		opened, err := keystore.Read(path)
		if err != nil {
			c.properties.Failf(store.property, "%w", err)
		} else if err := store.use(source.TLS, opened, password); err != nil {
			c.properties.Failf(store.property, "%w; check %s.password, or give a PEM file", err, store.property)
		}
	}
}

// useTrustStore makes every SSL mode check the server's certificate, as Debezium's connection to the binlog does once it has a trust store.
func useTrustStore(cfg *tls.Config, store *keystore.Store, password string) error {
	cfg.RootCAs = x509.NewCertPool()
	if cfg.InsecureSkipVerify {
		verifySigner(cfg)
	}
	return store.AddAuthorities(cfg.RootCAs, password)
}

func useKeyStore(cfg *tls.Config, store *keystore.Store, password string) error {
	certificate, err := store.Certificate(password)
	cfg.Certificates = []tls.Certificate{certificate}
	return err
}
