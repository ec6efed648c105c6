package options

import "heaviside/internal/keystore"

// readStore reads the file that a setting names. It returns nil if the setting is not given, or its file cannot be used.
func (k kafkaTranslator) readStore(name string) *keystore.Store {
	path := k.settings[name]
	if path == "" {
		return nil
	}
	store, err := keystore.Read(path)
	if err != nil {
		k.values.failf("%s: %w", k.describe(name), err)
	}
	return store
}

// translateTrustStore translates the settings for the certificate authorities to trust.
func (k kafkaTranslator) translateTrustStore() {
	const location = "ssl.truststore.location"
	k.take("ssl.truststore.type")
	password := k.take("ssl.truststore.password")
	k.renamePEM("ssl.truststore.certificates", "ssl.ca.pem")
	store := k.readStore(location)
	if store == nil || store.IsPEM() {
		k.rename(location, "ssl.ca.location")
		return
	}
	certificates, err := store.Authorities(password)
	if err != nil {
		k.values.failf("%s: %w; check kafka.ssl.truststore.password, or give a PEM file", k.describe(location), err)
	}
	k.take(location)
	k.set(location, "ssl.ca.pem", certificates)
}

// translateKeyStore translates the settings for the client's certificate and private key.
func (k kafkaTranslator) translateKeyStore() {
	const location = "ssl.keystore.location"
	k.take("ssl.keystore.type")
	password := k.take("ssl.keystore.password")
	k.renamePEM("ssl.keystore.key", "ssl.key.pem")
	k.renamePEM("ssl.keystore.certificate.chain", "ssl.certificate.pem")
	store := k.readStore(location)
	path := k.take(location)
	switch {
	case store == nil:
	case store.IsPEM():
		k.set(location, "ssl.certificate.location", path)
		k.set(location, "ssl.key.location", path)
	default:
		key, chain, err := store.KeyPair(password)
		if err != nil {
			k.values.failf("%s: %w; check kafka.ssl.keystore.password, or give a PEM file", k.describe(location), err)
		}
		k.set(location, "ssl.certificate.pem", chain)
		k.set(location, "ssl.key.pem", key)
	}
}

// renamePEM is rename for a setting whose value is PEM text.
func (k kafkaTranslator) renamePEM(givenName, name string) {
	text := k.take(givenName)
	if text == "" {
		return
	}
	restored := keystore.RestorePEM(text)
	if restored == "" {
		k.values.failf("%s holds no PEM block", k.describe(givenName))
	}
	k.set(givenName, name, restored)
}
