package options

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// rawValue is an option's text, before it is checked.
type rawValue struct {
	text string
	// origin says where the text came from, for messages. It is a file's path, a $VARIABLE or [commandLine].
	origin string
	// secretFile is the path of the file that held the text, if the option was given as NAME_file.
	secretFile string
	// standsFor is set if the text is that of a connector's property. It describes the property, for messages.
	standsFor string
}

// source holds the options that came from one source, by name.
type source map[string]rawValue

// load reads every source of options, and merges them with Maxwell's precedence.
// It goes on after a fault, which stays in the values, so that the fault can be reported in the log's format.
func (c command) load(args, environ []string) *values {
	flags, arguments, err := c.readFlags(args)
	v := &values{command: c, given: flags, arguments: arguments, err: err, files: map[string]source{}}
	isDecided := v.has(containerOption)
	if v.boolean(containerOption, false) {
		v.mergeSources(environ, nil, v.containerOptions(environ), v.extraFlags(environ), flags)
	} else {
		v.mergeSources(environ, nil, flags)
	}
	switch {
	case isDecided || v.hasConnector():
	case v.wantsContainerVariables(environ):
		v.mergeSources(environ, v.containerOptions(environ), v.extraFlags(environ), flags)
	default:
		v.noteUnusedContainerVariables(environ)
	}
	v.readSecretFiles()
	return v
}

// mergeSources starts from the defaults, and merges the file, the environment and the sets of flags, from the weakest to the strongest.
func (v *values) mergeSources(environ []string, defaults source, flagSets ...source) {
	flags := source{}
	for _, set := range flagSets {
		maps.Copy(flags, set)
	}
	v.given, v.notes = source{}, nil
	v.override(defaults)
	heavisideVariables := v.command.readHeavisideVariables(environ)
	// A Maxwell's file that happens to be in the working directory must not change a connector.
	if path := flags["config"].text; path != "" || cmp.Or(flags[connectorOption], heavisideVariables[connectorOption]).text == "" {
		v.merge(v.properties(path))
	}
	jsonVariable, err := readJSONVariable(environ, flags["env_config"].text)
	v.fail(err)
	v.merge(jsonVariable)
	// maxwell-bootstrap reads no prefixed variables. "heaviside bootstrap" does, so that it finds the same server as the tailer.
	prefix := cmp.Or(flags["env_config_prefix"], v.given["env_config_prefix"])
	v.merge(readPrefixedVariables(environ, strings.TrimSpace(prefix.text)))
	v.merge(heavisideVariables)
	for _, set := range flagSets {
		v.override(set)
	}
}

// properties returns the options in a properties file. It reads each file once, because a pipe cannot be read again.
func (v *values) properties(path string) source {
	if _, isRead := v.files[path]; !isRead {
		file, err := readProperties(path)
		v.fail(err)
		v.files[path] = file
	}
	return v.files[path]
}

// quotableName matches a name that is safe to quote in a message. Any other text may be part of a password.
var quotableName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,80}$`)

// merge adds a source other than the command line. Its options override those that were merged before.
func (v *values) merge(from source) {
	accepted := source{}
	for _, name := range slices.Sorted(maps.Keys(from)) {
		value := from[name]
		opt, known := v.command.find(name)
		switch {
		case !known:
			v.noteUnknown(name, value)
		case opt.is(flagOnly):
			v.note("%s in %s is ignored: it works only as a flag", name, value.origin)
		default:
			accepted[name] = value
		}
	}
	v.override(accepted)
}

func (v *values) noteUnknown(name string, value rawValue) {
	if !v.command.hasAllOptions {
		return // "heaviside bootstrap" reads the tailer's file, so it expects options that it does not know.
	}
	if !quotableName.MatchString(name) || value.text == "" {
		v.note("a line of %s is ignored: it is not name=value", value.origin)
		return
	}
	if suggestion := v.command.suggest(name); suggestion != "" {
		v.note("%s in %s is ignored: did you mean %s?", name, value.origin, suggestion)
		return
	}
	v.note("%s in %s is ignored: there is no such option", name, value.origin)
}

// readJSONVariable reads the JSON object in the environment variable that env_config names.
func readJSONVariable(environ []string, variable string) (source, error) {
	options := source{}
	if variable == "" {
		return options, nil
	}
	if !quotableName.MatchString(strings.TrimLeft(variable, "_")) {
		return nil, errors.New("env_config takes the name of an environment variable, not its content")
	}
	content, isSet := lookupEnv(environ, variable)
	if !isSet {
		return nil, fmt.Errorf("env_config: the environment variable %s is not set", variable)
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(content), &object); err != nil || object == nil {
		return nil, fmt.Errorf(`env_config: $%s is not a JSON object such as {"user":"maxwell"}`, variable)
	}
	for name, raw := range object {
		if isJSONContainer(raw) {
			return nil, fmt.Errorf("env_config: %q in $%s must be a string, a number or a boolean", name, variable)
		}
		if !strings.HasPrefix(name, debeziumPrefix) { // Letter case matters in a connector's properties.
			name = strings.ToLower(name)
		}
		options[name] = rawValue{text: jsonText(raw), origin: "$" + variable}
	}
	return options, nil
}

func isJSONContainer(raw json.RawMessage) bool { return raw[0] == '{' || raw[0] == '[' }

// jsonText returns the text of a JSON string, number or boolean.
func jsonText(raw json.RawMessage) string {
	var text string
	if err := json.Unmarshal(raw, &text); err != nil {
		return string(raw)
	}
	return text
}

// readPrefixedVariables reads the environment variables that start with env_config_prefix, in any letter case.
func readPrefixedVariables(environ []string, prefix string) source {
	options := source{}
	if prefix == "" {
		return options
	}
	for _, entry := range environ {
		variable, text, _ := strings.Cut(entry, "=")
		name, found := strings.CutPrefix(strings.ToLower(variable), strings.ToLower(prefix))
		if found && variable != extraFlagsVariable {
			options[name] = rawValue{text: text, origin: "$" + variable}
		}
	}
	return options
}

// readHeavisideVariables reads HEAVISIDE_<NAME> for log_level and for the options that Maxwell does not have.
// It does not read Maxwell's options, because their names clash: Kubernetes, for one, sets HEAVISIDE_PORT by itself.
func (c command) readHeavisideVariables(environ []string) source {
	options := source{}
	for _, opt := range c.options {
		if !opt.is(heavisideOnly) && opt.name != "log_level" {
			continue
		}
		variable := "HEAVISIDE_" + strings.ToUpper(opt.name)
		if text, _ := lookupEnv(environ, variable); text != "" {
			options[opt.name] = rawValue{text: text, origin: "$" + variable}
		}
	}
	return options
}

// lookupEnv is [os.LookupEnv] for a given environment. If a variable is there twice, the last one counts.
func lookupEnv(environ []string, variable string) (text string, isSet bool) {
	for _, entry := range slices.Backward(environ) {
		if text, found := strings.CutPrefix(entry, variable+"="); found {
			return text, true
		}
	}
	return "", false
}
