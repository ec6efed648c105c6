package registry

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"heaviside/binlog/format/debezium/settings"
)

// The properties that errors name.
const (
	urlProperty      = "schema.registry.url"
	registerProperty = "auto.register.schemas"
	sourceProperty   = "basic.auth.credentials.source"
	userInfoProperty = "basic.auth.user.info"
	tokenProperty    = "bearer.auth.token"
	sslPrefix        = "schema.registry.ssl"
)

// requestTimeout limits one request to one server, from connecting to the end of the answer.
const requestTimeout = 30 * time.Second

// Read reads a converter's properties that concern its registry. It makes no request.
func Read(properties settings.Settings) *Registry {
	r := &Registry{properties: properties, lookUpOnly: !properties.Bool(registerProperty, true), known: map[identity]*Schema{}}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = readTLS(properties.Under(sslPrefix))
	options := []sr.ClientOpt{sr.UserAgent("heaviside"), sr.HTTPClient(&http.Client{
		Transport: transport, Timeout: requestTimeout,
		// Following a redirect would turn the POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})}
	if properties.Bool("normalize.schemas", false) {
		options = append(options, sr.DefaultParams(sr.Normalize))
	}
	login := readLogin(properties)
	for _, address := range readURLs(properties) {
		credentials := r.credentials(login, address.User)
		address.User = nil
		client, err := sr.NewClient(slices.Concat(options, credentials, []sr.ClientOpt{sr.URLs(address.String())})...)
		if err != nil {
			properties.Failf(urlProperty, "%w", err)
		}
		r.servers = append(r.servers, server{address: address.String(), client: client})
	}
	return r
}

// readURLs quotes no URL in an error, since one may have a password in it.
func readURLs(properties settings.Settings) []*url.URL {
	var addresses []*url.URL
	for _, text := range properties.List(urlProperty) {
		address, err := url.Parse(text)
		// An @ after the host, a query or a fragment is the sign of a password with a character that should have been escaped.
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" ||
			strings.Contains(address.Path, "@") || strings.ContainsAny(text, "?#") {
			properties.Failf(urlProperty, "each URL must have the form http[s]://[user:password@]host[:port][/path], "+
				"with %% escapes for any special characters in the password")
			return nil
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		properties.Failf(urlProperty, "Avro needs the URL of a schema registry")
	}
	return addresses
}

// login has the credentials that are given apart from the URLs. At most one of its fields is set.
type login struct {
	user  *url.Userinfo
	token string
}

func readLogin(properties settings.Settings) login {
	// Confluent's client also takes these properties with "schema.registry." before their names.
	spelling := func(name string) string {
		if long := "schema.registry." + name; properties.Text(long, "") != "" && properties.Text(name, "") == "" {
			return long
		}
		return name
	}
	properties.Choice(spelling("bearer.auth.credentials.source"), "STATIC_TOKEN")
	given := login{token: properties.Text(spelling(tokenProperty), "")}
	userInfo := properties.Text(spelling(userInfoProperty), "")
	if properties.Choice(spelling(sourceProperty), "URL", "USER_INFO") == "URL" {
		if userInfo != "" {
			properties.Failf(spelling(userInfoProperty), "it is used only with %s=USER_INFO", properties.FullName(sourceProperty))
		}
		return given
	}
	user, password, isPair := strings.Cut(userInfo, ":")
	if !isPair {
		properties.Failf(spelling(userInfoProperty), "USER_INFO needs it, in the form user:password")
	}
	if given.token != "" {
		properties.Failf(spelling(tokenProperty), "give either a token or %s, not both", properties.FullName(userInfoProperty))
	}
	return login{user: url.UserPassword(user, password)}
}

// credentials returns the options with which a client logs in, and remembers their secrets. The login overrides a URL's user.
func (r *Registry) credentials(login login, user *url.Userinfo) []sr.ClientOpt {
	if login.token != "" {
		r.secrets = append(r.secrets, login.token)
		return []sr.ClientOpt{sr.BearerToken(login.token)}
	}
	if login.user != nil {
		user = login.user
	}
	if user == nil {
		return nil
	}
	password, _ := user.Password()
	r.secrets = append(r.secrets, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	if password != "" {
		r.secrets = append(r.secrets, password)
	}
	return []sr.ClientOpt{sr.BasicAuth(user.Username(), password)}
}
