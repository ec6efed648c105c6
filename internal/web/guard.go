package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
)

// writeGuard decides which requests may write. Reads are never checked.
type writeGuard struct {
	token  string
	noAuth bool
	// exposed is true when other machines can reach the port.
	exposed bool
}

func newWriteGuard(cfg Config) *writeGuard {
	return &writeGuard{token: cfg.Token, noAuth: cfg.NoAuth, exposed: cfg.exposed}
}

// guardedContext carries the guard from the router's middleware to [Write].
// Storing the guard with echo.Context.Set would allocate a map for each request.
type guardedContext struct {
	echo.Context
	guard *writeGuard
}

var crossOrigin = http.NewCrossOriginProtection()

// Write is middleware for a GET route that changes something. It applies the
// checks that every POST, PUT, PATCH and DELETE gets:
//
//	e.GET("/publish", publish, web.Write)
func Write(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		guarded, ok := c.(*guardedContext)
		if !ok {
			return errors.New("this write route is not behind the server's guard")
		}
		if err := guarded.guard.check(c); err != nil {
			return err
		}
		return next(c)
	}
}

func isWriteMethod(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

// writesDisabled reports whether other machines could write with no token, and the operator has not allowed that with --no-auth.
func (g *writeGuard) writesDisabled() bool {
	return g.exposed && g.token == "" && !g.noAuth
}

// check returns an HTTP error unless the request may write.
func (g *writeGuard) check(c echo.Context) error {
	request := c.Request()
	if isCrossSite(request) {
		return echo.NewHTTPError(http.StatusForbidden, "a web page from another site may not write")
	}
	if g.token != "" {
		if g.hasToken(request) {
			return nil
		}
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
		return echo.NewHTTPError(http.StatusUnauthorized, "a write needs the service's token, in the header Authorization: Bearer TOKEN")
	}
	if g.writesDisabled() {
		return echo.NewHTTPError(http.StatusForbidden, "writes are off: start the service with a token, or with --no-auth")
	}
	if g.mayBeDNSRebinding(request) {
		const message = "a write to the host name %.100q could come from another site: use localhost, or start the service with a token"
		return echo.NewHTTPError(http.StatusForbidden, fmt.Sprintf(message, request.Host))
	}
	return nil
}

// isCrossSite reports whether a browser sent the request on behalf of a page from another origin.
func isCrossSite(request *http.Request) bool {
	// CrossOriginProtection allows every GET, but some of our GET routes write.
	asPost := *request
	asPost.Method = http.MethodPost
	return crossOrigin.Check(&asPost) != nil || hasForeignReferer(request)
}

// hasForeignReferer is the fallback for a browser that sends neither Sec-Fetch-Site nor Origin,
// which are the only headers that CrossOriginProtection reads.
func hasForeignReferer(request *http.Request) bool {
	if request.Referer() == "" || request.Header.Get("Sec-Fetch-Site") != "" || request.Header.Get(echo.HeaderOrigin) != "" {
		return false
	}
	referer, err := url.Parse(request.Referer())
	return err != nil || !strings.EqualFold(referer.Host, request.Host)
}

func (g *writeGuard) hasToken(request *http.Request) bool {
	scheme, token, _ := strings.Cut(request.Header.Get(echo.HeaderAuthorization), " ")
	// Hashes all have the same length, so the time that the comparison takes does not reveal the token's length.
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	wanted := sha256.Sum256([]byte(g.token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

// mayBeDNSRebinding reports whether the request could come from a site that has pointed its own DNS name at this machine.
// That site's page counts as same-origin, so only the Host header reveals it.
func (g *writeGuard) mayBeDNSRebinding(request *http.Request) bool {
	if isLoopbackHost(request.Host) {
		return false
	}
	// With --no-auth, programs may use any host name. Browsers still may not.
	return !g.noAuth || isFromBrowser(request)
}

func isLoopbackHost(hostPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback()
	}
	return host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// isFromBrowser guesses whether a browser sent the request. The Origin header is not enough: over plain HTTP,
// a browser sends neither Origin nor Sec-Fetch-Site with a GET to a host that is not loopback.
func isFromBrowser(request *http.Request) bool {
	if request.Header.Get(echo.HeaderOrigin) != "" || request.Referer() != "" {
		return true
	}
	return strings.HasPrefix(request.UserAgent(), "Mozilla/") && request.Header.Get("Accept-Language") != ""
}
