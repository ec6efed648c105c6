package options

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/keystore"
	"heaviside/internal/mysqlconn"
	"heaviside/internal/secretfile"
	"heaviside/services/tailer"
)

// The values of ssl and replication_ssl, as the mysql client's --ssl-mode has them.
const (
	sslDisabled       = "DISABLED"
	sslPreferred      = "PREFERRED"
	sslRequired       = "REQUIRED"
	sslVerifyCA       = "VERIFY_CA"
	sslVerifyIdentity = "VERIFY_IDENTITY"
)

const replicationPrefix = "replication_"

// readServers reads the options for MySQL. As in Maxwell, there may be two servers: if replication_host is given,
// the binlog comes from that one, and host names the server that holds the tailer's own tables.
func (v *values) readServers(cfg *tailer.Config) {
	setText(v, "schema_database", &cfg.SchemaDatabase)
	setText(v, "client_id", &cfg.ClientID)
	replicaID := uint32(v.number("replica_server_id", binlog.DefaultReplicaID, 1, math.MaxUint32))

	cfg.Source = v.server("")
	switch {
	case v.has("replication_host") != v.has("replication_user"):
		v.failf("replication_host and replication_user go together; give both or neither")
	case v.has("replication_host"):
		cfg.StateServer, cfg.Source = cfg.Source, v.server(replicationPrefix)
	default:
		for _, name := range []string{"replication_port", "replication_password", "replication_ssl", "replication_rds_iam"} {
			if v.has(name) {
				v.note("%s is ignored: it needs replication_host and replication_user", name)
			}
		}
	}
	cfg.Source.ReplicaID = replicaID
}

// server reads the options host, port, user, password and ssl, each with the prefix before its name.
func (v *values) server(prefix string) binlog.Source {
	mode := v.sslMode(prefix)
	v.checkJDBCOptions(prefix, mode)
	source := binlog.Source{
		Addrs:       v.addresses(prefix),
		User:        v.text(prefix + "user"),
		Password:    v.text(prefix + "password"),
		TLS:         v.tlsConfig(mode),
		TLSOptional: mode == sslPreferred,
	}
	if path := v.given[prefix+"password"].secretFile; secretfile.CanReread(path) {
		// The file is read at each login, so that a rotated password needs no restart.
		source.PasswordFunc = func(context.Context, string) (string, error) { return secretfile.Read(path) }
	}
	if v.usesRDSIAM(prefix) {
		v.useRDSIAM(&source, prefix, mode)
	}
	return source
}

var hostName = regexp.MustCompile(`^[\w.-]+$`)

func (v *values) addresses(prefix string) []string {
	port := strconv.FormatInt(v.number(prefix+"port", 3306, 1, math.MaxUint16), 10)
	hosts := strings.Fields(strings.ReplaceAll(v.text(prefix+"host"), ",", " "))
	if len(hosts) == 0 {
		hosts = []string{"localhost"}
	}
	for i, entry := range hosts {
		addr, ok := parseAddress(entry, port)
		if !ok {
			// The message does not quote the entry, which may be a URL or a DSN with a password in it.
			v.failf("%s must be HOST, HOST:PORT or a socket's path, with commas between several", v.describe(prefix+"host"))
		}
		hosts[i] = addr
	}
	return hosts
}

// parseAddress turns one entry of a host option into host:port or a socket's path, and reports whether it is valid.
func parseAddress(entry, defaultPort string) (string, bool) {
	if strings.HasPrefix(entry, "/") {
		return entry, true
	}
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = strings.Trim(entry, "[]")
		port = defaultPort
	}
	_, err = netip.ParseAddr(host)
	validHost := err == nil || hostName.MatchString(host)
	portNumber, err := strconv.ParseUint(port, 10, 16)
	validPort := err == nil && portNumber > 0
	return net.JoinHostPort(host, port), validHost && validPort
}

// sslMode returns the SSL mode for one server. If none is given, IAM or a certificate file implies the mode that it needs.
func (v *values) sslMode(prefix string) string {
	mode := sslDisabled
	switch {
	case v.usesRDSIAM(prefix):
		mode = sslVerifyIdentity
	case v.has("ssl_ca"):
		mode = sslVerifyCA
	case v.has("ssl_cert") || v.has("ssl_key"):
		mode = sslRequired
	}
	for _, name := range []string{"ssl", prefix + "ssl"} {
		mode = v.choice(name, mode, sslDisabled, sslPreferred, sslRequired, sslVerifyCA, sslVerifyIdentity)
	}
	if v.has("ssl_ca") && !checksCertificate(mode) {
		v.note("ssl_ca is ignored: %sssl=%s checks no certificate; use VERIFY_CA or VERIFY_IDENTITY", prefix, mode)
	}
	return mode
}

func checksCertificate(mode string) bool { return mode == sslVerifyCA || mode == sslVerifyIdentity }

var (
	jdbcEncrypts = regexp.MustCompile(`(?i)\b(useSSL=true|requireSSL=true|sslMode=REQUIRED)`)
	jdbcVerifies = regexp.MustCompile(`(?i)\b(verifyServerCertificate=true|sslMode=VERIFY_)`)
)

// checkJDBCOptions fails if jdbc_options asks for more security than the SSL mode gives. The tailer ignores
// jdbc_options, and a connection must not silently become less safe than it was under Maxwell.
func (v *values) checkJDBCOptions(prefix, mode string) {
	name := prefix + "jdbc_options"
	switch text := v.text(name); {
	case jdbcVerifies.MatchString(text) && !checksCertificate(mode):
		v.failf("%s asks for a checked certificate, and is not read; set %sssl=VERIFY_IDENTITY or VERIFY_CA, and ssl_ca",
			v.describe(name), prefix)
	case jdbcEncrypts.MatchString(text) && mode != sslRequired && !checksCertificate(mode):
		v.failf("%s asks for TLS, and is not read; set %sssl=REQUIRED", v.describe(name), prefix)
	}
}

// tlsConfig returns the TLS configuration for an SSL mode, or nil for DISABLED.
func (v *values) tlsConfig(mode string) *tls.Config {
	if mode == sslDisabled {
		return nil
	}
	// Go's own check covers the signer and the host name together, so the weaker modes turn it off.
	cfg := &tls.Config{InsecureSkipVerify: mode != sslVerifyIdentity, Certificates: v.clientCertificate()}
	if checksCertificate(mode) && v.has("ssl_ca") {
		authorities, err := mysqlconn.LoadAuthorities(v.pemFile("ssl_ca"))
		if err != nil {
			v.fail(err)
		}
		cfg.RootCAs = authorities
	}
	if mode == sslVerifyCA {
		verifySigner(cfg)
	}
	return cfg
}

// verifySigner makes a configuration check who has signed the server's certificate, but not the host name in it.
func verifySigner(cfg *tls.Config) {
	cfg.VerifyConnection = func(state tls.ConnectionState) error {
		const anyHostName = ""
		return keystore.VerifyChain(state.PeerCertificates, cfg.RootCAs, anyHostName)
	}
}

func (v *values) clientCertificate() []tls.Certificate {
	if v.has("ssl_cert") != v.has("ssl_key") {
		v.failf("ssl_cert and ssl_key go together; give both or neither")
		return nil
	}
	if !v.has("ssl_cert") {
		return nil
	}
	certificates, err := mysqlconn.LoadKeyPair(v.pemFile("ssl_cert"), v.pemFile("ssl_key"), "ssl_cert and ssl_key")
	if err != nil {
		v.fail(err)
	}
	return certificates
}

// pemFile returns the file that an option names.
func (v *values) pemFile(option string) mysqlconn.PEMFile {
	return mysqlconn.PEMFile{Path: v.text(option), Setting: v.describe(option), MaxBytes: maxFileBytes}
}
