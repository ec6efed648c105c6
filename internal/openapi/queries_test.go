package openapi_test

import (
	"net/http"
	"regexp"
	"strings"
)

var pathParameter = regexp.MustCompile(`{\w+}`)

// tryQueries sends every operation that is not Frankfurter's the queries that it must refuse.
func tryQueries(c *client) {
	for path, item := range c.doc.Paths.Map() {
		for method, operation := range item.Operations() {
			isFrankfurters := strings.HasPrefix(path, "/v1/") || strings.HasPrefix(path, "/v2/")
			if isLenient := operation.Extensions["x-lenient"] == true; isLenient != isFrankfurters {
				c.t.Errorf("x-lenient is %t for %s %s", isLenient, method, path)
			}
			if isFrankfurters {
				continue
			}
			line := method + " " + pathParameter.ReplaceAllString(path, "XX")
			// Names are checked in order, so the check has accepted _x if it names the other.
			c.expectBody(http.StatusBadRequest, line+"?_x=1&typo=1", `parameter \"typo\" is not known`)
			c.expectBody(http.StatusBadRequest, line+"?a=%", "malformed")
			for _, parameter := range operation.Parameters {
				if name := parameter.Value.Name; parameter.Value.In == "query" {
					if !parameter.Value.AllowEmptyValue {
						c.expectBody(http.StatusBadRequest, line+"?"+name+"=", name+" is empty")
					}
					c.expectBody(http.StatusBadRequest, line+"?"+name+"=1&"+name+"=2", name+" is given 2 times")
				}
			}
		}
	}
}

// tryOtherQueries sends `heaviside up` the queries that the check must let through.
func tryOtherQueries(c *client) {
	for _, line := range []string{
		"GET /currencies?_x=1&_x=&_", "GET /?_x=1", "GET /currencies/EUR/history?page=", "POST /update/EUR/804?_x=1",
		"GET /v1/latest?typo=1&typo=&symbols=USD&symbols=USD", "GET /v1/currencies?typo=%", "GET /v2/rates?_x=1",
	} {
		c.expect(http.StatusOK, line)
	}
}
