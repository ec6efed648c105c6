package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heaviside/services/text"
	"heaviside/services/text/blocklist"
)

func textCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "text [PIPELINE...]",
		Short: "Run the text pipelines",
		Long: "Run the text pipelines that are named, or all of them: " + strings.Join(text.Pipelines(), ", ") + `.

Start more processes to share the work. Each of them answers for all counts.`,
		Example:   "  heaviside text\n  heaviside text words reviews --partitions 4 --block-list blocked.txt",
		ValidArgs: text.Pipelines(),
	}
	kafka := addKafkaFlags(cmd)
	web := addWebFlags(cmd, "127.0.0.1:8080")
	settings := addTextFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, pipelines []string) error {
		cfg, err := settings.config()
		if err != nil {
			return err
		}
		cfg.Kafka, err = kafka.config()
		if err != nil {
			return err
		}
		cfg.Pipelines = pipelines
		cfg.Metrics = web.metrics
		service, err := text.New(cfg)
		if err != nil {
			return err
		}
		return web.serve(cmd.Context(), service)
	}
	return cmd
}

// textFlags holds the settings of the text pipelines, which `text` and `up` share.
type textFlags struct {
	// cfg has the settings that a flag gives directly.
	cfg           text.Config
	names         *text.Names
	blockListPath string
}

func addTextFlags(cmd *cobra.Command) *textFlags {
	f := &textFlags{names: addNameFlags(cmd)}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.cfg.Unwanted, "unwanted", text.DefaultUnwanted(), "`words` that the filter pipeline removes, with commas between")
	flags.StringVar(&f.cfg.Expression, "expression", text.DefaultExpression, "what the json pipeline lets through, in the Expr language")
	flags.StringVar(&f.blockListPath, "block-list", "",
		"`file` of words and phrases, one a line, that get a review rejected; it replaces the built-in list")
	flags.DurationVar(&f.cfg.RepeatWindow, "repeat-window", text.DefaultRepeatWindow,
		"for how long after its last send a review is not counted again, as a `duration` such as 48h")
	return f
}

// config returns the settings, and reads the files that they name. The caller adds Kafka and the metrics.
func (f *textFlags) config() (text.Config, error) {
	cfg := f.cfg
	cfg.Names = *f.names
	if cfg.RepeatWindow < time.Second {
		return text.Config{}, fmt.Errorf("--repeat-window must be at least 1s, not %s", cfg.RepeatWindow)
	}
	if f.blockListPath != "" {
		var err error
		cfg.BlockList, err = readBlockList(f.blockListPath)
		if err != nil {
			return text.Config{}, fmt.Errorf("--block-list %s: %w", f.blockListPath, err)
		}
	}
	return cfg, nil
}

// addNameFlags adds the flags that rename topics and consumer groups. `send` must be given the same ones as the service.
func addNameFlags(cmd *cobra.Command) *text.Names {
	names := &text.Names{}
	cmd.Flags().StringToStringVar(&names.Renamed, "rename", nil,
		"rename a text pipeline's topic or consumer group, as `default=name`, such as countin=lines; repeatable")
	cmd.Flags().StringVar(&names.Prefix, "prefix", "",
		"put this before the name of each of the text pipelines' topics and consumer groups that is not renamed")
	return names
}

func readBlockList(path string) (*blocklist.List, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return blocklist.Read(file)
}
