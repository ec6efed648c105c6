package options

import (
	"fmt"
	"slices"
)

// Subcommand describes a command that acts on a tailer, such as "heaviside status". It takes all of the tailer's
// options, from the same sources, so that it finds the same servers, topics and files.
type Subcommand struct {
	Name string
	// Intro starts the help. It says what the command does, and has the sections "Usage:" and "Example:".
	Intro string
	// Flags are the command's own. They work only on the command line, and hide a tailer's option of the same name.
	Flags []Flag
	// TakesArguments allows arguments that belong to no flag.
	TakesArguments bool
}

// Flag is a flag that only one [Subcommand] has.
type Flag struct {
	// Name has _ between its words. Users can also type -.
	Name string
	// Placeholder stands for the value in the help. It is empty for a boolean.
	Placeholder string
	Help        string
}

// Invocation is the parsed command line of a [Subcommand].
type Invocation struct {
	// Tail is what "heaviside tail" would make of the same options. Its Notes and Remarks are empty.
	*Tail
	// TailNotes and TailRemarks are those that "heaviside tail" would log.
	TailNotes, TailRemarks []string
	// Args are the arguments that belong to no flag.
	Args []string
	// Text has each of the command's own flags that takes a value and was given. Bool has its boolean flags.
	Text map[string]string
	Bool map[string]bool
}

func (s Subcommand) ownOptions() []option {
	own := make([]option, len(s.Flags))
	for i, flag := range s.Flags {
		own[i] = option{flag.Name, flag.Placeholder, flag.Help, flagOnly | ownFlag}
	}
	return own
}

func (s Subcommand) command() command {
	c := tailCommand
	c.name = s.Name
	c.options = slices.Concat(s.ownOptions(), c.options)
	c.takesArguments = s.TakesArguments
	return c
}

// Parse is [ParseTail] for the subcommand.
func (s Subcommand) Parse(args, environ []string) (*Invocation, error) {
	v := s.command().load(args, environ)
	call := &Invocation{Args: v.arguments, Text: map[string]string{}, Bool: map[string]bool{}}
	for _, opt := range s.ownOptions() {
		if opt.isBoolean() {
			call.Bool[opt.name] = v.boolean(opt.name, false)
		} else if _, isGiven := v.given[opt.name]; isGiven {
			call.Text[opt.name] = v.text(opt.name)
		}
		delete(v.given, opt.name)
	}
	tail, err := v.tail(environ)
	if err != nil {
		return nil, err
	}
	call.Tail, call.TailNotes, call.TailRemarks = tail, tail.Notes, tail.Remarks
	call.Notes, call.Remarks = nil, nil
	return call, nil
}

// Help returns the text of the subcommand's --help.
func (s Subcommand) Help() string {
	var groups []group
	if len(s.Flags) > 0 {
		groups = []group{{"Flags", s.ownOptions()}}
	}
	return s.Intro + optionTables(groups) + fmt.Sprintf(`
Give heaviside %s the tailer's own options: the same --config or --debezium file,
flags and environment. heaviside tail --help lists them.
`, s.Name)
}

// Complete is [CompleteTail] for the subcommand.
func (s Subcommand) Complete(args []string, word string) Completion {
	return s.command().complete(args, word)
}
