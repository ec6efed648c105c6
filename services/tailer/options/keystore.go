package options

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	"heaviside/internal/kafka/security"
)

// A store's format is told from its content. Java does much the same: its default
// type, JKS, also opens PKCS12 files, so the type settings often say nothing.
type storeFormat int

const (
	noStore storeFormat = iota
	pemStore
	pkcs12Store
)

// readStore reads the file that a setting names.
func (k kafkaSettings) readStore(name string) ([]byte, storeFormat) {
	path := k.settings[name]
	if path == "" {
		return nil, noStore
	}
	raw, err := readSmallFile(path)
	switch {
	case err != nil:
		k.v.failf("%s: %w", k.describe(name), err)
	case bytes.HasPrefix(raw, []byte{0xfe, 0xed, 0xfe, 0xed}), bytes.HasPrefix(raw, []byte{0xce, 0xce, 0xce, 0xce}):
		k.v.failf("%s: %s is in Java's own format; convert it with "+
			"keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype PKCS12", k.describe(name), path)
	case bytes.Contains(raw, []byte("-----BEGIN ")):
		return raw, pemStore
	default:
		return raw, pkcs12Store
	}
	return nil, noStore
}

func (k kafkaSettings) translateTrustStore() {
	const location = "ssl.truststore.location"
	k.take("ssl.truststore.type")
	password := k.take("ssl.truststore.password")
	k.renamePEM("ssl.truststore.certificates", "ssl.ca.pem")
	raw, format := k.readStore(location)
	if format != pkcs12Store {
		k.rename(location, "ssl.ca.location")
		return
	}
	certificates, err := pkcs12.DecodeTrustStore(raw, password)
	if err != nil {
		k.v.failf("%s: %w; check kafka.ssl.truststore.password, or give a PEM file", k.describe(location), err)
	}
	k.take(location)
	k.set(location, "ssl.ca.pem", security.CertificatesPEM(certificates))
}

func (k kafkaSettings) translateKeyStore() {
	const location = "ssl.keystore.location"
	k.take("ssl.keystore.type")
	password := k.take("ssl.keystore.password")
	k.renamePEM("ssl.keystore.key", "ssl.key.pem")
	k.renamePEM("ssl.keystore.certificate.chain", "ssl.certificate.pem")
	raw, format := k.readStore(location)
	path := k.take(location)
	switch format {
	case pemStore:
		k.set(location, "ssl.certificate.location", path)
		k.set(location, "ssl.key.location", path)
	case pkcs12Store:
		key, chain, err := security.OpenKeyStore(raw, password)
		if err != nil {
			k.v.failf("%s: %w; check kafka.ssl.keystore.password, or give a PEM file", k.describe(location), err)
		}
		k.set(location, "ssl.certificate.pem", chain)
		k.set(location, "ssl.key.pem", key)
	}
}

var pemBlock = regexp.MustCompile(`(-----BEGIN [A-Z0-9 ]+-----)([A-Za-z0-9+/=\s]+)(-----END [A-Z0-9 ]+-----)`)

// renamePEM moves PEM text to librdkafka's name. It puts back the line breaks,
// which a properties file drops and OpenSSL needs.
func (k kafkaSettings) renamePEM(from, name string) {
	text := k.take(from)
	if text == "" {
		return
	}
	var b strings.Builder
	for _, m := range pemBlock.FindAllStringSubmatch(text, -1) {
		b.WriteString(m[1] + "\n")
		for line := range slices.Chunk([]byte(strings.Join(strings.Fields(m[2]), "")), 64) {
			b.WriteString(string(line) + "\n")
		}
		b.WriteString(m[3] + "\n")
	}
	if b.Len() == 0 {
		k.v.failf("%s holds no PEM block", k.describe(from))
	}
	k.set(from, name, b.String())
}
