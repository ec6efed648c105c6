package main

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/importer"
	"heaviside/cmd/heaviside/internal/ratefile"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE|URL",
		Short: "Load a file of rates through a running service",
		Long: `Load a central bank's or a rate service's CSV, XML, JSON or zip file, or a CSV of symbol,rate.
If FILE is -, read standard input. HEAVISIDE_IMPORT can name the URL, which keeps its key out of the process list.

Each currency's latest rate is converted to the table's base, and all are written in one transaction. Every day
goes into the history as it was published. A bad or implausible file changes nothing, an older file only fills
the history, and importing a file again is harmless.`,
		Example: `  heaviside import eurofxref-hist.zip
  heaviside import rates.csv --file-base INR --file-direction in-base --dry-run
  heaviside import https://www.ecb.europa.eu/stats/eurofxref/eurofxref-daily.xml --every 1h
  heaviside import --undo last`,
		Args: cobra.MaximumNArgs(1),
	}
	var im importer.Importer
	flags := cmd.Flags()
	flags.StringVar(&im.UpdaterURL, "url", "http://127.0.0.1:8091", "`URL` of heaviside up, or of the updater")
	flags.StringVar(&im.HistoryURL, "history-url", "", "`URL` of the history service (default: the same as --url)")
	flags.StringVar(&im.Token, "token", "", "the services' bearer token; HEAVISIDE_TOKEN keeps it out of the process list")
	flags.BoolVar(&im.DryRun, "dry-run", false, "show the differences, and change nothing")
	flags.BoolVar(&im.Force, "force", false, "apply a file that is implausible or older than the table; undo over later changes")
	flags.StringVar(&im.Reason, "reason", "", "`text` to record with the changes")
	undo := flags.String("undo", "", "take back the import with this `id`, or the latest one with \"last\"")
	list := flags.Bool("list", false, "list the imports, newest first")
	source := addSourceFlags(cmd)
	// This flag stands in for the argument, so that HEAVISIDE_IMPORT and --import-file work as they do with `up`.
	flags.String("import", "", "")
	flags.Lookup("import").Hidden = true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		im.Progress = messageWriter()
		switch isUndo := flags.Changed("undo"); {
		case (*list || isUndo) && len(args) > 0:
			return errors.New("--list and --undo take no file; to undo an import, give its id or last, as in --undo last")
		case *list:
			if err := refuseFlags(cmd, "with --list", slices.Concat(sourceFlagNames, []string{"undo", "dry-run", "force", "reason"})); err != nil {
				return err
			}
			return im.List(cmd.Context(), cmd.OutOrStdout())
		case isUndo:
			if err := refuseFlags(cmd, "with --undo", sourceFlagNames); err != nil {
				return err
			}
			return im.Undo(cmd.Context(), *undo, cmd.OutOrStdout())
		default:
			return runImport(cmd, args, im, source)
		}
	}
	return cmd
}

func runImport(cmd *cobra.Command, args []string, im importer.Importer, flags *sourceFlags) error {
	name := cmd.Flag("import").Value.String()
	if len(args) > 0 {
		name = args[0]
	}
	if name == "" {
		return errors.New("name a file or a URL to import, or give --list or --undo; see heaviside import --help")
	}
	source, err := importer.NewSource(name, cmd.InOrStdin(), flags.options)
	if err != nil {
		return err
	}
	if flags.every != 0 {
		return importRepeatedly(cmd, im, source, flags.every)
	}
	file, err := source.Read(cmd.Context())
	if err != nil {
		return fmt.Errorf("%w (nothing was changed)", err)
	}
	outcome, err := im.Import(cmd.Context(), source.Name(), file)
	if outcome != nil {
		outcome.Report(cmd.OutOrStdout())
	}
	return err
}

func importRepeatedly(cmd *cobra.Command, im importer.Importer, source *importer.Source, every time.Duration) error {
	if im.Force {
		return errors.New("--force cannot be used with --every, since it would apply any wrong file with nobody watching; force one import by itself")
	}
	if im.DryRun {
		return errors.New("--dry-run cannot be used with --every")
	}
	feed, err := importer.NewFeed(source, every, slog.Default(), nil)
	if err != nil {
		return err
	}
	im.Progress = nil
	feed.Run(cmd.Context(), im)
	return nil
}

// sourceFlags says how to read a file of rates, and how often.
type sourceFlags struct {
	options ratefile.Options
	every   time.Duration
}

// sourceFlagNames are the flags that [addSourceFlags] adds.
var sourceFlagNames = []string{"every", "file-base", "file-direction", "file-unit", "file-date", "decimal", "date-order"}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	source := &sourceFlags{}
	flags := cmd.Flags()
	flags.DurationVar(&source.every, "every", 0, "import again at this `interval`, such as 1h, until stopped")
	flags.StringVar(&source.options.Base, "file-base", "", "the `currency` in which the file is quoted, if it does not say")
	flags.StringVar(&source.options.Direction, "file-direction", "",
		"the `direction` of the file's rates: per-base (units of a currency for one of the base) or in-base (the reverse)")
	flags.StringVar(&source.options.Unit, "file-unit", "", "the `amount` that each of the file's rates is for, such as 100")
	flags.StringVar(&source.options.Date, "file-date", "", "the `date` of a file that has none, such as 2024-01-31")
	flags.StringVar(&source.options.Decimal, "decimal", "", "the decimal `mark`, point or comma, if the file is ambiguous")
	flags.StringVar(&source.options.DateOrder, "date-order", "", "the `order` in a date such as 01/02/2024, dmy or mdy, if the file is ambiguous")
	return source
}

// refuseFlags returns an error if the command line has one of the flags, which would have no effect.
// It allows a flag's environment variable, since that is shared with other uses of the command.
func refuseFlags(cmd *cobra.Command, when string, names []string) error {
	for _, name := range names {
		if fromEnvironment, _ := flagVariable(name); cmd.Flags().Changed(name) && fromEnvironment == "" {
			return fmt.Errorf("--%s has no effect %s", name, when)
		}
	}
	return nil
}
