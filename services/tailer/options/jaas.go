package options

import (
	"regexp"
	"strings"
)

// The Java client takes its SASL credentials from sasl.jaas.config, which is in the syntax of Java's JAAS:
//
//	org.apache.kafka.common.security.plain.PlainLoginModule required username="me" password="secret";

// jaasValue is a value in double quotes, in single quotes or in none.
const jaasValue = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+`

var (
	// jaasEntry captures the login module's class, and all its options as one text.
	jaasEntry = regexp.MustCompile(
		`^([\w.$]+)\s+(?i:required|requisite|sufficient|optional)((?:\s+[\w.]+\s*=\s*(?:` + jaasValue + `))*)\s*;?$`)
	// jaasOption captures one option's name and value.
	jaasOption = regexp.MustCompile(`([\w.]+)\s*=\s*(` + jaasValue + `)`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

// translateJAAS turns sasl.jaas.config into sasl.username and sasl.password. Its errors never quote the setting's value.
func (k kafkaTranslator) translateJAAS() {
	const name = "sasl.jaas.config"
	text := k.take(name)
	if text == "" {
		return
	}
	module, fields, ok := parseJAAS(text)
	if !ok {
		k.values.failf(`%s must have the form: LoginModule required username="…" password="…";`, k.describe(name))
		return
	}
	isPasswordModule := strings.HasSuffix(module, ".PlainLoginModule") || strings.HasSuffix(module, ".ScramLoginModule")
	usesDelegationToken := strings.EqualFold(fields["tokenauth"], "true")
	switch {
	case !isPasswordModule || usesDelegationToken:
		k.values.failf("%s is translated only for a PLAIN or SCRAM password; for OAuth set kafka.sasl.oauthbearer.method=oidc and "+
			"librdkafka's other kafka.sasl.oauthbearer.* in its place. Kerberos is not supported", k.describe(name))
	case fields["username"] == "" || fields["password"] == "":
		k.values.failf("%s needs a username and a password", k.describe(name))
	case k.settings["sasl.mechanism"] == "":
		k.values.failf("%s needs kafka.sasl.mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", k.describe(name))
	}
	k.set(name, "sasl.username", fields["username"])
	k.set(name, "sasl.password", fields["password"])
}

// parseJAAS returns the class of an entry's login module, and the module's options.
func parseJAAS(text string) (module string, fields map[string]string, ok bool) {
	entry := jaasEntry.FindStringSubmatch(text)
	if entry == nil {
		return "", nil, false
	}
	fields = map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(entry[2], -1) {
		name, value := match[1], match[2]
		if isQuoted := value[0] == '"' || value[0] == '\''; isQuoted {
			value = jaasEscape.ReplaceAllString(value[1:len(value)-1], "$1")
		}
		fields[name] = value
	}
	return entry[1], fields, true
}
