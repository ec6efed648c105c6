package security

import (
	"crypto"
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
		keyPEM, chainPEM, err := OpenKeyStore(keyStore, settings["ssl.keystore.password"])
		if err != nil {
			return nil, fmt.Errorf("ssl.keystore.location: %w; check ssl.keystore.password", err)
		}
		key = []byte(keyPEM)
		chain = []byte(chainPEM)
	}
	if chain == nil && key == nil {
		return nil, nil
	}
	key, err = decryptKey(key, settings["ssl.key.password"])
	if err != nil {
		return nil, fmt.Errorf("ssl.key.location or ssl.key.pem: %w; check ssl.key.password", err)
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("ssl.certificate.* and ssl.key.*: %w", err)
	}
	return &certificate, nil
}

// decryptKey returns the first private key in PEM text, as unencrypted PEM. It ignores the password if the key is not encrypted.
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
		return privateKeyPEM(key)
	case block.Headers["DEK-Info"] != "":
		//nolint:staticcheck // OpenSSL's traditional format is weak, but users have such keys.
		der, err := x509.DecryptPEMBlock(block, []byte(password))
		if err != nil {
			return nil, err
		}
		return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: der}), nil
	default:
		return pem.EncodeToMemory(block), nil
	}
}

// OpenKeyStore returns the private key and the certificates in a PKCS12 file, as PEM.
// librdkafka can open such a file too, but not if it is encrypted with the ciphers that Java 8 uses.
func OpenKeyStore(content []byte, password string) (keyPEM, chainPEM string, err error) {
	key, first, others, err := pkcs12.DecodeChain(content, password)
	if err != nil {
		return "", "", err
	}
	encodedKey, err := privateKeyPEM(key)
	if err != nil {
		return "", "", err
	}
	// TLS requires the key's own certificate to come first, and keytool may have stored an authority before it.
	certificates := append([]*x509.Certificate{first}, others...)
	for i := range certificates {
		_, err = tls.X509KeyPair([]byte(CertificatesPEM(certificates[i:i+1])), encodedKey)
		if err == nil {
			return string(encodedKey), CertificatesPEM(slices.Concat(certificates[i:], certificates[:i])), nil
		}
	}
	return "", "", err
}

func privateKeyPEM(key crypto.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}

// CertificatesPEM encodes certificates as one PEM text.
func CertificatesPEM(certificates []*x509.Certificate) string {
	var bundle []byte
	for _, certificate := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return string(bundle)
}
