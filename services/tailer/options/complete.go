package options

import (
	"slices"
	"strings"
)

// Completion is what a shell can offer for the word being typed.
type Completion struct {
	// Words are the candidates. Each may end in a tab and a description.
	Words []string
	// Files is set when the word is a path.
	Files bool
}

var sslModeWords = []string{sslDisabled, sslPreferred, sslRequired, sslVerifyCA, sslVerifyIdentity}

// valueWords has the values to offer for each option that takes one of a fixed list.
var valueWords = map[string][]string{
	"ssl":                            sslModeWords,
	"replication_ssl":                sslModeWords,
	"log_level":                      {"debug", "info", "warn", "error"},
	"log_format":                     {LogText, LogJSON},
	"format":                         {formatMaxwell, formatDebezium},
	"bootstrapper":                   {"async", "sync", "none"},
	"producer":                       {"stdout", "file", "kafka"},
	"kafka_key_format":               {"hash", "array"},
	"kafka_partition_hash":           {"default", "murmur3"},
	"producer_partition_by":          {"database", "table", "primary_key", "transaction_id", "thread_id", "column", "random"},
	"producer_partition_by_fallback": {"database", "table", "primary_key", "transaction_id"},
	"output_naming_strategy":         {"underscore_to_camelcase"},
	"metrics_type":                   {"http"},
}

// CompleteTail completes word, which follows args on a command line of heaviside tail.
// If the word starts with --name=, the candidates are values, without that start.
func CompleteTail(args []string, word string) Completion { return tailCommand.complete(args, word) }

// CompleteBootstrap is [CompleteTail] for heaviside bootstrap.
func CompleteBootstrap(args []string, word string) Completion {
	return bootstrapCommand.complete(args, word)
}

func (c command) complete(args []string, word string) Completion {
	if typed, prefix, ok := strings.Cut(word, "="); ok && isFlag(typed) {
		if o, err := c.resolve(typed); err == nil {
			return o.completeValue(prefix)
		}
		return Completion{}
	}
	if last := len(args) - 1; last >= 0 && isFlag(args[last]) {
		if o, err := c.resolve(args[last]); err == nil && !o.isBoolean() {
			return o.completeValue(word)
		}
	}
	var names []string
	for _, o := range c.options {
		if !o.isUnsupported() && strings.HasPrefix("--"+o.name, word) {
			names = append(names, "--"+o.name+"\t"+o.help)
		}
	}
	return Completion{Words: names}
}

func (o option) completeValue(prefix string) Completion {
	words := slices.Clone(valueWords[o.name])
	if o.isBoolean() {
		words = []string{"true", "false"}
	}
	return Completion{
		Words: slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) }),
		Files: o.placeholder == "FILE" || o.placeholder == "DIR",
	}
}
