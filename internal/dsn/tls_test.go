package dsn

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

func TestCertificateParameters(t *testing.T) {
	ca := testenv.NewAuthority(t)
	cert, key := ca.Issue(t, "me")
	text, err := os.ReadFile(ca.File)
	if err != nil {
		t.Fatal(err)
	}
	fromWindows := filepath.Join(t.TempDir(), "my ca@1.pem")
	if err := os.WriteFile(fromWindows, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	const server = "me:hunter2?ssl_ca=/x@tcp(db.test)/rates?"
	for _, query := range []string{
		"ssl_ca=" + ca.File, "SSL-CA=" + url.PathEscape(ca.File), "ssl_ca=" + fromWindows, "tls=true", "tls=verify-ca&ssl_ca=" + ca.File,
		"ssl_cert=" + cert + "&ssl_key=" + key,
	} {
		config, err := Parse(server + query + "&autocommit=1")
		if err != nil || config.TLS.VerifyConnection == nil ||
			config.DBName != "rates" || config.Passwd != "hunter2?ssl_ca=/x" || len(config.Params) != 1 {
			t.Errorf("%s: got %+v, %v", query, config, err)
		}
	}
	for query, want := range map[string]string{
		"ssl_ca=/no/such.pem": "no such file",
		"ssl_ca=":             "no such file",
		"ssl_ca=" + key:       "holds no PEM certificate",
		"ssl_ca=/dev/zero":    "larger than",
		"ssl_cert=" + cert:    "go together",
		"ssl_cert=" + ca.File + "&ssl_key=" + key:          "a PEM certificate and its key",
		"ssl_cert=" + cert + "&ssl_key=-----BEGIN hunter2": "not its content",
		"tls=skip-verify&ssl_ca=" + ca.File:                "would not use",
		"tls=false&ssl_ca=" + ca.File:                      "would not use",
		"allowFallbackToPlaintext=true&ssl_ca=" + ca.File:  "skip that check",
	} {
		_, err := Parse(server + query)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}
