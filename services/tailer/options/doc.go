// Package options reads the configuration of "heaviside tail", "heaviside bootstrap" and each [Subcommand] that acts on a tailer.
//
// The commands accept what Maxwell accepts, so that a user can keep an existing command line or config.properties.
// That is why this package has its own flag parser. The sources of options are, from the weakest to the strongest:
//
//  1. the properties file;
//  2. the JSON object in the environment variable that env_config names;
//  3. the environment variables that start with env_config_prefix;
//  4. the HEAVISIDE_* environment variables;
//  5. the command line.
//
// container.go says where the variables of Maxwell's container image fit in. In every source, NAME_file reads a secret from a file.
//
// An option that has no effect gives a note, which the command logs. An option of Maxwell's that Heaviside lacks
// is an error if ignoring it would change the output. No error or note ever quotes a password.
//
// debezium.go says how a Debezium connector's properties take the place of Maxwell's options.
//
// table.go lists the options, sources.go merges the sources, and values.go converts the merged text to Go values.
// Start reading at [ParseTail].
package options
