// Package fakeregistry serves Confluent's schema registry API on the loopback address, for the length of a test.
//
// srfake keeps the schemas, but accepts any. This package adds the verdicts of a real registry on Avro schemas:
// whether one is valid, and whether it is compatible with the subject's latest version.
package fakeregistry

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"heaviside/test/testenv"
)

// Options says how clients must connect. The zero value lets anyone in, over HTTP.
type Options struct {
	// User and Password are asked for by basic authentication, and Token as a bearer token.
	User, Password, Token string
	// Authority issues the registry's certificate, and so turns on TLS.
	Authority *testenv.Authority
	// ClientAuthority must have issued a client's certificate.
	ClientAuthority *testenv.Authority
}

// Registry is a running registry. As in Confluent's, a subject's compatibility level is BACKWARD until it is set.
type Registry struct {
	URL string

	options Options
	store   *srfake.Registry

	mu            sync.Mutex
	registrations []Registration
	onRegister    func(subject string)
}

// Registration is a request to register a schema, with the text as the client sent it.
type Registration struct {
	Subject, Schema string
	Normalize       bool
}

// Start starts a registry, which is stopped when the test ends.
func Start(t testing.TB, options Options) *Registry {
	t.Helper()
	r := &Registry{options: options, store: srfake.NewRegistry()}
	routes := http.NewServeMux()
	routes.Handle("/", r.store.Handler())
	routes.HandleFunc("POST /subjects/{subject}/versions", r.register)
	// Confluent's newer clients ask which subject a topic is associated with, and need an error in JSON to go on.
	routes.HandleFunc("/associations/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, http.StatusNotFound, "HTTP 404 Not Found")
	})
	server := httptest.NewUnstartedServer(r.authenticate(routes))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Tests fail handshakes on purpose.
	if options.Authority == nil {
		server.Start()
	} else {
		server.TLS = tlsConfig(t, options)
		server.StartTLS()
	}
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func tlsConfig(t testing.TB, options Options) *tls.Config {
	certificate, err := tls.LoadX509KeyPair(options.Authority.Issue(t, "registry"))
	if err != nil {
		t.Fatal(err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if options.ClientAuthority != nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(testenv.ReadCertificate(t, options.ClientAuthority.File))
	}
	return config
}

// Registrations returns all the requests to register a schema so far, whatever their outcome.
func (r *Registry) Registrations() []Registration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.registrations)
}

// OnRegister has a function called during each later request to register a schema, before the answer.
func (r *Registry) OnRegister(call func(subject string)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onRegister = call
}

// SetCompatibility sets a subject's level. A transitive level counts as the plain one.
func (r *Registry) SetCompatibility(t testing.TB, subject string, level sr.CompatibilityLevel) {
	t.Helper()
	if err := r.store.SetCompat(subject, level); err != nil {
		t.Fatal(err)
	}
}

func (r *Registry) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		user, password, _ := request.BasicAuth()
		wrongUser := r.options.User != "" && (user != r.options.User || password != r.options.Password)
		wrongToken := r.options.Token != "" && request.Header.Get("Authorization") != "Bearer "+r.options.Token
		if wrongUser || wrongToken {
			refuse(w, http.StatusUnauthorized, http.StatusUnauthorized, "Unauthorized")
			return
		}
		next.ServeHTTP(w, request)
	})
}

func (r *Registry) register(w http.ResponseWriter, request *http.Request) {
	var given sr.Schema
	body, err := io.ReadAll(request.Body)
	if err == nil {
		err = json.Unmarshal(body, &given)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, http.StatusBadRequest, err.Error())
		return
	}
	subject := request.PathValue("subject")
	r.mu.Lock()
	r.registrations = append(r.registrations, Registration{subject, given.Schema, request.URL.Query().Get("normalize") == "true"})
	onRegister := r.onRegister
	r.mu.Unlock()
	if onRegister != nil {
		onRegister(subject)
	}
	schema, err := parse(given.Schema)
	if err != nil {
		refuse(w, http.StatusUnprocessableEntity, sr.ErrInvalidSchema.Code, "Invalid schema: "+err.Error())
		return
	}
	isKnown := r.ask(http.MethodPost, "/subjects/"+subject, body, new(sr.SubjectSchema))
	if err := r.checkCompatibility(subject, schema); err != nil && !isKnown {
		refuse(w, http.StatusConflict, sr.ErrIncompatibleSchema.Code, "Schema being registered is incompatible with an earlier schema: "+err.Error())
		return
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	r.store.Handler().ServeHTTP(w, request)
}

// javaName matches the names that Avro's Java library allows. The specification allows only those in ASCII.
var javaName = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)

func parse(text string) (*avro.Schema, error) {
	return avro.Parse(text, avro.WithLaxNames(func(name string) error {
		if !javaName.MatchString(name) {
			return fmt.Errorf("illegal character in %s", name)
		}
		return nil
	}))
}

func (r *Registry) checkCompatibility(subject string, schema *avro.Schema) error {
	var stored sr.SubjectSchema
	if !r.ask(http.MethodGet, "/subjects/"+subject+"/versions/latest", nil, &stored) {
		return nil
	}
	latest, err := parse(stored.Schema.Schema)
	if err != nil {
		return err
	}
	var config struct{ CompatibilityLevel sr.CompatibilityLevel }
	r.ask(http.MethodGet, "/config/"+subject+"?defaultToGlobal=true", nil, &config)
	switch config.CompatibilityLevel {
	case sr.CompatNone:
		return nil
	case sr.CompatForward, sr.CompatForwardTransitive:
		return avro.CheckCompatibility(schema, latest)
	case sr.CompatFull, sr.CompatFullTransitive:
		return errors.Join(avro.CheckCompatibility(schema, latest), avro.CheckCompatibility(latest, schema))
	default:
		return avro.CheckCompatibility(latest, schema)
	}
}

// ask makes a request of the store, and reports whether it has succeeded.
func (r *Registry) ask(method, path string, body []byte, answer any) bool {
	recorder := httptest.NewRecorder()
	r.store.Handler().ServeHTTP(recorder, httptest.NewRequest(method, path, bytes.NewReader(body)))
	return recorder.Code == http.StatusOK && json.Unmarshal(recorder.Body.Bytes(), answer) == nil
}

func refuse(w http.ResponseWriter, status, code int, message string) {
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(sr.ResponseError{ErrorCode: code, Message: message}) // The client may have gone.
}
