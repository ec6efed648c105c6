package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"heaviside/services/updater"
)

func addMaxChangeFlag(cmd *cobra.Command, percent *string) {
	cmd.Flags().StringVar(percent, "max-change", "", "refuse a write, other than an import, that changes a rate by more than this `percent`, unless it has force=true")
}

func updaterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "updater",
		Short: "Write currency rates to MySQL over HTTP",
		Long: `Serve PUT and DELETE /currencies/SYMBOL and PUT /currencies, which take rates in plain units.
Also serve POST /update/SYMBOL/RATE, which takes the rate in thousandths, and POST /delete/SYMBOL.
POST /imports applies a day of published rates, as heaviside import asks it to.
The database and its currency table are created if they are missing.`,
		Example: `  heaviside updater --mysql 'user:password@tcp(127.0.0.1:3306)/cdc'
  curl -X PUT localhost:8091/currencies/GBP -d '{"rate":"0.87058"}'`,
		Args: cobra.NoArgs,
	}
	cfg := updater.Config{}
	mysqlDSN := addMySQLFlag(cmd)
	webFlags := addWebFlags(cmd, "127.0.0.1:8091")
	addBaseFlag(cmd, &cfg.Base)
	addMaxChangeFlag(cmd, &cfg.MaxChange)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *mysqlDSN == "" {
			return errNoMySQL
		}
		cfg.DSN = *mysqlDSN
		cfg.Log = slog.Default()
		cfg.Metrics = webFlags.metrics
		service, err := updater.New(cfg)
		if err != nil {
			return err
		}
		return webFlags.serve(cmd.Context(), service)
	}
	return cmd
}
