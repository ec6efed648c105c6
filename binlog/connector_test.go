package binlog

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

func TestUntrustedClientCertificate(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		if flavor == testenv.MySQL57 {
			continue // conda-forge's build has no TLS 1.2
		}
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			ca := testenv.NewAuthority(t)
			cert, key := ca.Issue(t, "server")
			db := testenv.StartMySQL(t, flavor, "--ssl-ca="+ca.File, "--ssl-cert="+cert, "--ssl-key="+key)
			connect := func(signer *testenv.Authority, version uint16) error {
				pair, err := tls.LoadX509KeyPair(signer.Issue(t, "client"))
				if err != nil {
					t.Fatal(err)
				}
				server, err := Connect(t.Context(), Source{
					Addrs: []string{db.Addr()}, User: db.User, Password: db.Password,
					TLS: &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{pair}, MinVersion: version, MaxVersion: version},
				})
				if err == nil {
					server.Close()
				}
				return err
			}
			for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
				if err := connect(ca, version); err != nil {
					t.Errorf("%s, trusted: %v", tls.VersionName(version), err)
				}
				for range 20 { // it is chance whether the server closes the connection before or after the login is written
					err := connect(testenv.NewAuthority(t), version)
					_, permanent := errors.AsType[*Error](err)
					if !permanent || !errors.Is(err, ErrClientCertificate) || !strings.Contains(err.Error(), "refused the client certificate") {
						t.Errorf("%s, not trusted: got %v", tls.VersionName(version), err)
					}
				}
			}
			db.Kill()
			err := connect(ca, tls.VersionTLS13)
			if _, permanent := errors.AsType[*Error](err); err == nil || permanent {
				t.Errorf("with the server unreachable: got %v, want a transient error", err)
			}
		})
	}
}
