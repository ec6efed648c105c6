package options

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"software.sslmate.com/src/go-pkcs12"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// identity is a certificate with its private key.
type identity struct {
	certificate     *x509.Certificate
	key             *rsa.PrivateKey
	certPEM, keyPEM string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// issue makes a certificate for 127.0.0.1. With a nil issuer, it makes a self-signed certificate authority.
func issue(name string, issuer *identity) *identity {
	id := &identity{key: must(rsa.GenerateKey(rand.Reader, 2048))}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &identity{certificate: template, key: id.key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.certificate, &id.key.PublicKey, issuer.key))
	id.certificate = must(x509.ParseCertificate(der))
	id.certPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	id.keyPEM = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(id.key))}))
	return id
}

func TestMySQLModes(t *testing.T) {
	ca := issue("authority", nil)
	server, client := issue("server", ca), issue("client", ca)
	trusted := " --ssl_ca " + writeFile(t, "\uFEFF"+ca.certPEM)
	stranger := " --ssl_ca " + writeFile(t, issue("stranger", nil).certPEM)
	db := testenv.MySQL(t,
		"--ssl-ca="+writeFile(t, ca.certPEM), "--ssl-cert="+writeFile(t, server.certPEM), "--ssl-key="+writeFile(t, server.keyPEM))
	db.Exec(t, "CREATE USER anyone IDENTIFIED BY 'p'; CREATE USER certified IDENTIFIED BY 'p' REQUIRE X509")
	const byAddress, byName = "--user anyone --host 127.0.0.1", "--user anyone --host localhost"
	certificate := " --ssl_cert " + writeFile(t, client.certPEM) + " --ssl_key " + writeFile(t, client.keyPEM)
	connector := " --user certified --debezium " + writeFile(t, baseConnector)
	keyStore := " --debezium.database.ssl.keystore.password b --debezium.database.ssl.keystore " +
		writeFile(t, string(must(pkcs12.Modern.Encode(client.key, client.certificate, nil, "b"))))
	trustStore := func(authority *identity) string {
		return " --debezium.database.ssl.truststore.password a --debezium.database.ssl.truststore " +
			writeFile(t, string(must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority.certificate}, "a"))))
	}
	connector += " --producer stdout --host localhost"
	for flags, want := range map[string]string{
		connector:                                 "Access denied",
		connector + keyStore:                      "encrypted",
		connector + keyStore + trustStore(ca):     "encrypted",
		connector + keyStore + trustStore(client): "unknown authority",
		connector + keyStore + trustStore(ca) + " --debezium.database.ssl.mode verify_identity": "wanted to match localhost",

		byAddress:                                       "in clear",
		byAddress + " --ssl PREFERRED":                  "encrypted",
		byAddress + " --ssl REQUIRED" + stranger:        "encrypted",
		byName + " --ssl VERIFY_CA" + trusted:           "encrypted",
		byName + " --ssl VERIFY_CA":                     "unknown authority",
		byName + stranger:                               "unknown authority",
		byAddress + " --ssl VERIFY_IDENTITY" + trusted:  "encrypted",
		byAddress + " --ssl VERIFY_IDENTITY" + stranger: "unknown authority",
		byName + " --ssl VERIFY_IDENTITY" + trusted:     "wanted to match localhost",
		"--user certified --ssl REQUIRED":               "Access denied",
		"--user certified" + certificate:                "encrypted",
	} {
		source := parseLine(t, fmt.Sprintf("%s --password p --port %d", flags, db.Port)).Tailer.Source
		pool := must(source.OpenDB(source.Addrs[0]))
		var got string
		if err := pool.QueryRow(`SELECT IF(variable_value = '', 'in clear', 'encrypted')
			FROM performance_schema.session_status WHERE variable_name = 'Ssl_cipher'`).Scan(&got); err != nil {
			got = err.Error()
		}
		pool.Close()
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

// The test's broker requires both a client certificate and a password.
func TestJavaSecuritySettingsLogIn(t *testing.T) {
	ca := issue("authority", nil)
	server, client := issue("server", ca), issue("client", ca)
	pool := x509.NewCertPool()
	pool.AddCert(ca.certificate)
	broker := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "u", secret), kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(server.certPEM), []byte(server.keyPEM)))},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: pool,
	})))
	defer broker.Close()
	caFile := writeFile(t, ca.certPEM)
	brokerAddr := broker.ListenAddrs()[0]
	authorities := []*x509.Certificate{ca.certificate}
	storeFile := func(encoded []byte, err error) string { return writeFile(t, string(must(encoded, err))) }

	oneLine := func(text string) string { return strings.ReplaceAll(text, "\n", " \\\n") }
	for name, stores := range map[string]string{
		"PEM files": "kafka.ssl.truststore.type=PEM\nkafka.ssl.truststore.location=" + caFile +
			"\nkafka.ssl.keystore.type=PEM\nkafka.ssl.keystore.location=" + writeFile(t, client.keyPEM+client.certPEM),
		"PEM text": "kafka.ssl.truststore.certificates=" + oneLine(ca.certPEM) + "\nkafka.ssl.keystore.key=" + oneLine(client.keyPEM) +
			"\nkafka.ssl.keystore.certificate.chain=" + oneLine(client.certPEM),
		"PKCS12": "kafka.ssl.truststore.password=a\nkafka.ssl.keystore.password=b\nkafka.ssl.key.password=b" +
			"\nkafka.ssl.truststore.location=" + storeFile(pkcs12.Modern.EncodeTrustStore(authorities, "a")) +
			"\nkafka.ssl.keystore.location=" + storeFile(pkcs12.Modern.Encode(client.key, client.certificate, authorities, "b")),
		"PKCS12 from Java 8, authority first": "kafka.ssl.truststore.password=a\nkafka.ssl.keystore.password=b" +
			"\nkafka.ssl.truststore.location=" + storeFile(pkcs12.LegacyRC2.EncodeTrustStore(authorities, "a")) +
			"\nkafka.ssl.keystore.location=" +
			storeFile(pkcs12.LegacyRC2.Encode(client.key, ca.certificate, []*x509.Certificate{client.certificate}, "b")),
	} {
		t.Run(name, func(t *testing.T) {
			tail := parseFile(t, "producer=kafka\nkafka.bootstrap.servers="+brokerAddr+
				"\nkafka.security.protocol=SASL_SSL\nkafka.sasl.mechanism=PLAIN\n"+
				"kafka.sasl.jaas.config="+plainLogin+` username="u" password="`+secret+"\";\n"+stores)
			client, err := kafka.NewClient(tail.Tailer.Kafka)
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			if err := client.Ping(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}
