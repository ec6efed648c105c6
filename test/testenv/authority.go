package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Authority is a certificate authority that lasts for one test.
type Authority struct {
	// File is the path of the authority's certificate, as PEM.
	File string

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewAuthority creates a self-signed certificate authority that nothing else trusts.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	a := &Authority{key: newKey(t), cert: certificateTemplate(Name("authority"))}
	a.cert.IsCA = true
	a.cert.BasicConstraintsValid = true
	a.cert.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	a.File = a.sign(t, a.cert, a.key)
	return a
}

// Issue returns the PEM files of a certificate for a server or a client. The certificate is valid
// only for 127.0.0.1, so a test can connect to "localhost" to get a host name mismatch.
func (a *Authority) Issue(t testing.TB, commonName string) (certFile, keyFile string) {
	t.Helper()
	cert := certificateTemplate(commonName)
	key := newKey(t)
	cert.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return a.sign(t, cert, key), writePEM(t, "PRIVATE KEY", der)
}

// Folder returns a folder that holds the authority's certificate as `openssl rehash` would name it.
func (a *Authority) Folder(t testing.TB) string {
	t.Helper()
	// OpenSSL hashes the subject's attributes as lower-case UTF-8 strings.
	type attribute struct {
		Type  asn1.ObjectIdentifier
		Value string `asn1:"utf8"`
	}
	commonName := attribute{Type: asn1.ObjectIdentifier{2, 5, 4, 3}, Value: strings.ToLower(a.cert.Subject.CommonName)}
	subject, err := asn1.MarshalWithParams([]attribute{commonName}, "set")
	must(t, err)
	hash := sha1.Sum(subject) //nolint:gosec // it is only a file name
	folder := t.TempDir()
	must(t, os.Symlink(a.File, filepath.Join(folder, fmt.Sprintf("%x.0", []byte{hash[3], hash[2], hash[1], hash[0]}))))
	return folder
}

// Revoke returns the PEM file of a revocation list that revokes the certificates in certFiles.
func (a *Authority) Revoke(t testing.TB, certFiles ...string) string {
	t.Helper()
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: a.cert.NotBefore, NextUpdate: a.cert.NotAfter}
	for _, file := range certFiles {
		entry := x509.RevocationListEntry{SerialNumber: ReadCertificate(t, file).SerialNumber, RevocationTime: list.ThisUpdate}
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, entry)
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, ReadCertificate(t, a.File), a.key)
	must(t, err)
	return writePEM(t, "X509 CRL", der)
}

// ReadCertificate returns the first certificate in a PEM file.
func ReadCertificate(t testing.TB, file string) *x509.Certificate {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	block, _ := pem.Decode(text)
	cert, err := x509.ParseCertificate(block.Bytes)
	must(t, err)
	return cert
}

func (a *Authority) sign(t testing.TB, cert *x509.Certificate, key *ecdsa.PrivateKey) string {
	der, err := x509.CreateCertificate(rand.Reader, cert, a.cert, key.Public(), a.key)
	must(t, err)
	return writePEM(t, "CERTIFICATE", der)
}

func certificateTemplate(commonName string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: commonName},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(24 * time.Hour),
	}
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	return key
}

func writePEM(t testing.TB, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}
