package e2e

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"heaviside/internal/kafka"
	"heaviside/internal/kafka/security"
	"heaviside/test/testenv"
)

type kafkaSettings = map[string]string

// byCertificate returns settings that authenticate as the user "text" with a client certificate, with changes applied.
func (s *securedServers) byCertificate(t *testing.T, changes kafkaSettings) kafka.Config {
	cert, key := s.ca.Issue(t, "text")
	return configWith(s.kafka.CertAddr, changes, kafkaSettings{
		"security.protocol": "ssl", "ssl.ca.location": s.ca.File, "ssl.certificate.location": cert, "ssl.key.location": key,
	})
}

// byLogin returns settings that authenticate as the user "text" with SASL, with changes applied.
func (s *securedServers) byLogin(changes kafkaSettings) kafka.Config {
	return configWith(s.kafka.Addr, changes, s.accessAs("text", "SCRAM-SHA-512").kafka)
}

// configWith applies changes to settings. An empty value removes a setting.
func configWith(brokers string, changes, settings kafkaSettings) kafka.Config {
	maps.Copy(settings, changes)
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return kafka.Config{Brokers: brokers, Settings: settings}
}

// viaLocalhost names the broker by a host name that its certificate does not have.
func viaLocalhost(cfg kafka.Config) kafka.Config {
	cfg.Brokers = strings.Replace(cfg.Brokers, "127.0.0.1", "localhost", 1)
	return cfg
}

// keyForms returns the settings for each form in which a user can give a certificate and its key.
func (s *securedServers) keyForms(t *testing.T) map[string]kafkaSettings {
	mustBytes := func(content []byte, err error) []byte {
		t.Helper()
		must(t, err)
		return content
	}
	writeFile := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "key")
		must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	cert, key := s.ca.Issue(t, "text")
	pair, err := tls.LoadX509KeyPair(cert, key)
	must(t, err)
	const password = "keyS3cret"
	modern := &pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: mustBytes(pkcs8.MarshalPrivateKey(pair.PrivateKey, []byte(password), nil))}
	der := mustBytes(x509.MarshalECPrivateKey(pair.PrivateKey.(*ecdsa.PrivateKey)))
	//nolint:staticcheck // this encryption is deprecated, but users have such keys
	traditional, err := x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", der, []byte(password), x509.PEMCipherAES256)
	must(t, err)
	return map[string]kafkaSettings{
		"PEM text": {
			"ssl.ca.location": "", "ssl.certificate.location": "", "ssl.key.location": "",
			"ssl.ca.pem":          string(mustBytes(os.ReadFile(s.ca.File))),
			"ssl.certificate.pem": string(mustBytes(os.ReadFile(cert))),
			"ssl.key.pem":         string(mustBytes(os.ReadFile(key))),
		},
		"an encrypted PKCS 8 key": {
			"ssl.certificate.location": cert, "ssl.key.location": writeFile(pem.EncodeToMemory(modern)), "ssl.key.password": password,
		},
		"an encrypted traditional key": {
			"ssl.certificate.location": cert, "ssl.key.location": writeFile(pem.EncodeToMemory(traditional)), "ssl.key.password": password,
		},
		"PKCS 12": {
			"ssl.certificate.location": "", "ssl.key.location": "", "ssl.keystore.password": password,
			"ssl.keystore.location": writeFile(mustBytes(pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, nil, password))),
		},
	}
}

// tokenForms returns the settings for each way to get an OAuth token. It starts a mock
// identity provider, which accepts one client secret and assertions that are signed with one key.
func (s *securedServers) tokenForms(t *testing.T) map[string]kafkaSettings {
	const secret = "s3cret+/="
	signer, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(signer)})
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, given, _ := r.BasicAuth()
		known := given == secret && r.FormValue("grant_type") == "client_credentials"
		if assertion, err := jwt.Parse(r.FormValue("assertion"), func(*jwt.Token) (any, error) { return &signer.PublicKey, nil }); err == nil {
			user, _ = assertion.Claims.GetSubject()
			known = true
		}
		if !known || r.FormValue("scope") != "kafka" {
			http.Error(w, "unknown client", http.StatusUnauthorized)
			return
		}
		claims := jwt.MapClaims{"sub": user, "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
		token, _ := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q}`, token)
	}))
	t.Cleanup(provider.Close)
	oidc := func(more kafkaSettings) kafkaSettings {
		more["sasl.oauthbearer.method"] = "oidc"
		more["sasl.oauthbearer.token.endpoint.url"] = provider.URL
		more["sasl.oauthbearer.scope"] = "kafka"
		return more
	}
	return map[string]kafkaSettings{
		"an unsigned token":  {"enable.sasl.oauthbearer.unsecure.jwt": "true", "sasl.oauthbearer.config": "principal=text"},
		"OIDC with a secret": oidc(kafkaSettings{"sasl.oauthbearer.client.id": "text", "sasl.oauthbearer.client.secret": secret}),
		"OIDC with an assertion": oidc(kafkaSettings{
			"sasl.oauthbearer.grant.type":                "urn:ietf:params:oauth:grant-type:jwt-bearer",
			"sasl.oauthbearer.assertion.private.key.pem": string(key), "sasl.oauthbearer.assertion.claim.sub": "text",
		}),
	}
}

func (s *securedServers) testKafkaSettings(t *testing.T) {
	configs := map[string]kafka.Config{
		"SCRAM-SHA-256 in the clear": configWith(s.kafka.ClearAddr,
			kafkaSettings{"security.protocol": "SASL_PLAINTEXT", "ssl.ca.location": ""}, s.accessAs("text", "SCRAM-SHA-256").kafka),
		"a folder of authorities": s.byLogin(kafkaSettings{"ssl.ca.location": s.ca.Folder(t)}),
		"no host check":           viaLocalhost(s.byLogin(kafkaSettings{"ssl.endpoint.identification.algorithm": "none"})),
		"no verification":         s.byLogin(kafkaSettings{"ssl.ca.location": s.otherCA.File, "enable.ssl.certificate.verification": "false"}),
		"revocations":             s.byLogin(kafkaSettings{"ssl.crl.location": s.ca.Revoke(t, s.certFile)}),
		"only TLS 1.3":            s.byLogin(kafkaSettings{"ssl.cipher.suites": security.OnlyTLS13}),
		"suites": s.byCertificate(t, kafkaSettings{
			"ssl.cipher.suites": "ECDHE+AESGCM:!aNULL:!AES256", "ssl.curves.list": "P-256",
		}),
	}
	for name, form := range s.keyForms(t) {
		configs[name] = s.byCertificate(t, form)
	}
	for name, form := range s.tokenForms(t) {
		maps.Copy(form, kafkaSettings{"sasl.mechanism": "OAUTHBEARER", "sasl.username": "", "sasl.password": ""})
		configs[name] = s.byLogin(form)
	}
	const topic = "t.settings"
	testenv.CreateTopic(t, s.kafka.Brokers, topic, 1)
	for name, cfg := range configs {
		t.Run(name, func(t *testing.T) {
			if err := writeWithBothClients(t, cfg, topic); err != nil {
				t.Error(err)
			}
		})
	}
}

// writeWithBothClients connects with both Kafka libraries: librdkafka for the admin client, and franz-go for the transactional producer.
func writeWithBothClients(t *testing.T, cfg kafka.Config, topic string) error {
	client, err := kafka.NewClient(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: topic, Rights: []kafka.Right{kafka.Write}}); err != nil {
		return err
	}
	producer, err := kafka.NewProducer(t.Context(), cfg, topic)
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := producer.Send(t.Context(), 0, &kafka.Record{Topic: topic}); err != nil {
		return err
	}
	return producer.Commit(t.Context())
}

// testProducerRefusals starts the transactional producer alone, because a command would already stop when librdkafka is refused.
func (s *securedServers) testProducerRefusals(t *testing.T) {
	for _, c := range []struct {
		want string
		cfg  kafka.Config
	}{
		{"unknown authority", s.byLogin(kafkaSettings{"ssl.ca.location": s.otherCA.File})},
		{"unknown authority", s.byLogin(kafkaSettings{"ssl.ca.location": ""})},
		{"not localhost", viaLocalhost(s.byLogin(nil))},
		{"it is revoked", s.byLogin(kafkaSettings{"ssl.crl.location": s.ca.Revoke(t, s.kafka.CertFile)})},
		{"no current list", s.byLogin(kafkaSettings{"ssl.crl.location": s.otherCA.Revoke(t)})},
		{"SASL_AUTHENTICATION_FAILED", s.byLogin(kafkaSettings{"sasl.password": "hunter2"})},
		{"TRANSACTIONAL_ID_AUTHORIZATION_FAILED", s.byLogin(kafkaSettings{"sasl.username": "reader"})},
		{"handshake failure", s.byCertificate(t, kafkaSettings{"ssl.cipher.suites": "HIGH:!AES128"})},
		{"protocol version", s.byCertificate(t, kafkaSettings{"ssl.cipher.suites": security.OnlyTLS13})},
	} {
		producer, err := kafka.NewProducer(t.Context(), c.cfg, "t.refused")
		if err == nil {
			producer.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	// librdkafka also restricts itself to TLS 1.3.
	client, err := kafka.NewClient(s.byCertificate(t, kafkaSettings{"ssl.cipher.suites": security.OnlyTLS13}))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "SSL") {
		t.Errorf("got %v, want a failed handshake", err)
	}
}

func (s *securedServers) testKerberos(t *testing.T) {
	s.expectRefused(t, s.accessAs("tailer", "GSSAPI"), "this build has no Kerberos", "tail", "listener", "reader", "doctor")
}
