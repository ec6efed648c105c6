package importer

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"heaviside/cmd/heaviside/internal/ratefile"
)

const plainList = "symbol,rate\nGBP,0.8\n"

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newSource(t *testing.T, arg string) *Source {
	t.Helper()
	source, err := NewSource(arg, nil, ratefile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func useSourceClient(t *testing.T, change func(*http.Client)) {
	original := *sourceClient
	change(sourceClient)
	t.Cleanup(func() { *sourceClient = original })
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestAFailedFetchNamesItsCauseAndNoSecret(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/denied":
			http.Error(w, r.URL.String(), http.StatusForbidden)
		case "/echo":
			fmt.Fprintf(w, "symbol,rate\nGBP,0.8\nJPY,%s\n", r.URL.Query().Get("app_id"))
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/bad-location":
			w.Header().Set("Location", "/%zz?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
		case "/unasked":
			w.WriteHeader(http.StatusNotModified)
		case "/cut":
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, plainList)
		case "/hang-up":
			panic(http.ErrAbortHandler)
		}
	})
	for path, cause := range map[string]string{
		"/denied": "403 Forbidden", "/echo": "line 3", "/loop": "more than 10 times", "/bad-location": "Location",
		"/unasked": "304", "/cut": "unexpected EOF", "/hang-up": "EOF",
	} {
		source := newSource(t, strings.Replace(address, "//", "//me:SECRET1@", 1)+path+"?app_id=SECRET%2Btwo&k=SECRET3")
		_, err := source.Read(t.Context())
		expectError(t, err, cause)
		if strings.Contains(fmt.Sprint(err), "SECRET") || source.Name() != address+path {
			t.Errorf("%s: got the name %s and the error %v", path, source.Name(), err)
		}
	}
}

func TestABadSourceIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, arg := range []string{
		"ftp://127.0.0.1/?key=SECRET", "http://me:SECRET@127.0.0.1:port/", "https:///?key=SECRET", "127.0.0.1/latest?key=SECRET", "me:SECRET@127.0.0.1/rates",
	} {
		if _, err := NewSource(arg, nil, ratefile.Options{}); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", arg, err)
		}
	}
	_, err := NewSource("rates.csv", nil, ratefile.Options{Decimal: "dot"})
	expectError(t, err, "--decimal")
}

func TestARedirectDoesNotPassOnTheQuery(t *testing.T) {
	referer := make(chan string, 1)
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		referer <- r.Referer()
		fmt.Fprint(w, plainList)
	})
	address := serve(t, http.RedirectHandler(target, http.StatusFound).ServeHTTP)
	if _, err := newSource(t, address+"/latest?key=SECRET").Read(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := <-referer; got != address+"/" {
		t.Errorf("the Referer is %q", got)
	}

	secure := httptest.NewTLSServer(http.RedirectHandler(target, http.StatusFound))
	defer secure.Close()
	useSourceClient(t, func(c *http.Client) { c.Transport = secure.Client().Transport })
	_, err := newSource(t, secure.URL).Read(t.Context())
	expectError(t, err, "from https to plain http")
}

func TestTheSizeLimitCountsDecompressedBytes(t *testing.T) {
	var member bytes.Buffer
	compressor := gzip.NewWriter(&member)
	_, _ = compressor.Write(bytes.Repeat([]byte("\n"), 1<<20))
	_ = compressor.Close()
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(bytes.Repeat(member.Bytes(), 1000))
	})
	_, err := newSource(t, address).Read(t.Context())
	expectError(t, err, "over the limit of 32 MiB")
}

func TestTheTimeOutIncludesTheBody(t *testing.T) {
	useSourceClient(t, func(c *http.Client) { c.Timeout /= 300 })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, plainList)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	_, err := newSource(t, address).Read(t.Context())
	if timeout := interface{ Timeout() bool }(nil); !errors.As(err, &timeout) || !timeout.Timeout() {
		t.Errorf("got %v, want a time-out", err)
	}
}

func TestRetryAfter(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "120": 2 * time.Minute, "9999999999999": 24 * time.Hour, inAnHour: time.Hour, "Mon, 01 Jan 2001 00:00:00 GMT": 0,
	} {
		if got := parseRetryAfter(header).Round(time.Minute); got != want {
			t.Errorf("%q: got %s, want %s", header, got, want)
		}
	}
}
