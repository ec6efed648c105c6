package main

import (
	"fmt"
	"os"
	"strings"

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
	names := addNameFlags(cmd)
	unwanted := cmd.Flags().StringSlice("unwanted", text.DefaultUnwanted(), "`words` that the filter pipeline removes, with commas between")
	expression := cmd.Flags().String("expression", text.DefaultExpression, "what the json pipeline lets through, in the Expr language")
	blockListPath := cmd.Flags().String("block-list", "",
		"`file` of words and phrases, one a line, that get a review rejected; it replaces the built-in list")

	cmd.RunE = func(cmd *cobra.Command, pipelines []string) error {
		kafkaConfig, err := kafka.config()
		if err != nil {
			return err
		}
		cfg := text.Config{
			Kafka:      kafkaConfig,
			Pipelines:  pipelines,
			Names:      *names,
			Unwanted:   *unwanted,
			Expression: *expression,
			Metrics:    web.metrics,
		}
		if *blockListPath != "" {
			cfg.BlockList, err = readBlockList(*blockListPath)
			if err != nil {
				return fmt.Errorf("--block-list %s: %w", *blockListPath, err)
			}
		}
		service, err := text.New(cfg)
		if err != nil {
			return err
		}
		return web.serve(cmd.Context(), service)
	}
	return cmd
}

// addNameFlags adds the flags that rename topics and consumer groups. `text` and `send` must be given the same ones.
func addNameFlags(cmd *cobra.Command) *text.Names {
	names := &text.Names{}
	cmd.Flags().StringToStringVar(&names.Renamed, "rename", nil,
		"rename a topic or consumer group, as `default=name`, such as countin=lines; repeatable")
	cmd.Flags().StringVar(&names.Prefix, "prefix", "", "put this before the name of every topic and consumer group that is not renamed")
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
