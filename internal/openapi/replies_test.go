package openapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"heaviside/internal/writetoken"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"heaviside/binlog"
	"heaviside/test/testenv"
)

const token = "a-token-for-tests"

// client checks each exchange with a real process against the document that it serves.
type client struct {
	t      *testing.T
	url    string
	doc    *openapi3.T
	router routers.Router
	// succeeded has the operations that have answered 200.
	succeeded map[string]bool
}

func newClient(t *testing.T, db *testenv.Server) *client {
	t.Helper()
	addr := testenv.FreeAddr(t)
	testenv.Start(t, "up", "--mysql", db.DSN("cdc"), "--listen", addr, "--token", token, "--fresh-timeout", "200ms", "--max-change", "50",
		"--data-dir", t.TempDir(), "--kafka-port", strconv.Itoa(testenv.FreePort(t))).WaitLog(t, "Heaviside is ready")
	return clientOf(t, addr)
}

// clientOf returns a client for the service at an address.
func clientOf(t *testing.T, addr string) *client {
	t.Helper()
	c := &client{t: t, url: "http://" + addr, succeeded: map[string]bool{}}
	response, err := http.Get(c.url + "/openapi.json")
	c.must(err)
	defer response.Body.Close()
	c.doc, err = openapi3.NewLoader().LoadFromIoReader(response.Body)
	c.must(err)
	c.router, err = legacy.NewRouter(c.doc) // validates the document
	c.must(err)
	for _, kind := range []string{"text/html", "text/event-stream", "text/csv"} {
		openapi3filter.RegisterBodyDecoder(kind, openapi3filter.PlainBodyDecoder)
	}
	return c
}

func (c *client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// call sends "METHOD PATH BODY", with the token and any further headers as name and value.
func (c *client) call(line string, headers ...string) (status int, header http.Header, body []byte) {
	c.t.Helper()
	method, rest, _ := strings.Cut(line, " ")
	path, requestBody, _ := strings.Cut(rest, " ")
	newRequest := func() *http.Request {
		request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(requestBody))
		c.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "text/plain")
		if strings.HasPrefix(requestBody, "{") {
			request.Header.Set("Content-Type", "application/json")
		}
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		return request
	}
	response, err := http.DefaultClient.Do(newRequest())
	c.must(err)
	defer response.Body.Close()
	if response.Header.Get("Content-Type") != "text/event-stream" { // An event stream never ends.
		body, err = io.ReadAll(response.Body)
		c.must(err)
	}
	if err := c.check(newRequest(), response, body); err != nil {
		c.t.Fatalf("%.100s answered %d %.300s: %v", line, response.StatusCode, body, err)
	}
	return response.StatusCode, response.Header, body
}

// check validates a response against the document, and also the request if it succeeded.
func (c *client) check(request *http.Request, response *http.Response, body []byte) error {
	route, parameters, err := c.router.FindRoute(request)
	if err != nil {
		return err
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters, Options: options}
	// The validator does not check whether a 304 is listed.
	if route.Operation.Responses.Status(response.StatusCode) == nil {
		return fmt.Errorf("%s does not list that status", route.Operation.OperationID)
	}
	if response.StatusCode == http.StatusOK {
		c.succeeded[route.Operation.OperationID] = true
		if err := openapi3filter.ValidateRequest(c.t.Context(), input); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: response.StatusCode, Header: response.Header,
		Body: io.NopCloser(bytes.NewReader(body)), Options: options,
	})
}

func (c *client) expect(want int, line string, headers ...string) (http.Header, []byte) {
	c.t.Helper()
	status, header, body := c.call(line, headers...)
	if status != want {
		c.t.Errorf("%.100s answered %d %.300s, want %d", line, status, body, want)
	}
	return header, body
}

// await repeats a read until its body has some text, so that more than an empty list is checked.
func (c *client) await(line, text string) {
	c.t.Helper()
	testenv.Eventually(c.t, func() error {
		if _, _, body := c.call(line); !bytes.Contains(body, []byte(text)) {
			return fmt.Errorf("%s answers %.300s, which lacks %s", line, body, text)
		}
		return nil
	})
}

func TestRealRepliesFitTheDocument(t *testing.T) {
	db := testenv.StartMySQL(t, testenv.MariaDB, "--binlog-row-metadata=FULL")
	c := newClient(t, db)
	tryWrites(c)
	db.Exec(t, "INSERT INTO cdc.currency VALUES ('NIL', 0)")
	tryReads(c)
	tryErrors(c)
	tryImports(c)
	tryQueries(c)
	tryOtherQueries(c)
	db.Kill()
	for _, line := range []string{"GET /readyz", "GET /table", "POST /update/EUR/1", "GET /currencies/EUR/history", "GET /v1/latest"} {
		c.expect(http.StatusServiceUnavailable, line)
	}
	c.wantEveryOperationTried()
}

func (c *client) wantEveryOperationTried() {
	for path, item := range c.doc.Paths.Map() {
		for method, operation := range item.Operations() {
			if !c.succeeded[operation.OperationID] {
				c.t.Errorf("this test has no successful call of %s %s", method, path)
			}
		}
	}
}

func tryWrites(c *client) {
	for _, line := range []string{
		`PUT /currencies {"EUR":"0.9","GBP":0.78,"JPY":"150","CHF":"0.95"}`,
		"POST /update/EUR/803", "POST /delete/JPY", "DELETE /currencies/CHF",
		`POST /history {"base":"EUR","days":{"2024-01-30":{"USD":"1.08","GBP":"0.85"},"2024-01-31":{"USD":"1.0837"}}}`,
		"GET /api/v1/kafka/publish?message=one", "POST /api/v1/kafka/publish?message=two",
		"POST /api/messages/send some text", "POST /api/words/send to be or not to be",
		`POST /api/json/send {"pinnumber":150}`, `POST /api/reviews/send {"productId":1,"text":"Great, I love it."}`,
		`POST /api/reviews/send {"id":7,"reviewText":"Die Lieferung war schnell und die Qualität ist hervorragend."}`,
		`POST /api/reviews/send {"stars":"8/10"}`,
	} {
		c.expect(http.StatusOK, line)
	}
	var written struct{ Token string }
	_, body := c.expect(http.StatusOK, `PUT /currencies/GBP {"rate":"0.87058"}`)
	c.must(json.Unmarshal(body, &written))
	c.await("GET /currencies/GBP?after="+written.Token, "0.87058")
	c.await("GET /currencies/GBP/history?after="+written.Token, "0.87058")
}

func tryReads(c *client) {
	c.await("GET /currencies", "NIL")
	c.await("GET /currencies/CHF/history", `"rate":null`)
	c.await("GET /currencies/GBP/history?limit=1", `"published":`)
	c.await("GET /currencies/EUR/history?points=1&from=2024-01-01", `"thinned"`)
	c.await("GET /api/words?top=2", `"word"`)
	c.await("GET /pipeline", `"old_rate"`)
	for _, path := range []string{
		"/status", "/events", "/table", "/v1/latest", "/v1/2024-01-30..?base=USD", "/v1/currencies",
		"/currencies?base=EUR", "/convert?from=EUR&to=GBP&round=minor&rounding=up", "/convert?from=EUR&to=USD&date=2024-01-31",
		"/days/2024-01-31?symbols=GBP,USD", "/history/currencies", "/currencies/GBP/history?from=2024-02-01", "/api/words?only=content",
		"/v2/rates?expand=providers", "/v2/rates.csv", "/v2/rate/EUR/USD", "/v2/currencies?scope=all", "/v2/currency/USD", "/v2/providers",
		"/v2/providers/ECB", "/v2/providers/ECB/rates", "/v2/providers/ECB/rates.csv", "/v2/providers/ECB/rate/EUR/USD",
		"/api/words/be", "/api/reviews/stats", "/healthz", "/readyz", "/metrics", "/openapi.json",
	} {
		c.expect(http.StatusOK, "GET "+path)
	}
	for _, path := range []string{"/currencies", "/currencies/eur", "/convert?from=EUR&to=GBP&amount=100", "/", "/static/main.js"} {
		header, _ := c.expect(http.StatusOK, "GET "+path)
		c.expect(http.StatusNotModified, "GET "+path, "If-None-Match", header.Get("ETag"))
	}
}

func tryErrors(c *client) {
	unreachableToken := writetoken.Encode(binlog.Point{Server: "another", File: "binlog.000001", Offset: 4})
	for status, lines := range map[int][]string{
		http.StatusBadRequest: {
			"GET /currencies?after=x", "GET /events?after=x", "GET /convert?from=EUR", "POST /update/EUR/abc", "PUT /currencies {}",
			"GET /currencies/EUR/history?from=x", "POST /history {}", "GET /api/words?top=0", "POST /api/reviews/send {}",
		},
		http.StatusNotFound: {
			"GET /currencies/XXX", "DELETE /currencies/XXX", "POST /delete/XXX", "GET /convert?from=EUR&to=XXX",
			"GET /currencies/XXX/history", "GET /v1/1999-01-01", "GET /static/missing.js", "POST /imports/none/undo",
		},
		http.StatusRequestEntityTooLarge: {"POST /api/words/send " + strings.Repeat("x", 256<<10+1)},
		http.StatusUnprocessableEntity:   {"GET /convert?from=NIL&to=EUR", "GET /v1/2024-13-01", "GET /v2/rates?bsae=USD", "POST /update/GBP/8705"},
		http.StatusGatewayTimeout:        {"GET /currencies?after=" + unreachableToken, "GET /currencies/EUR/history?after=" + unreachableToken},
	} {
		for _, line := range lines {
			c.expect(status, line)
		}
	}
	c.expect(http.StatusUnauthorized, "DELETE /currencies/EUR", "Authorization", "")
	c.expect(http.StatusForbidden, "DELETE /currencies/EUR", "Sec-Fetch-Site", "cross-site")
	c.expect(http.StatusPreconditionFailed, "DELETE /currencies/EUR?reason=a+test&force=true", "If-Match", `"stale"`)
}

func tryImports(c *client) {
	const quotes = `{"USD":{"units":1,"per":"23"},"HUF":{"units":100,"per":6.5}}`
	for _, line := range []string{
		`POST /imports {"id":"a1","file":"a.txt","base":"CZK","date":"2024-02-01","quotes":` + quotes + `,"dates":{"HUF":"2024-01-31"}}`,
		`POST /history {"import":"a1","file":"a.txt","base":"CZK","quotes":{"2024-02-01":` + quotes + `}}`,
		"GET /imports", "GET /days/2024-02-01",
	} {
		c.expect(http.StatusOK, line)
	}
	c.await("GET /currencies/HUF/history", `"quotes"`)
	c.expect(http.StatusOK, `POST /imports/a1/undo {"reason":"a test"}`)
	c.expect(http.StatusOK, `POST /history/imports/a1/undo {}`)
	c.expect(http.StatusConflict, `POST /imports {"id":"a1","quotes":{"HUF":{"units":350,"per":1}}}`)
}
