// Package packages proves that each form in which Heaviside is shipped works for a new user: the compose
// file, the Kubernetes manifest, the image that replaces Maxwell's, the release archive, `go install`, and
// the libraries imported by another module.
//
// scripts/test runs the tests of the first three, which need no Docker, and of the examples. The others build Heaviside
// from scratch, so they have the build tag "release". Run them with scripts/package --test.
package packages

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// hosts has the address of each service that a user calls.
type hosts struct{ updater, reader, history, text string }

// checkFirstSteps does what a new user does with curl: it writes rates, reads them and their history, and counts words.
func checkFirstSteps(t *testing.T, at hosts) {
	t.Helper()
	for _, step := range []struct{ path, wantRates string }{
		{"/update/EUR/803", `{"EUR":0.803}`},
		{"/update/GBP/782", `{"EUR":0.803,"GBP":0.782}`},
		{"/update/GBP/790", `{"EUR":0.803,"GBP":0.79}`},
		{"/delete/EUR", `{"GBP":0.79}`},
	} {
		body := mustCall(t, http.MethodPost, at.updater+step.path, "")
		var reply struct{ Token string }
		if err := json.Unmarshal([]byte(body), &reply); err != nil || reply.Token == "" {
			t.Fatalf("%s gives no token: %s", step.path, body)
		}
		await(t, at.reader+"/currencies?after="+reply.Token, step.wantRates)
	}
	await(t, at.history+"/currencies/GBP/history", "0.782", "0.79")
	mustCall(t, http.MethodPost, at.text+"/api/words/send", "packaged packaged")
	await(t, at.text+"/api/words", "packaged")
}

func call(t *testing.T, method, url, body string) (string, error) {
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s gives %s: %.500s", method, url, response.Status, text)
	}
	return string(text), err
}

func mustCall(t *testing.T, method, url, body string) string {
	t.Helper()
	text, err := call(t, method, url, body)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// await waits until a GET succeeds with each of the texts in its body.
func await(t *testing.T, url string, texts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		body, err := call(t, http.MethodGet, url, "")
		if err != nil {
			return err
		}
		for _, text := range texts {
			if !strings.Contains(body, text) {
				return fmt.Errorf("%s gives %.500s; want %s in it", url, body, text)
			}
		}
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
