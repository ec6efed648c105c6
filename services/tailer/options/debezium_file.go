package options

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// readConnectorFile reads a connector's configuration, which is Java properties or Kafka Connect's JSON.
func readConnectorFile(path string) (source, error) {
	properties, err := parseConnectorFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", connectorOption, err)
	}
	return properties, nil
}

// jsonStart matches a file that is meant to be JSON, even if a comment comes first.
var jsonStart = regexp.MustCompile(`\A\s*[{[]|(?m:^\{\s*")`)

func parseConnectorFile(path string) (source, error) {
	if strings.HasPrefix(path, "{") {
		return nil, errors.New("give the path of the connector's file, not its content")
	}
	content, err := readTextFile(path)
	if err != nil {
		return nil, err
	}
	parse := parseProperties
	if jsonStart.MatchString(content) {
		parse = parseConnectorJSON
	}
	properties, err := parse(content, path)
	if err != nil {
		return nil, err
	}
	if len(properties) == 0 {
		return nil, fmt.Errorf("%s has no properties", path)
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if other := otherProductsFile(name, properties[name].text); other != "" {
			return nil, fmt.Errorf("%s %s", path, other)
		}
		if strings.ContainsRune(properties[name].text, utf8.RuneError) && quotableName.MatchString(name) {
			return nil, fmt.Errorf("%s: the value of %s is not UTF-8; save the file as UTF-8", path, withoutSecrets(name))
		}
	}
	return properties, nil
}

// otherProductsFile recognizes, by one property, a file that is easily mistaken for a connector's. It returns advice, or "".
func otherProductsFile(name, text string) string {
	switch {
	case name == "apiVersion" && strings.Contains(text, "/"):
		return "is a Kubernetes resource; save its spec.config as JSON, and add connector.class from spec.class and name from metadata.name"
	case name == "debezium.source.connector.class":
		return "is Debezium Server's; keep only its debezium.source.* lines, without that prefix"
	}
	return ""
}

type jsonObject = map[string]json.RawMessage

// parseConnectorJSON reads a request to create a connector, the REST API's description of one, or its config object alone.
func parseConnectorJSON(content, path string) (source, error) {
	var object jsonObject
	if err := json.Unmarshal([]byte(content), &object); err != nil {
		// The library's error is not passed on, because it can quote part of a password.
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + strings.Count(content[:max(syntax.Offset-1, 0)], "\n")
			return nil, fmt.Errorf(`%s, line %d: this is not valid JSON; look for a comment, a missing or extra comma, or a \ that is not doubled`, path, line)
		}
		return nil, fmt.Errorf(`%s must hold one connector, as in {"name": "shop", "config": {…}}`, path)
	}
	if bytes.HasPrefix(object["config"], []byte("{")) {
		return parseConnectorRequest(object, path)
	}
	if _, isError := object["error_code"]; isError {
		return nil, fmt.Errorf("%s holds an error from Kafka Connect's REST API, and not a connector", path)
	}
	return jsonProperties(object, path)
}

// parseConnectorRequest reads an object that has the properties under "config".
func parseConnectorRequest(request jsonObject, path string) (source, error) {
	var config jsonObject
	if err := json.Unmarshal(request["config"], &config); err != nil {
		return nil, fmt.Errorf("%s: config: %w", path, err)
	}
	for _, member := range slices.Sorted(maps.Keys(request)) {
		switch member {
		case "config", "tasks", "type":
		case "name":
			if inner, isRepeated := config[member]; isRepeated && jsonText(inner) != jsonText(request[member]) {
				return nil, fmt.Errorf("%s has two names for the connector, one of them in config; keep one", path)
			}
			config[member] = request[member]
		case "initial_state":
			if !strings.EqualFold(jsonText(request[member]), "running") {
				return nil, fmt.Errorf("%s: initial_state is not supported, since a tailer starts at once; see heaviside pause", path)
			}
		default:
			return nil, fmt.Errorf("%s has %.80q outside config; move it inside", path, withoutSecrets(member))
		}
	}
	return jsonProperties(config, path)
}

// jsonProperties turns an object's members into properties. One that is null counts as not given.
func jsonProperties(object jsonObject, path string) (source, error) {
	properties := source{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		switch raw := object[name]; {
		case isJSONContainer(raw):
			return nil, fmt.Errorf("%s: %.80q must be a string, a number or a boolean", path, withoutSecrets(name))
		case string(raw) != "null":
			properties[name] = rawValue{text: jsonText(raw), origin: path}
		}
	}
	return properties, nil
}
