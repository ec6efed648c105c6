package dsn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"

	"heaviside/internal/keystore"
	"heaviside/internal/mysqlconn"
	"heaviside/internal/retry"
)

// maxPEMBytes is several times the size of a bundle of every public certificate authority.
const maxPEMBytes = 4 << 20

// tlsParams holds the TLS parameters of a DSN that the driver does not know.
type tlsParams struct {
	// paths maps ssl_ca, ssl_cert and ssl_key to the files that they name.
	paths map[string]string
	// skipHostName is set by tls=verify-ca.
	skipHostName bool
}

// cutTLSParams takes our parameters out of a DSN. The driver must not see them,
// because it would mistake a slash in a path for the slash before the database.
func cutTLSParams(text string) (string, tlsParams) {
	params := tlsParams{paths: map[string]string{}}
	addressEnd := max(strings.LastIndex(text, ")/"), strings.LastIndex(text, "@/"), 0)
	database, query, found := strings.Cut(text[addressEnd:], "?")
	if !found {
		return text, params
	}
	var forDriver []string
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		name = strings.ReplaceAll(strings.ToLower(name), "-", "_") // the mysql client spells these with a hyphen
		switch {
		case name == "ssl_ca", name == "ssl_cert", name == "ssl_key":
			if path, err := url.PathUnescape(value); err == nil {
				value = path
			}
			params.paths[name] = value
		case name == "tls" && strings.EqualFold(value, "verify-ca"):
			params.skipHostName = true
			forDriver = append(forDriver, "tls=true")
		default:
			forDriver = append(forDriver, parameter)
		}
	}
	return text[:addressEnd] + database + "?" + strings.Join(forDriver, "&"), params
}

func (p tlsParams) has(name string) bool {
	_, given := p.paths[name]
	return given
}

func (p tlsParams) file(name string) mysqlconn.PEMFile {
	return mysqlconn.PEMFile{Path: p.paths[name], Setting: name + " in the MySQL DSN", MaxBytes: maxPEMBytes}
}

// apply sets up config.TLS.
func (p tlsParams) apply(config *mysql.Config) error {
	if len(p.paths) == 0 && config.TLSConfig != "true" {
		return nil
	}
	if err := p.checkConflicts(config); err != nil {
		return err
	}
	certificates, err := p.clientCertificate()
	if err != nil {
		return err
	}
	if config.TLS == nil {
		config.TLS = &tls.Config{}
	}
	config.TLS.Certificates = certificates
	if config.TLS.InsecureSkipVerify {
		return nil
	}
	return p.setServerCheck(config)
}

// checkConflicts refuses a DSN in which one of the driver's parameters would make one of our files useless.
func (p tlsParams) checkConflicts(config *mysql.Config) error {
	mode := config.TLSConfig
	ignoresCA := p.has("ssl_ca") && mode != "" && mode != "true"
	if mode == "false" || ignoresCA {
		return fmt.Errorf("the MySQL DSN names a certificate file that tls=%s would not use: drop tls, or set it to true or verify-ca", mode)
	}
	if p.has("ssl_ca") && config.AllowFallbackToPlaintext {
		return errors.New("the MySQL DSN has ssl_ca, and allowFallbackToPlaintext would let a server skip that check: drop one")
	}
	return nil
}

func (p tlsParams) clientCertificate() ([]tls.Certificate, error) {
	const bothSettings = "ssl_cert and ssl_key in the MySQL DSN"
	if p.has("ssl_cert") != p.has("ssl_key") {
		return nil, errors.New(bothSettings + " go together; give both or neither")
	}
	if !p.has("ssl_cert") {
		return nil, nil
	}
	return mysqlconn.LoadKeyPair(p.file("ssl_cert"), p.file("ssl_key"), bothSettings)
}

// setServerCheck replaces Go's check of the server's certificate with ours.
// Go's cannot skip the host name, and its error would be retried for ever.
func (p tlsParams) setServerCheck(config *mysql.Config) error {
	var authorities *x509.CertPool
	if p.has("ssl_ca") {
		var err error
		authorities, err = mysqlconn.LoadAuthorities(p.file("ssl_ca"))
		if err != nil {
			return err
		}
	}
	host, _, err := net.SplitHostPort(config.Addr)
	if err != nil {
		host = "localhost" // the address is a Unix socket
	}
	requiredName := host
	if p.skipHostName {
		requiredName = ""
	}
	config.TLS.ServerName = host
	config.TLS.InsecureSkipVerify = true
	config.TLS.VerifyConnection = func(state tls.ConnectionState) error {
		if err := keystore.VerifyChain(state.PeerCertificates, authorities, requiredName); err != nil {
			return retry.Stopf("the server's certificate is refused: %w; %s", err, remedyFor(err))
		}
		return nil
	}
	return nil
}

// remedyFor says what a user can do about a server's certificate that failed the check.
func remedyFor(err error) string {
	if _, wrongName := errors.AsType[x509.HostnameError](err); wrongName {
		return "connect by a name that it has, or check only its signer with tls=verify-ca in the DSN"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "renew it"
	}
	return "name the authority that signed it with ssl_ca=FILE in the DSN"
}
