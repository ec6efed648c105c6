package security

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

// assertionPrefix starts the names of the settings for the jwt-bearer grant.
const assertionPrefix = "sasl.oauthbearer.assertion."

// lifeLeft returns how long a token is valid, or zero if it does not say.
func lifeLeft(token string) time.Duration {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.ExpiresAt == nil {
		return 0
	}
	return time.Until(claims.ExpiresAt.Time)
}

// seconds reads a count that librdkafka has validated.
func seconds(text string, otherwise int64) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return otherwise
	}
	return n
}

// unsecuredToken makes the unsigned token that a broker in development accepts, from sasl.oauthbearer.config.
func unsecuredToken(config string) (oauth.Auth, error) {
	fields, now := pairs(strings.Fields(config)), time.Now().Unix()
	claims := jwt.MapClaims{
		cmp.Or(fields["principalClaimName"], "sub"): fields["principal"],
		"iat": now, "exp": now + seconds(fields["lifeSeconds"], 3600),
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

// assertion returns the signed claims that the jwt-bearer grant exchanges for a token.
func assertion(s Settings) (string, error) {
	if s[assertionPrefix+"file"] != "" {
		content, err := s.file(assertionPrefix + "file")
		return strings.TrimSpace(string(content)), err
	}
	var template struct{ Header, Payload map[string]any }
	content, err := s.file(assertionPrefix + "jwt.template.file")
	if err != nil {
		return "", err
	}
	if content != nil {
		if err := json.Unmarshal(content, &template); err != nil {
			return "", fmt.Errorf("%sjwt.template.file: %w", assertionPrefix, err)
		}
	}
	method, key, err := signingKey(s)
	if err != nil {
		return "", err
	}
	token := jwt.NewWithClaims(method, assertionClaims(s, template.Payload))
	maps.Copy(token.Header, template.Header)
	token.Header["alg"] = method.Alg()
	return token.SignedString(key)
}

func assertionClaims(s Settings, template map[string]any) jwt.MapClaims {
	claims, now := jwt.MapClaims{}, time.Now().Unix()
	maps.Copy(claims, template)
	for _, name := range []string{"sub", "iss", "aud"} {
		if value := s[assertionPrefix+"claim."+name]; value != "" {
			claims[name] = value
		}
	}
	claims["iat"] = now
	claims["exp"] = now + seconds(s.word(assertionPrefix+"claim.exp.seconds"), 300)
	claims["nbf"] = now - seconds(s.word(assertionPrefix+"claim.nbf.seconds"), 60)
	if s.flag(assertionPrefix+"claim.jti.include", false) {
		claims["jti"] = uuid.NewString()
	}
	return claims
}

func signingKey(s Settings) (method jwt.SigningMethod, key any, err error) {
	text, err := s.pem(assertionPrefix+"private.key.file", assertionPrefix+"private.key.pem")
	if err != nil {
		return nil, nil, err
	}
	text, err = decryptKey(text, s[assertionPrefix+"private.key.passphrase"])
	switch {
	case err != nil:
	case strings.EqualFold(s.word(assertionPrefix+"algorithm"), "ES256"):
		method = jwt.SigningMethodES256
		key, err = jwt.ParseECPrivateKeyFromPEM(text)
	default:
		method = jwt.SigningMethodRS256
		key, err = jwt.ParseRSAPrivateKeyFromPEM(text)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%sprivate.key.*: %w", assertionPrefix, err)
	}
	return method, key, nil
}
