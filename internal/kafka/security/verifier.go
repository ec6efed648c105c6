package security

import (
	"bytes"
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
)

// verifier checks a broker's certificate as librdkafka does with OpenSSL. It replaces Go's own check,
// which cannot skip only the host name, ignores the common name, and reads no revocation lists.
type verifier struct {
	// roots holds the trusted certificate authorities. It is nil for those of the operating system.
	roots     *x509.CertPool
	checkHost bool
	// revocationLists is empty if revocation is not checked.
	revocationLists []*x509.RevocationList
}

func loadVerifier(settings Settings) (verifier, error) {
	roots, err := loadAuthorities(settings, "ssl.ca.location", "ssl.ca.pem")
	if err != nil {
		return verifier{}, err
	}
	revocationLists, err := loadRevocationLists(settings)
	if err != nil {
		return verifier{}, err
	}
	checkHost := !strings.EqualFold(settings.trimmed("ssl.endpoint.identification.algorithm"), "none")
	return verifier{roots: roots, checkHost: checkHost, revocationLists: revocationLists}, nil
}

// loadAuthorities returns the certificate authorities from a file or folder, together with those given inline.
// It returns nil, for the operating system's authorities, if neither setting gives any.
func loadAuthorities(settings Settings, pathSetting, inlineSetting string) (*x509.CertPool, error) {
	bundle := []byte(settings[inlineSetting])
	var files []string
	// The path "probe" tells librdkafka to look for the operating system's authorities.
	if path := settings.trimmed(pathSetting); path != "" && path != "probe" {
		files = authorityFiles(path)
	} else if len(bundle) == 0 {
		return nil, nil
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pathSetting, err)
		}
		const byteOrderMark = "\uFEFF"
		bundle = slices.Concat(bundle, []byte("\n"), bytes.TrimPrefix(content, []byte(byteOrderMark)))
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no certificate", settings.firstSet(pathSetting, inlineSetting))
	}
	return pool, nil
}

// authorityFiles returns path itself, unless it is a folder. In a folder OpenSSL
// trusts only the files that are named for their subject's hash, such as 9d66eef0.0.
func authorityFiles(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}
	}
	files, _ := fs.Glob(os.DirFS(path), strings.Repeat("[0-9a-f]", 8)+".[0-9]*") // Glob fails only for a malformed pattern.
	for i := range files {
		files[i] = filepath.Join(path, files[i])
	}
	return files
}

func loadRevocationLists(settings Settings) ([]*x509.RevocationList, error) {
	const name = "ssl.crl.location"
	if settings[name] == "" {
		return nil, nil
	}
	text, err := settings.readFile(name)
	if err != nil {
		return nil, err
	}
	var lists []*x509.RevocationList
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

// verify checks the certificates that the broker at host has presented. The first is the broker's own.
func (v verifier) verify(host string, presented []*x509.Certificate) error {
	leaf := presented[0]
	options := x509.VerifyOptions{Roots: v.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range presented[1:] {
		options.Intermediates.AddCert(certificate)
	}
	chains, err := leaf.Verify(options)
	if err != nil {
		return err
	}
	if v.checkHost {
		if err := verifyHostname(leaf, host); err != nil {
			return err
		}
	}
	if len(v.revocationLists) == 0 {
		return nil
	}
	issuer := leaf // A certificate that is itself a trusted root has a chain of one.
	if len(chains[0]) > 1 {
		issuer = chains[0][1]
	}
	return v.checkRevocation(leaf, issuer)
}

// verifyHostname accepts the common name of a certificate that has no DNS names, as OpenSSL and Java do.
func verifyHostname(certificate *x509.Certificate, host string) error {
	withNames := *certificate
	if len(withNames.DNSNames) == 0 {
		withNames.DNSNames = []string{certificate.Subject.CommonName}
	}
	return withNames.VerifyHostname(host)
}

// checkRevocation fails if leaf is revoked, or if there is no unexpired revocation list from its issuer.
func (v verifier) checkRevocation(leaf, issuer *x509.Certificate) error {
	hasCurrentList := false
	for _, list := range v.revocationLists {
		if list.CheckSignatureFrom(issuer) != nil {
			continue
		}
		for _, entry := range list.RevokedCertificateEntries {
			if entry.SerialNumber.Cmp(leaf.SerialNumber) == 0 {
				return errors.New("it is revoked in ssl.crl.location")
			}
		}
		if list.NextUpdate.IsZero() || time.Now().Before(list.NextUpdate) {
			hasCurrentList = true
		}
	}
	if !hasCurrentList {
		return errors.New("ssl.crl.location has no current list from its issuer")
	}
	return nil
}
