package security

import (
	"cmp"
	"crypto"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"heaviside/internal/keystore"
)

// assertionPrefix starts the names of the settings for the jwt-bearer grant.
const assertionPrefix = "sasl.oauthbearer.assertion."

// expiryOf returns the time at which a token expires, or the zero time if it is not a JWT that has one.
func expiryOf(token string) time.Time {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.ExpiresAt == nil {
		return time.Time{}
	}
	return claims.ExpiresAt.Time
}

// unsecuredToken makes an unsigned token from the value of sasl.oauthbearer.config.
// Only a broker that is set up for development accepts such a token.
func unsecuredToken(config string) (oauth.Auth, error) {
	fields := parsePairs(strings.Fields(config))
	now := time.Now().Unix()
	claims := jwt.MapClaims{
		cmp.Or(fields["principalClaimName"], "sub"): fields["principal"],
		"iat": now,
		"exp": now + intOr(3600, fields["lifeSeconds"]),
	}
	if scope := fields["scope"]; scope != "" {
		claims[cmp.Or(fields["scopeClaimName"], "scope")] = strings.Split(scope, ",")
	}
	extensions := map[string]string{}
	for field, value := range fields {
		if name, ok := strings.CutPrefix(field, "extension_"); ok {
			extensions[name] = value
		}
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
	return oauth.Auth{Token: token, Extensions: extensions}, err
}

// loadAssertion returns the signed JWT that the jwt-bearer grant exchanges for an access token.
// It is read from a file if the settings name one, and is otherwise built and signed here.
func loadAssertion(settings Settings) (string, error) {
	if settings[assertionPrefix+"file"] != "" {
		content, err := settings.readFile(assertionPrefix + "file")
		return strings.TrimSpace(string(content)), err
	}
	var template struct{ Header, Payload map[string]any }
	content, err := settings.readFile(assertionPrefix + "jwt.template.file")
	if err != nil {
		return "", err
	}
	if content != nil {
		if err := json.Unmarshal(content, &template); err != nil {
			return "", fmt.Errorf("%sjwt.template.file: %w", assertionPrefix, err)
		}
	}
	method, key, err := loadSigningKey(settings)
	if err != nil {
		return "", err
	}
	token := jwt.NewWithClaims(method, assertionClaims(settings, template.Payload))
	maps.Copy(token.Header, template.Header)
	token.Header["alg"] = method.Alg()
	return token.SignedString(key)
}

// assertionClaims returns the template's claims, overridden by the settings. The defaults are librdkafka's.
func assertionClaims(settings Settings, template map[string]any) jwt.MapClaims {
	claims := jwt.MapClaims{}
	maps.Copy(claims, template)
	for _, name := range []string{"sub", "iss", "aud"} {
		if value := settings[assertionPrefix+"claim."+name]; value != "" {
			claims[name] = value
		}
	}
	now := time.Now().Unix()
	claims["iat"] = now
	claims["exp"] = now + intOr(300, settings.trimmed(assertionPrefix+"claim.exp.seconds"))
	claims["nbf"] = now - intOr(60, settings.trimmed(assertionPrefix+"claim.nbf.seconds"))
	if settings.boolOr(false, assertionPrefix+"claim.jti.include") {
		claims["jti"] = uuid.NewString()
	}
	return claims
}

func loadSigningKey(settings Settings) (jwt.SigningMethod, crypto.PrivateKey, error) {
	text, err := settings.readPEM(assertionPrefix+"private.key.file", assertionPrefix+"private.key.pem")
	if err != nil {
		return nil, nil, err
	}
	method, key, err := parseSigningKey(text, settings)
	if err != nil {
		return nil, nil, fmt.Errorf("%sprivate.key.*: %w", assertionPrefix, err)
	}
	return method, key, nil
}

func parseSigningKey(text []byte, settings Settings) (jwt.SigningMethod, crypto.PrivateKey, error) {
	text, err := keystore.DecryptKey(text, settings[assertionPrefix+"private.key.passphrase"])
	if err != nil {
		return nil, nil, err
	}
	if strings.EqualFold(settings.trimmed(assertionPrefix+"algorithm"), "ES256") {
		key, err := jwt.ParseECPrivateKeyFromPEM(text)
		return jwt.SigningMethodES256, key, err
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM(text)
	return jwt.SigningMethodRS256, key, err
}
