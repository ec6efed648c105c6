package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
)

// AddAuthorities adds a trust store's certificates to a pool.
func (s *Store) AddAuthorities(pool *x509.CertPool, password string) error {
	certificates, err := s.Authorities(password)
	if err == nil && !pool.AppendCertsFromPEM([]byte(certificates)) {
		return errors.New("it holds no certificate")
	}
	return err
}

// Certificate returns the result of [Store.KeyPair] in the form that a TLS client presents.
func (s *Store) Certificate(password string) (tls.Certificate, error) {
	key, chain, err := s.KeyPair(password)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(chain), []byte(key))
}

// VerifyChain checks that one of the authorities signed a server's certificate, and that the certificate
// is for hostName. Nil authorities means the system's. An empty hostName accepts any name, which is
// MySQL's VERIFY_CA; the check that is built into crypto/tls cannot do that.
func VerifyChain(chain []*x509.Certificate, authorities *x509.CertPool, hostName string) error {
	if len(chain) == 0 {
		return errors.New("the server sent no certificate")
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: authorities, Intermediates: intermediates, DNSName: hostName})
	return err
}
