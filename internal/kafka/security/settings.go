package security

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Settings holds client settings under librdkafka's names. An empty value is the same as no value.
//
// A librdkafka client gets the same settings, and refuses a malformed number or boolean.
// So the methods here simply use the default for such a value.
type Settings map[string]string

// protocol is what security.protocol asks for.
type protocol struct {
	tls  bool
	sasl bool
}

func (s Settings) protocol() (protocol, error) {
	switch strings.ToUpper(s.trimmed("security.protocol")) {
	case "", "PLAINTEXT":
		return protocol{}, nil
	case "SSL":
		return protocol{tls: true}, nil
	case "SASL_PLAINTEXT":
		return protocol{sasl: true}, nil
	case "SASL_SSL":
		return protocol{tls: true, sasl: true}, nil
	default:
		return protocol{}, fmt.Errorf("security.protocol is %q, and must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL",
			s["security.protocol"])
	}
}

// mechanism returns the SASL mechanism in upper case. librdkafka has two names for this setting.
func (s Settings) mechanism() string {
	return strings.ToUpper(cmp.Or(s.trimmed("sasl.mechanism"), s.trimmed("sasl.mechanisms")))
}

// trimmed returns a setting's value without surrounding white space. Do not use it for a secret, in which spaces count.
func (s Settings) trimmed(name string) string { return strings.TrimSpace(s[name]) }

func (s Settings) boolOr(defaultValue bool, name string) bool {
	value, err := strconv.ParseBool(strings.ToLower(s.trimmed(name)))
	if err != nil {
		return defaultValue
	}
	return value
}

// intOr parses text as a whole number, and returns defaultValue if it is not one.
func intOr(defaultValue int64, text string) int64 {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return defaultValue
	}
	return value
}

// firstSet returns the first of the names that has a value, or "" if none has.
func (s Settings) firstSet(names ...string) string {
	for _, name := range names {
		if s[name] != "" {
			return name
		}
	}
	return ""
}

// readFile reads the file whose path is a setting's value. It returns nil if the setting has no value.
func (s Settings) readFile(name string) ([]byte, error) {
	if s[name] == "" {
		return nil, nil
	}
	content, err := os.ReadFile(s.trimmed(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

// readPEM returns PEM text that may be given either as a file's path or inline. Inline text takes precedence.
func (s Settings) readPEM(pathSetting, inlineSetting string) ([]byte, error) {
	if s[inlineSetting] != "" {
		return []byte(s[inlineSetting]), nil
	}
	return s.readFile(pathSetting)
}

// splitList splits a list as OpenSSL does, at colons, commas and spaces.
func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ':' || r == ',' || r == ' ' })
}

// parsePairs parses items of the form name=value, and ignores any others.
func parsePairs(items []string) map[string]string {
	pairs := map[string]string{}
	for _, item := range items {
		if name, value, ok := strings.Cut(strings.TrimSpace(item), "="); ok {
			pairs[name] = value
		}
	}
	return pairs
}
