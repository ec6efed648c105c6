package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/importer"
	"heaviside/cmd/heaviside/internal/ratefile"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Load a file of rates through a running service",
		Long: `Load one of the European Central Bank's CSV, XML or zip files, or a CSV of symbol,rate. FILE - is standard input.

The newest day is rebased to the table's base and set in one transaction, and every day goes into the
history as published. A bad file changes nothing, and a second run does no harm.`,
		Example: `  heaviside import eurofxref-hist.zip
  heaviside import rates.csv --url http://127.0.0.1:8091 --history-url http://127.0.0.1:8093`,
		Args: cobra.ExactArgs(1),
	}
	var im importer.Importer
	var options ratefile.Options
	flags := cmd.Flags()
	flags.StringVar(&im.URL, "url", "http://127.0.0.1:8091", "`URL` of heaviside up, or of the updater")
	flags.StringVar(&im.HistoryURL, "history-url", "", "`URL` of the history service (default: the same as --url)")
	flags.StringVar(&im.Token, "token", "", "the services' bearer token; HEAVISIDE_TOKEN keeps it out of the process list")
	flags.StringVar(&options.Decimal, "decimal", "", "the decimal `mark`, point or comma, for a file that leaves it open")
	flags.StringVar(&options.DateOrder, "date-order", "", "the `order` in a date such as 01/02/2024, dmy or mdy, for a file that leaves it open")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := readRateFile(args[0], cmd.InOrStdin(), options)
		if err != nil {
			return fmt.Errorf("%w (nothing was changed)", err)
		}
		im.Out, im.Progress = cmd.OutOrStdout(), importProgress(cmd.ErrOrStderr())
		return im.Import(cmd.Context(), file)
	}
	return cmd
}

func readRateFile(name string, input io.Reader, options ratefile.Options) (*ratefile.File, error) {
	if name != "-" {
		opened, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		input = opened
	}
	file, err := ratefile.Read(input, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

// importProgress writes a line after the first batch of several, and then one a second.
func importProgress(out io.Writer) func(done, total int) {
	var shownAt time.Time
	return func(done, total int) {
		if done < total && time.Since(shownAt) >= time.Second {
			shownAt = time.Now()
			fmt.Fprintf(out, "history: %d of %d rates (%d%%)\n", done, total, 100*done/total)
		}
	}
}
