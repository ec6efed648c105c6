package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// Package binlog names no option in its errors, so each command that connects through it must add the name.
func TestRefusedClientCertificateNamesItsOption(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		if flavor == testenv.MySQL57 {
			continue // The build of MySQL 5.7 that the tests use has no TLS 1.2.
		}
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			authority := testenv.NewAuthority(t)
			serverCert, serverKey := authority.Issue(t, "server")
			db := testenv.StartMySQL(t, flavor, "--ssl-ca="+authority.File, "--ssl-cert="+serverCert, "--ssl-key="+serverKey)
			cert, key := testenv.NewAuthority(t).Issue(t, "untrusted client")

			dsn := fmt.Sprintf("%s:%s@tcp(%s)/cdc?tls=skip-verify&ssl_cert=%s&ssl_key=%s", db.User, db.Password, db.Addr(), cert, key)
			for _, args := range [][]string{
				{"doctor", "--mysql", dsn, "--kafka", ""},
				{
					"bootstrap", "--host", db.Host, "--port", strconv.Itoa(db.Port), "--user", db.User, "--password", db.Password,
					"--ssl", "REQUIRED", "--ssl_cert", cert, "--ssl_key", key, "--database", "shop", "--table", "item",
				},
			} {
				process := testenv.Start(t, args...)
				err := process.Wait()
				output := process.Stdout() + process.Stderr()
				if err == nil || !strings.Contains(output, "refused the client certificate") || !strings.Contains(output, "ssl_cert") {
					t.Errorf("%s gives %v:\n%s", args[0], err, output)
				}
			}
		})
	}
}
