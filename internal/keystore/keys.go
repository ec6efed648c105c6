package keystore

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// DecryptKey returns the first private key in PEM text, as unencrypted PEM. It ignores the password if the key is not encrypted.
func DecryptKey(text []byte, password string) ([]byte, error) {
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

// OpenPKCS12 returns the private key and the certificates in a PKCS12 file, as PEM.
// librdkafka can open such a file too, but not if it is encrypted with the ciphers that Java 8 uses.
func OpenPKCS12(content []byte, password string) (keyPEM, chainPEM string, err error) {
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
		_, err = tls.X509KeyPair([]byte(certificatesPEM(certificates[i:i+1])), encodedKey)
		if err == nil {
			return string(encodedKey), certificatesPEM(slices.Concat(certificates[i:], certificates[:i])), nil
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

// certificatesPEM encodes certificates as one PEM text.
func certificatesPEM(certificates []*x509.Certificate) string {
	var bundle []byte
	for _, certificate := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return string(bundle)
}
