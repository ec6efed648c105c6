package registry_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"software.sslmate.com/src/go-pkcs12"

	"heaviside/binlog/format/debezium/converter/registry"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
	"heaviside/test/testenv/fakeregistry"
)

type properties = map[string]string

const (
	url     = "schema.registry.url"
	ssl     = "schema.registry.ssl."
	subject = "shop.item-value"
	// Every secret starts with this, and no error may have it.
	secret = "hunter2"

	oneField  = `{"type":"record","name":"Row","fields":[{"name":"id","type":"long"}]}`
	twoFields = `{"type":"record","name":"Row","fields":[{"name":"id","type":"long"},{"name":"n","type":"long"}]}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read reads a value converter's properties. Later ones override earlier ones.
func read(all ...properties) (*registry.Registry, settings.Settings) {
	values := properties{}
	for _, some := range all {
		for name, value := range some {
			values["value.converter."+name] = value
		}
	}
	given := settings.New(values)
	return registry.Read(given.Under("value.converter")), given
}

func open(t *testing.T, all ...properties) *registry.Registry {
	t.Helper()
	client, given := read(all...)
	if settingstest.FirstFault(given) != nil || len(given.Unread()) > 0 {
		t.Fatalf("error: %v; unread: %v", settingstest.FirstFault(given), given.Unread())
	}
	return client
}

func expectID(t *testing.T, client *registry.Registry, text string, want uint32) {
	t.Helper()
	schema := client.Note(subject, []byte(text))
	must(t, client.ResolvePending(t.Context()))
	if schema.ID != want || client.HasPending() {
		t.Errorf("the id is %d, and pending is %v; want the id %d", schema.ID, client.HasPending(), want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), secret) {
			t.Errorf("got the error %v; want %q in it, and no secret", err, part)
		}
	}
}

// The two outcomes of a failed request.
const stops, passes = true, false

func expectFailure(t *testing.T, client *registry.Registry, text string, isPermanent bool, parts ...string) {
	t.Helper()
	schema := client.Note(subject, []byte(text))
	err := client.ResolvePending(t.Context())
	expectError(t, err, append(parts, subject)...)
	if retry.Permanent(err) != isPermanent || schema.ID != 0 || !client.HasPending() {
		t.Errorf("after %v: permanent is %v, the id is %d, and pending is %v", err, retry.Permanent(err), schema.ID, client.HasPending())
	}
}

func TestVerdicts(t *testing.T) {
	server := fakeregistry.Start(t, fakeregistry.Options{})
	address, lookUp := properties{url: server.URL}, properties{"auto.register.schemas": "false"}
	expectFailure(t, open(t, address, lookUp), oneField, stops, "value.converter.auto.register.schemas=true")
	client := open(t, address, properties{"normalize.schemas": "true"})
	expectID(t, client, oneField, 1)
	expectID(t, open(t, address, lookUp), oneField, 1)
	expectFailure(t, open(t, address, lookUp), twoFields, stops, "register the schema")
	if requests := server.Registrations(); len(requests) != 1 || !requests[0].Normalize {
		t.Errorf("the requests to register are %v; want one, with normalize", requests)
	}

	expectFailure(t, client, twoFields, stops, "HTTP 409", "incompatible with an earlier schema", "compatibility level")
	server.SetCompatibility(t, subject, sr.CompatNone)
	expectID(t, client, twoFields, 2)
	expectFailure(t, client, strings.Replace(oneField, "id", "i-d", 1), stops, "HTTP 422", "i-d", "field.name.adjustment.mode")
	expectFailure(t, open(t, properties{url: server.URL + "/wrong"}), oneField, stops, "HTTP 404", "check value.converter.schema.registry.url")
}

// answering returns the URL of a server that gives every request the same answer, in which %s is the request's credentials.
func answering(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, password, _ := request.BasicAuth()
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, strings.Replace(body, "%s", password+" "+request.Header.Get("Authorization"), 1))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestServersThatGiveNoVerdict(t *testing.T) {
	unreachable, busy := "http://"+testenv.FreeAddr(t), answering(t, http.StatusServiceUnavailable, "\x1b[2J<p>busy\nfor %s</p>")
	page := answering(t, http.StatusOK, "<html>")
	withPassword := func(address string) properties {
		return properties{url: strings.Replace(address, "//", "//app:"+secret+"@", 1)}
	}
	expectFailure(t, open(t, withPassword(unreachable)), oneField, passes, unreachable, "connection refused")
	expectFailure(t, open(t, withPassword(busy)), oneField, passes, "HTTP 503: [2J<p>busy for [hidden] Basic [hidden]</p>")
	expectFailure(t, open(t, withPassword(answering(t, http.StatusTooManyRequests, ""))), oneField, passes, "HTTP 429")
	for _, wrong := range []string{page, answering(t, http.StatusOK, "{}"), answering(t, http.StatusFound, ""), strings.Replace(page, "http", "https", 1)} {
		expectFailure(t, open(t, withPassword(wrong)), oneField, stops, "check value.converter.schema.registry.url")
	}
	expectFailure(t, open(t, properties{url: page + "," + unreachable + "," + page}), oneField, passes, "connection refused")
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	client := open(t, properties{url: busy})
	client.Note(subject, []byte(oneField))
	if err := client.ResolvePending(stopped); !errors.Is(err, context.Canceled) {
		t.Errorf("after a stop, got the error %v", err)
	}
	working := fakeregistry.Start(t, fakeregistry.Options{}).URL
	expectID(t, open(t, properties{url: unreachable + ", " + busy + "," + working + "/"}), oneField, 1)
}

func TestCredentials(t *testing.T) {
	server := fakeregistry.Start(t, fakeregistry.Options{User: "app", Password: secret + ":@/"})
	withUser := func(userInfo string) properties {
		return properties{url: strings.Replace(server.URL, "//", "//"+userInfo+"@", 1)}
	}
	const source, userInfo, token = "basic.auth.credentials.source", "basic.auth.user.info", "bearer.auth.token"
	expectID(t, open(t, withUser("app:"+secret+"%3A%40%2F")), oneField, 1)
	expectID(t, open(t, withUser("other:x"), properties{source: "USER_INFO", userInfo: "app:" + secret + ":@/"}), oneField, 1)
	expectID(t, open(t, properties{url: server.URL, source: "USER_INFO", "schema.registry." + userInfo: "app:" + secret + ":@/"}), oneField, 1)
	expectFailure(t, open(t, withUser("app:"+secret)), oneField, stops, "HTTP 401", "value.converter."+userInfo)

	bearer := properties{url: fakeregistry.Start(t, fakeregistry.Options{Token: secret}).URL, "bearer.auth.credentials.source": "STATIC_TOKEN"}
	expectID(t, open(t, bearer, properties{token: secret}), oneField, 1)
	expectFailure(t, open(t, bearer, properties{token: secret + "x"}), oneField, stops, "HTTP 401", "value.converter."+token)
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "store")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// oneLine returns a PEM file as a properties file would give it.
func oneLine(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(content), "\n", " ")
}

func TestTLS(t *testing.T) {
	authority, stranger := testenv.NewAuthority(t), testenv.NewAuthority(t)
	server := fakeregistry.Start(t, fakeregistry.Options{Authority: authority, ClientAuthority: authority})
	certFile, keyFile := authority.Issue(t, "tailer")
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	must(t, err)
	keyStore, err := pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, nil, secret)
	must(t, err)
	trustStore, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{testenv.ReadCertificate(t, authority.File)}, secret)
	must(t, err)

	address := properties{url: server.URL}
	trust := properties{ssl + "truststore.location": writeFile(t, trustStore), ssl + "truststore.password": secret, ssl + "truststore.type": "JKS"}
	identity := properties{ssl + "keystore.location": writeFile(t, keyStore), ssl + "keystore.password": secret, ssl + "key.password": secret}
	expectID(t, open(t, address, trust, identity), oneField, 1)
	expectID(t, open(t, address, properties{
		ssl + "truststore.certificates": oneLine(t, authority.File), ssl + "enabled.protocols": "TLSv1.3",
		ssl + "keystore.key": oneLine(t, keyFile), ssl + "keystore.certificate.chain": oneLine(t, certFile),
	}), oneField, 1)

	otherName := properties{url: strings.Replace(server.URL, "127.0.0.1", "localhost", 1)}
	anyName, wrongTrust := properties{ssl + "endpoint.identification.algorithm": ""}, properties{ssl + "truststore.location": stranger.File}
	expectID(t, open(t, otherName, trust, identity, anyName), oneField, 1)
	expectFailure(t, open(t, otherName, trust, identity), oneField, stops, "localhost", "the host's name")
	expectFailure(t, open(t, address, wrongTrust, identity), oneField, stops, "unknown authority", ssl+"truststore.location")
	expectFailure(t, open(t, address, wrongTrust, identity, anyName), oneField, stops, "unknown authority")

	// In TLS 1.3 the server's alert comes after the handshake, and may lose the race with the end of the connection. The tailer tries again.
	anonymous := open(t, address, trust)
	anonymous.Note(subject, []byte(oneField))
	testenv.Eventually(t, func() error {
		err = anonymous.ResolvePending(t.Context())
		if !retry.Permanent(err) {
			return fmt.Errorf("the error is not permanent: %w", err)
		}
		return nil
	})
	expectError(t, err, "certificate required", ssl+"keystore.location")

	for want, wrong := range map[string]properties{
		"check value.converter." + ssl + "truststore.password": {ssl + "truststore.password": secret + "x"},
		"value.converter." + ssl + "keystore.password":         {ssl + "keystore.password": secret + "x"},
		"keytool -importkeystore":                              {ssl + "truststore.location": writeFile(t, []byte("\xfe\xed\xfe\xed"))},
		"holds no certificate":                                 {ssl + "truststore.location": keyFile},
		"not both":                                             {ssl + "keystore.key": secret},
		"TLSv1.2, TLSv1.3 or both":                             {ssl + "enabled.protocols": "TLSv1.1"},
	} {
		_, given := read(address, trust, identity, wrong)
		expectError(t, settingstest.FirstFault(given), want)
	}
}

func TestInvalidProperties(t *testing.T) {
	const source, userInfo = "basic.auth.credentials.source", "basic.auth.user.info"
	for _, test := range []struct {
		want  string
		given properties
	}{
		{"must have the form", properties{url: "127.0.0.1:8081"}},
		{"must have the form", properties{url: "http://app:" + secret + "%zz@127.0.0.1"}},
		{"must have the form", properties{url: "http://app:12/" + secret + "@127.0.0.1"}},
		{"must have the form", properties{url: "http://app:12#" + secret + "@127.0.0.1"}},
		{"only with value.converter." + source + "=USER_INFO", properties{userInfo: "app:" + secret}},
		{"in the form user:password", properties{source: "USER_INFO", userInfo: secret}},
		{"not both", properties{source: "USER_INFO", userInfo: "app:" + secret, "bearer.auth.token": secret}},
		{`"SASL_INHERIT" is not supported`, properties{source: "SASL_INHERIT"}},
		{`"OAUTHBEARER" is not supported`, properties{"bearer.auth.credentials.source": "OAUTHBEARER"}},
	} {
		_, given := read(properties{url: "http://127.0.0.1"}, test.given)
		expectError(t, settingstest.FirstFault(given), test.want)
	}
}
