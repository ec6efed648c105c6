// Package keystore reads the trust stores and key stores that Java programs are given, in PKCS12 or PEM.
//
// A store's format is detected from its content, so settings such as ssl.truststore.type can be ignored.
// They are often wrong, because Java's default type, JKS, also opens PKCS12 files.
package keystore

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	"heaviside/internal/secretfile"
)

// These bytes start the files of Java's two proprietary formats.
var (
	jksMagic   = []byte{0xfe, 0xed, 0xfe, 0xed}
	jceksMagic = []byte{0xce, 0xce, 0xce, 0xce}
)

// Store is the content of a trust store or a key store.
type Store struct {
	content []byte
	isPEM   bool
}

// Read reads a store's file. For one in Java's own format, the error says how to convert it.
func Read(path string) (*Store, error) {
	content, err := secretfile.ReadBytes(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(content, jksMagic) || bytes.HasPrefix(content, jceksMagic) {
		return nil, fmt.Errorf("%s is in Java's own format; convert it with "+
			"keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype PKCS12", path)
	}
	return &Store{content: content, isPEM: bytes.Contains(content, []byte("-----BEGIN "))}, nil
}

// FromPEM returns a store of the PEM blocks in a property's value.
func FromPEM(text string) *Store { return &Store{content: []byte(RestorePEM(text)), isPEM: true} }

// IsPEM reports whether the store is PEM text. Any other is taken to be PKCS12.
func (s *Store) IsPEM() bool { return s.isPEM }

// Authorities returns a trust store's certificates, as PEM.
func (s *Store) Authorities(password string) (string, error) {
	if s.IsPEM() {
		return string(s.content), nil
	}
	certificates, err := pkcs12.DecodeTrustStore(s.content, password)
	return certificatesPEM(certificates), err
}

// KeyPair returns a key store's private key and its certificates, as unencrypted PEM. In a PEM store, the password is the key's.
func (s *Store) KeyPair(password string) (keyPEM, chainPEM string, err error) {
	if !s.IsPEM() {
		return OpenPKCS12(s.content, password)
	}
	key, err := DecryptKey(s.content, password)
	return string(key), string(s.content), err
}

// pemBlock captures a PEM block's first line, its base64 body and its last line.
var pemBlock = regexp.MustCompile(`(-----BEGIN [A-Z0-9 ]+-----)([A-Za-z0-9+/=\s]+)(-----END [A-Z0-9 ]+-----)`)

// RestorePEM returns the PEM blocks in a property's value with their line breaks, which a properties file drops.
// The result is empty if there is no block.
func RestorePEM(text string) string {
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
	return restored.String()
}
