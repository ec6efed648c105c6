// Package packages tests the forms in which Heaviside is shipped. The tests that
// build it afresh have the tag release, and scripts/package --test runs them.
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

// tellStory does what a new user does with curl.
func tellStory(t *testing.T, at hosts) {
	t.Helper()
	for _, step := range [][2]string{
		{"/update/EUR/803", `{"EUR":0.803}`},
		{"/update/GBP/782", `{"EUR":0.803,"GBP":0.782}`},
		{"/update/GBP/790", `{"EUR":0.803,"GBP":0.79}`},
		{"/delete/EUR", `{"GBP":0.79}`},
	} {
		var reply struct{ Token string }
		if body := mustCall(t, http.MethodPost, at.updater+step[0], ""); json.Unmarshal([]byte(body), &reply) != nil || reply.Token == "" {
			t.Fatalf("%s gives no token: %s", step[0], body)
		}
		await(t, at.reader+"/currencies?after="+reply.Token, step[1])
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
		for _, text := range texts {
			if err == nil && !strings.Contains(body, text) {
				err = fmt.Errorf("%s gives %.500s; want %s in it", url, body, text)
			}
		}
		return err
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
