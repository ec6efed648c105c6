package security

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"heaviside/internal/retry"
)

// verifier checks a broker's certificate as librdkafka does with OpenSSL.
type verifier struct {
	// roots is nil for the system's authorities.
	roots     *x509.CertPool
	checkHost bool
	// revocations is empty when none are checked.
	revocations []*x509.RevocationList
}

func loadTLS(s Settings) (_ func(host string) *tls.Config, err error) {
	for _, provider := range splitList(s["ssl.providers"]) {
		if provider != "default" && provider != "base" && provider != "legacy" {
			return nil, fmt.Errorf("ssl.providers names %q, which the transactional producer cannot load", provider)
		}
	}
	base := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true} //nolint:gosec // the verifier does it
	if s["ssl.cipher.suites"] == OnlyTLS13 {
		base.MinVersion = tls.VersionTLS13
	} else if base.CipherSuites, err = cipherSuites(s["ssl.cipher.suites"]); err != nil {
		return nil, err
	}
	if base.CurvePreferences, err = curves(s["ssl.curves.list"]); err != nil {
		return nil, err
	}
	certificates, err := clientCertificates(s)
	if err != nil {
		return nil, err
	}
	if len(certificates) > 0 {
		// Like OpenSSL, present it whichever authorities the broker lists.
		base.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificates[0], nil }
	}
	v := verifier{checkHost: !strings.EqualFold(s.word("ssl.endpoint.identification.algorithm"), "none")}
	if v.roots, err = authorities(s, "ssl.ca.location", "ssl.ca.pem"); err != nil {
		return nil, err
	}
	if v.revocations, err = revocationLists(s); err != nil {
		return nil, err
	}
	verifies := s.flag("enable.ssl.certificate.verification", true)
	return func(host string) *tls.Config {
		config := base.Clone()
		config.ServerName = host
		if verifies {
			config.VerifyConnection = func(state tls.ConnectionState) error {
				if err := v.verify(host, state.PeerCertificates); err != nil {
					return retry.Stopf("the broker's certificate is refused: %w", err)
				}
				return nil
			}
		}
		return config
	}, nil
}

// authorities returns the certificates in a file, a folder or a text, or nil for the system's.
func authorities(s Settings, location, text string) (*x509.CertPool, error) {
	bundle := []byte(s[text])
	var files []string
	if path := s.word(location); path != "" && path != "probe" {
		files = []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			// OpenSSL trusts only the files that are named for their subject's hash.
			files, _ = fs.Glob(os.DirFS(path), strings.Repeat("[0-9a-f]", 8)+".[0-9]*") // the pattern is well formed
			for i := range files {
				files[i] = filepath.Join(path, files[i])
			}
		}
	} else if len(bundle) == 0 {
		return nil, nil
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", location, err)
		}
		bundle = slices.Concat(bundle, []byte("\n"), bytes.TrimPrefix(content, []byte("\uFEFF")))
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no certificate", s.firstGiven([]string{location, text}))
	}
	return pool, nil
}

func revocationLists(s Settings) (lists []*x509.RevocationList, err error) {
	const name = "ssl.crl.location"
	text, err := s.file(name)
	if err != nil || s[name] == "" {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "X509 CRL" {
			continue
		}
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		lists = append(lists, list)
	}
	if len(lists) == 0 {
		return nil, errors.New(name + " holds no revocation list")
	}
	return lists, nil
}

func (v verifier) verify(host string, presented []*x509.Certificate) error {
	leaf, options := presented[0], x509.VerifyOptions{Roots: v.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range presented[1:] {
		options.Intermediates.AddCert(certificate)
	}
	chains, err := leaf.Verify(options)
	if err != nil {
		return err
	}
	if v.checkHost {
		named := *leaf
		if len(named.DNSNames) == 0 { // OpenSSL and Java then take the common name, which Go alone does not
			named.DNSNames = []string{leaf.Subject.CommonName}
		}
		if err := named.VerifyHostname(host); err != nil {
			return err
		}
	}
	if len(v.revocations) == 0 {
		return nil
	}
	chain := chains[0]
	return v.checkRevocation(leaf, chain[min(1, len(chain)-1)])
}

// checkRevocation needs a current list from the certificate's issuer.
func (v verifier) checkRevocation(leaf, issuer *x509.Certificate) error {
	current := false
	for _, list := range v.revocations {
		if list.CheckSignatureFrom(issuer) != nil {
			continue
		}
		for _, entry := range list.RevokedCertificateEntries {
			if entry.SerialNumber.Cmp(leaf.SerialNumber) == 0 {
				return errors.New("it is revoked in ssl.crl.location")
			}
		}
		current = current || list.NextUpdate.IsZero() || time.Now().Before(list.NextUpdate)
	}
	if !current {
		return errors.New("ssl.crl.location has no current list from its issuer")
	}
	return nil
}
