package options

import (
	"slices"
	"strings"
)

// option describes one flag, which is also a key of the properties file.
type option struct {
	name string
	// placeholder stands for the value in the help. It is empty for a boolean.
	placeholder string
	// help says what the option does. For an unsupported option, it says why the option is ignored or refused.
	help   string
	traits trait
}

// trait is a set of bits that say how an option is treated.
type trait uint8

const (
	// heavisideOnly is for an option that Maxwell does not have. Such an option can also be set as HEAVISIDE_<NAME>.
	heavisideOnly trait = 1 << iota
	// flagOnly is for an option that would be dangerous in a file, which is read at every start.
	flagOnly
	// verbatim keeps the white space around the value.
	verbatim
	// confidential is for a secret. The option NAME_file reads it from a file.
	confidential
	// ownFlag is for a flag that Maxwell does not have, and that has no environment variable.
	ownFlag
	// ignored is for an unsupported option of Maxwell's that has no effect on the output. Giving it causes a note.
	ignored
	// refused is for an unsupported option of Maxwell's that would change the output. Giving it is an error.
	refused
)

// is reports whether the option has any of the traits.
func (o option) is(traits trait) bool { return o.traits&traits != 0 }

func (o option) isBoolean() bool { return o.placeholder == "" }

func (o option) isUnsupported() bool { return o.is(ignored | refused) }

// group is the options under one heading of the help.
type group struct {
	title   string
	options []option
}

func optionsOf(groups []group) []option {
	var all []option
	for _, g := range groups {
		all = append(all, withFileOptions(g.options)...)
	}
	return all
}

// command is the set of options that one subcommand takes.
type command struct {
	name    string
	options []option
	// hasAllOptions is set if the command takes every option of the tailer's.
	hasAllOptions bool
	// takesArguments is set if the command takes arguments that belong to no flag.
	takesArguments bool
}

var (
	tailCommand      = command{name: "tail", options: slices.Concat(optionsOf(tailGroups), unsupportedOptions), hasAllOptions: true}
	bootstrapCommand = command{name: "bootstrap", options: optionsOf(bootstrapGroups)}
)

// kafkaPrefix starts the name of a setting for the Kafka client. "heaviside tail" accepts any name after it.
const kafkaPrefix = "kafka."

// find returns the option with exactly this name.
func (c command) find(name string) (option, bool) {
	if i := slices.IndexFunc(c.options, func(o option) bool { return o.name == name }); i >= 0 {
		return c.options[i], true
	}
	if c.hasAllOptions && isPassedOn(name) {
		return option{name: name, placeholder: "VALUE", traits: verbatim | confidential}, true
	}
	return option{}, false
}

// isPassedOn reports whether a name is that of a setting of the Kafka client, or of a connector's property.
func isPassedOn(name string) bool {
	return slices.ContainsFunc([]string{kafkaPrefix, debeziumPrefix}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix) && name != prefix
	})
}
