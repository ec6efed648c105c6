package options

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

const helpFooter = `
Write a flag as --name=value or --name value. A boolean flag alone means true.
Defaults are in parentheses. Flags override the environment, which overrides the
properties file. Options marked * are not Maxwell's, and can also be set as the
environment variable HEAVISIDE_<NAME>.
`

// TailHelp returns the text of heaviside tail --help.
func TailHelp() string {
	return helpText(`Publish a MySQL server's row changes as Maxwell's JSON messages.
It takes Maxwell's flags and config.properties. With --debezium it takes a
Debezium connector's configuration instead, and publishes Debezium's messages.

Usage:
  heaviside tail [flags]
  heaviside tail --debezium FILE [--debezium.NAME=VALUE] [flags]

Examples:
  heaviside tail --user maxwell --password maxwell --host 127.0.0.1 --producer=stdout
  heaviside tail --config maxwell.properties --producer=kafka \
      --kafka.bootstrap.servers=localhost:9092 --kafka_topic=maxwell \
      --filter 'exclude: *.*, include: shop.*' --snapshot shop.item
  heaviside tail --debezium connector.json --kafka.bootstrap.servers=localhost:9092
`, tailGroups) + `Maxwell's other options are refused if ignoring them would change the output,
and noted in the log if not. docs/options.md lists them all.
`
}

// BootstrapHelp returns the text of heaviside bootstrap --help.
func BootstrapHelp() string {
	return helpText(`Ask a running tailer to publish the rows that a table already has, and show its
progress. Interrupting this command does not stop the tailer; --abort does.
It takes maxwell-bootstrap's flags and the tailer's config.properties.

Usage:
  heaviside bootstrap --database NAME --table NAME [flags]
  heaviside bootstrap --monitor ID | --abort ID [flags]

Example:
  heaviside bootstrap --user maxwell --password maxwell \
      --database shop --table item --where 'qty > 0'
`, bootstrapGroups)
}

// helpText returns the introduction, a table of the options in each group, and the footer.
func helpText(intro string, groups []group) string { return intro + optionTables(groups) + helpFooter }

func optionTables(groups []group) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, section := range groups {
		fmt.Fprintf(table, "\n%s:\n", section.title)
		for _, opt := range withFileOptions(section.options) {
			star := " "
			if opt.is(heavisideOnly) {
				star = "*"
			}
			fmt.Fprintf(table, "%s --%s %s\t%s\n", star, opt.name, opt.placeholder, opt.help)
		}
	}
	_ = table.Flush() // Writing to a strings.Builder cannot fail.
	return text.String()
}
