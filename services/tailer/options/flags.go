package options

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"heaviside/internal/spelling"
)

// ErrHelp is returned for --help.
var ErrHelp = errors.New("help was asked for")

// commandLine is the origin of a value that was given as a flag.
const commandLine = "the command line"

// readFlags parses a command line as Maxwell does. A flag has one dash or two, its value follows = or a space,
// and its name may be shortened to any unique prefix.
//
// Any argument may be a misplaced password, so an error quotes only text that has the form of a flag's name.
// With an error it returns the flags that came before the fault.
func (c command) readFlags(args []string) (flags source, arguments []string, err error) {
	flags = source{}
	previous := "heaviside " + c.name
	for i := 0; i < len(args); i++ {
		switch {
		case c.takesArguments && args[i] == "--":
			return flags, append(arguments, args[i+1:]...), nil
		case c.takesArguments && !isFlag(args[i]):
			arguments = append(arguments, args[i])
			continue
		case !isFlag(args[i]):
			return flags, nil, strayArgumentError{number: i + 1, after: previous}
		}
		typed, text, hasValue := strings.Cut(args[i], "=")
		opt, err := c.resolve(typed)
		if err != nil {
			return flags, nil, err
		}
		if opt.name == "help" {
			return flags, nil, ErrHelp
		}
		if !hasValue {
			switch {
			case i+1 < len(args) && c.isValueOf(opt, args[i+1]):
				i++
				text = args[i]
			case opt.isBoolean():
				text = "true"
			default:
				return flags, nil, fmt.Errorf("--%s needs a value", withoutSecrets(opt.name))
			}
		}
		earlier, repeated := flags[opt.name]
		harmlessRepeat := opt.isBoolean() && earlier.text == text
		if repeated && !harmlessRepeat {
			return flags, nil, fmt.Errorf("--%s is given twice", withoutSecrets(opt.name))
		}
		flags[opt.name] = rawValue{text: text, origin: commandLine}
		previous = "--" + withoutSecrets(opt.name)
	}
	return flags, arguments, nil
}

// strayArgumentError is an argument that belongs to no flag, such as the second word of a value.
type strayArgumentError struct {
	number int
	after  string
}

func (e strayArgumentError) Error() string {
	return fmt.Sprintf("argument %d, after %s, belongs to no flag; put quotes around a value that has spaces", e.number, e.after)
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// isValueOf reports whether next, the argument that follows a flag, is that flag's value.
//
// A value such as a password may start with a dash. But a known flag with two dashes is never taken for a value,
// since "--user --password=x" is what the shell makes of "--user $UNSET --password=x".
func (c command) isValueOf(opt option, next string) bool {
	if opt.isBoolean() && c.takesArguments {
		return strings.EqualFold(next, "true") || strings.EqualFold(next, "false")
	}
	if opt.isBoolean() {
		return !isFlag(next)
	}
	typed, _, _ := strings.Cut(next, "=")
	_, err := c.resolve(typed)
	isKnownFlag := err == nil && strings.HasPrefix(next, "--")
	return !isKnownFlag
}

// flagName matches as much of a text's start as has the form of a flag.
var flagName = regexp.MustCompile(`^[\w.-]{0,80}`)

// resolve finds the option that a flag stands for. typed is the flag as the user typed it, with its dashes.
func (c command) resolve(typed string) (option, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(typed, "-"), "-")
	if name == "h" {
		name = "help"
	}
	isProperty := strings.HasPrefix(name, debeziumPrefix) && propertyName.MatchString(strings.TrimPrefix(name, debeziumPrefix))
	if name == "" || (flagName.FindString(name) != name && !isProperty) {
		return option{}, c.unknownFlagError(typed)
	}
	if !isPassedOn(name) {
		name = strings.ReplaceAll(name, "-", "_")
	}
	// find accepts any kafka.NAME, so it would take an abbreviation such as kafka.boot for a setting of its own.
	abbreviatesBrokers := strings.HasPrefix(kafkaPrefix+"bootstrap.server", name)
	if opt, found := c.find(name); found && !abbreviatesBrokers {
		return opt, nil
	}
	switch matches := c.startingWith(name); len(matches) {
	case 0:
		return option{}, c.unknownFlagError(typed)
	case 1:
		return matches[0], nil
	default:
		names := make([]string, len(matches))
		for i, match := range matches {
			names[i] = "--" + match.name
		}
		return option{}, fmt.Errorf("%s could be any of %s", typed, strings.Join(names, ", "))
	}
}

// startingWith returns the options that an abbreviation may stand for. If any is Maxwell's, it leaves out
// Heaviside's own, so that an abbreviation that works with Maxwell does not become ambiguous.
// Among Heaviside's own, an option wins over those that extend its name: --snap is --snapshot, not --snapshot_rate.
func (c command) startingWith(prefix string) []option {
	var maxwellOptions, heavisideOptions []option
	for _, opt := range c.options {
		if !strings.HasPrefix(opt.name, prefix) {
			continue
		}
		if opt.is(heavisideOnly | ownFlag) {
			heavisideOptions = append(heavisideOptions, opt)
		} else {
			maxwellOptions = append(maxwellOptions, opt)
		}
	}
	if len(maxwellOptions) > 0 {
		return maxwellOptions
	}
	return slices.DeleteFunc(slices.Clone(heavisideOptions), func(longer option) bool {
		return slices.ContainsFunc(heavisideOptions, func(shorter option) bool { return strings.HasPrefix(longer.name, shorter.name+"_") })
	})
}

// flagJoinedToPassword matches the mysql client's -pSECRET, and a flag such as --passwordSECRET with its = forgotten.
// It captures the flag alone.
var flagJoinedToPassword = regexp.MustCompile(`^(-p|--(?:replication_|schema_)?password|--token|--hash[_-]key)[^_-]`)

func (c command) unknownFlagError(typed string) error {
	safeToQuote := flagName.FindString(typed)
	if match := flagJoinedToPassword.FindStringSubmatch(typed); match != nil {
		safeToQuote = match[1]
	}
	if safeToQuote != typed {
		return fmt.Errorf("unknown flag %s…; write each flag as --name=value, and see heaviside %s --help", safeToQuote, c.name)
	}
	if suggestion := c.suggest(strings.TrimLeft(typed, "-")); suggestion != "" {
		return fmt.Errorf("unknown flag %s; did you mean --%s?", typed, suggestion)
	}
	return fmt.Errorf("unknown flag %s; see heaviside %s --help", typed, c.name)
}

// suggest returns the option that name is probably a misspelling of, or "".
func (c command) suggest(name string) string {
	names := make([]string, len(c.options))
	for i, opt := range c.options {
		names[i] = opt.name
	}
	return spelling.Nearest(name, names)
}
