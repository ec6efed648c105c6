package mysqlconn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// PEMFile is a file of certificates, or of a key, that a user has named.
type PEMFile struct {
	Path string
	// Setting is how error messages refer to the setting that named the file, such as "--ssl_ca".
	Setting string
	// MaxBytes limits what is read, in case the path leads to a device or to the wrong file.
	MaxBytes int
}

// read returns the file's text as UTF-8, without the byte order mark that Windows editors add.
func (f PEMFile) read() ([]byte, error) {
	if strings.Contains(f.Path, "-----BEGIN") { // the message must not quote it, since it may be a private key
		return nil, fmt.Errorf("%s takes a file's name, not its content", f.Setting)
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Setting, err)
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(f.MaxBytes)+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Setting, err)
	}
	if len(text) > f.MaxBytes {
		return nil, fmt.Errorf("%s: %s is larger than %d bytes", f.Setting, f.Path, f.MaxBytes)
	}
	return text, nil
}

// LoadAuthorities reads the certificate authorities that may sign a server's certificate.
func LoadAuthorities(file PEMFile) (*x509.CertPool, error) {
	text, err := file.read()
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", file.Setting, file.Path)
	}
	return pool, nil
}

// LoadKeyPair reads a client's certificate and private key, for [tls.Config.Certificates].
// bothSettings is how an error message refers to the two settings together.
func LoadKeyPair(cert, key PEMFile, bothSettings string) ([]tls.Certificate, error) {
	certText, certErr := cert.read()
	keyText, keyErr := key.read()
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certText, keyText)
	if err != nil {
		return nil, fmt.Errorf("%s must be a PEM certificate and its key, with no passphrase: %w", bothSettings, err)
	}
	return []tls.Certificate{pair}, nil
}
