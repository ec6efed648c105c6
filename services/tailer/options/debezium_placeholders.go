package options

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// placeholder matches Kafka Connect's ${PROVIDER:KEY} and ${PROVIDER:PATH:KEY}. Text such as ${topic} has no colon, and is not one.
var placeholder = regexp.MustCompile(`\$\{([^:}]*):(?:([^:}]*):)?([^}]*)\}`)

// providerClasses has the usual name for each of Kafka's own config providers.
var providerClasses = map[string]string{
	"org.apache.kafka.common.config.provider.FileConfigProvider":      "file",
	"org.apache.kafka.common.config.provider.EnvVarConfigProvider":    "env",
	"org.apache.kafka.common.config.provider.DirectoryConfigProvider": "directory",
}

// resolvePlaceholders replaces the placeholders in all the properties that have an effect.
func (c *connector) resolvePlaceholders(environ []string) {
	var faults []string
	files := map[string]source{} // A pipe cannot be read twice.
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		value := c.given[name]
		if c.hasNoEffect(name) || c.successorInForce(name) != "" || value.secretFile != "" {
			continue
		}
		var fault error
		value.text = placeholder.ReplaceAllStringFunc(value.text, func(text string) string {
			parts := placeholder.FindStringSubmatch(text)
			resolved, err := provide(c.providerKind(parts[1]), parts[2], parts[3], environ, files)
			fault = cmp.Or(fault, err)
			return resolved
		})
		if fault != nil {
			fault = fmt.Errorf("%s: %w", withoutSecrets(name), fault)
			if c.values.hasConnector() && leadsToHistory(name) {
				value.text, c.historyFault = "", cmp.Or(c.historyFault, fault)
			} else {
				faults = append(faults, fault.Error())
			}
		}
		c.given[name] = value
	}
	c.fail(faults)
}

// leadsToHistory reports whether a property serves only to read the schema history. Those under store.only choose the DDL that is sent.
func leadsToHistory(name string) bool {
	return strings.HasPrefix(name, historyProperty) && !strings.HasPrefix(name, historyProperty+".store.only.")
}

// providerKind returns the usual name of a provider, to which a worker's config.providers.NAME.class may have given another.
func (c *connector) providerKind(name string) string {
	class := strings.TrimSpace(c.given["config.providers."+name+".class"].text)
	if kind, isKafkas := providerClasses[class]; isKafkas {
		return kind
	}
	return name
}

// provide returns the text for one placeholder.
func provide(provider, path, key string, environ []string, files map[string]source) (string, error) {
	switch {
	case provider == "env":
		if text, isSet := lookupEnv(environ, key); isSet {
			return text, nil
		}
		return "", fmt.Errorf("the environment variable %.80q is not set", key)
	case provider != "file" && provider != "directory":
		// The rest is not quoted, in case this is a password that only looks like a placeholder.
		return "", fmt.Errorf("the config provider of ${%.30s:…} is not supported; use ${file:PATH:KEY}, ${env:NAME} or ${directory:PATH:FILE}", provider)
	case path == "":
		return "", fmt.Errorf("${%s:…} needs a path and a key, with a colon between them", provider)
	case provider == "directory":
		if key != filepath.Base(key) {
			return "", errors.New("${directory:PATH:FILE} takes the name of a file that is directly in PATH")
		}
		raw, err := readSmallFile(filepath.Join(path, key))
		return string(raw), err
	}
	if files[path] == nil {
		content, err := readTextFile(path)
		if err != nil {
			return "", err
		}
		files[path], err = parseProperties(content, path)
		if err != nil {
			return "", err
		}
	}
	if value, isThere := files[path][key]; isThere {
		return value.text, nil
	}
	return "", fmt.Errorf("%s has no property %.80q", path, key)
}
