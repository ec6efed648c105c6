package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/statustext"
	"heaviside/services/tailer"
	"heaviside/services/tailer/options"
)

func statusCommand() *cobra.Command {
	spec := options.Subcommand{
		Name: "status",
		Intro: `Show a tailer's leader, position, lag and snapshots. It reads the position topic or the position file,
so it needs no running tailer and no HTTP port. It changes nothing.

Usage:
  heaviside status [--json | --connect_offsets] [the options of heaviside tail]

Example:
  heaviside status --config config.properties
`,
		Flags: []options.Flag{
			{Name: "json", Help: "print JSON, with every table, as GET /status does"},
			{Name: "connect_offsets", Help: "print a stopped tailer's position as the JSON for PATCH /connectors/NAME/offsets"},
		},
	}
	var cmd *cobra.Command
	cmd = tailerSubcommand(spec, "Show a tailer's leader, position, lag and snapshots", func(ctx context.Context, call *options.Invocation) error {
		if call.Bool["connect_offsets"] {
			offsets, err := tailer.ConnectorOffsets(ctx, call.Tailer)
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", offsets)
			}
			return err
		}
		status, err := tailer.ReadStatus(ctx, call.Tailer)
		if err != nil {
			return err
		}
		if call.Bool["json"] {
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(status)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), statustext.Format(&status, time.Now()))
		return err
	})
	return cmd
}
