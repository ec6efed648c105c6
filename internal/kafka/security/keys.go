package security

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// clientCertificates returns the certificate to present, if there is one.
func clientCertificates(s Settings) ([]tls.Certificate, error) {
	chain, err := s.pem("ssl.certificate.location", "ssl.certificate.pem")
	if err != nil {
		return nil, err
	}
	key, err := s.pem("ssl.key.location", "ssl.key.pem")
	if err != nil {
		return nil, err
	}
	store, err := s.file("ssl.keystore.location")
	if err != nil {
		return nil, err
	}
	if store != nil {
		keyPEM, chainPEM, err := OpenKeyStore(store, s["ssl.keystore.password"])
		if err != nil {
			return nil, fmt.Errorf("ssl.keystore.location: %w; check ssl.keystore.password", err)
		}
		key, chain = []byte(keyPEM), []byte(chainPEM)
	}
	if chain == nil && key == nil {
		return nil, nil
	}
	if key, err = decryptKey(key, s["ssl.key.password"]); err != nil {
		return nil, fmt.Errorf("ssl.key.location or ssl.key.pem: %w; check ssl.key.password", err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("ssl.certificate.* and ssl.key.*: %w", err)
	}
	return []tls.Certificate{pair}, nil
}

// decryptKey returns the first private key in a PEM text, as PEM with no encryption.
func decryptKey(text []byte, password string) ([]byte, error) {
	block, rest := pem.Decode(text)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	switch {
	case block == nil:
		return nil, errors.New("there is no private key")
	case block.Type == "ENCRYPTED PRIVATE KEY":
		key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(password))
		if err != nil {
			return nil, err
		}
		der, err := x509.MarshalPKCS8PrivateKey(key)
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
	case block.Headers["DEK-Info"] != "":
		der, err := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // OpenSSL's traditional format is weak, but users have such keys
		return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: der}), err
	default:
		return pem.EncodeToMemory(block), nil
	}
}

// OpenKeyStore returns a PKCS12 file's key and certificates as PEM. librdkafka
// could open it too, but not with the ciphers that Java 8 writes.
func OpenKeyStore(raw []byte, password string) (keyPEM, chainPEM string, err error) {
	key, first, others, err := pkcs12.DecodeChain(raw, password)
	if err != nil {
		return "", "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", "", err
	}
	keyPEM = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	// The key's own certificate must lead, and keytool may have put an authority before it.
	all := append([]*x509.Certificate{first}, others...)
	for i := range all {
		if _, err = tls.X509KeyPair([]byte(CertificatesPEM(all[i:i+1])), []byte(keyPEM)); err == nil {
			return keyPEM, CertificatesPEM(slices.Concat(all[i:], all[:i])), nil
		}
	}
	return "", "", err
}

// CertificatesPEM returns certificates as one PEM text.
func CertificatesPEM(certificates []*x509.Certificate) string {
	var bundle []byte
	for _, c := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return string(bundle)
}
