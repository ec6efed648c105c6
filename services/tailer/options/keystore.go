package options

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	"heaviside/internal/kafka/security"
)

// storeFormat is the file format of a Java key store or trust store. It is detected from the file's content, and the
// settings ssl.*store.type are ignored. They are often wrong, because Java's default type, JKS, also opens PKCS12 files.
type storeFormat int

const (
	noStore storeFormat = iota // The setting is not given, or its file cannot be used.
	pemStore
	pkcs12Store
)

// These bytes start the files of Java's two proprietary formats.
var (
	jksMagic   = []byte{0xfe, 0xed, 0xfe, 0xed}
	jceksMagic = []byte{0xce, 0xce, 0xce, 0xce}
)

// readStore reads the file that a setting names.
func (k kafkaTranslator) readStore(name string) ([]byte, storeFormat) {
	path := k.settings[name]
	if path == "" {
		return nil, noStore
	}
	raw, err := readSmallFile(path)
	if err != nil {
		k.values.failf("%s: %w", k.describe(name), err)
		return nil, noStore
	}
	if bytes.HasPrefix(raw, jksMagic) || bytes.HasPrefix(raw, jceksMagic) {
		k.values.failf("%s: %s is in Java's own format; convert it with "+
			"keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype PKCS12", k.describe(name), path)
		return nil, noStore
	}
	if bytes.Contains(raw, []byte("-----BEGIN ")) {
		return raw, pemStore
	}
	return raw, pkcs12Store
}

// translateTrustStore translates the settings for the certificate authorities to trust.
func (k kafkaTranslator) translateTrustStore() {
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
		k.values.failf("%s: %w; check kafka.ssl.truststore.password, or give a PEM file", k.describe(location), err)
	}
	k.take(location)
	k.set(location, "ssl.ca.pem", security.CertificatesPEM(certificates))
}

// translateKeyStore translates the settings for the client's certificate and private key.
func (k kafkaTranslator) translateKeyStore() {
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
			k.values.failf("%s: %w; check kafka.ssl.keystore.password, or give a PEM file", k.describe(location), err)
		}
		k.set(location, "ssl.certificate.pem", chain)
		k.set(location, "ssl.key.pem", key)
	}
}

// pemBlock captures a PEM block's first line, its base64 body and its last line.
var pemBlock = regexp.MustCompile(`(-----BEGIN [A-Z0-9 ]+-----)([A-Za-z0-9+/=\s]+)(-----END [A-Z0-9 ]+-----)`)

// renamePEM is rename for a setting whose value is PEM text. It restores the line breaks,
// which a properties file drops and OpenSSL needs.
func (k kafkaTranslator) renamePEM(givenName, name string) {
	text := k.take(givenName)
	if text == "" {
		return
	}
	const lineLength = 64
	var restored strings.Builder
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		begin, body, end := block[1], block[2], block[3]
		body = strings.Join(strings.Fields(body), "")
		restored.WriteString(begin + "\n")
		for line := range slices.Chunk([]byte(body), lineLength) {
			restored.WriteString(string(line) + "\n")
		}
		restored.WriteString(end + "\n")
	}
	if restored.Len() == 0 {
		k.values.failf("%s holds no PEM block", k.describe(givenName))
	}
	k.set(givenName, name, restored.String())
}
