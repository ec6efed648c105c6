package main

import (
	"errors"
	"slices"

	"heaviside/internal/topics"

	"github.com/spf13/cobra"

	"heaviside/services/tailer/options"
	"heaviside/services/text"
)

func completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Write a completion script for bash, zsh or fish",
		Long:  "Write a completion script for bash, zsh or fish. Bash needs the bash-completion package, and zsh needs compinit.",
		Example: `  source <(heaviside completion bash)    # in ~/.bashrc
  source <(heaviside completion zsh)     # in ~/.zshrc
  heaviside completion fish > ~/.config/fish/completions/heaviside.fish`,
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, out := cmd.Root(), cmd.OutOrStdout(); {
			case len(args) != 1 || !slices.Contains(shells, args[0]):
				return errors.New("name one shell: bash, zsh or fish")
			case args[0] == "bash":
				return root.GenBashCompletionV2(out, true)
			case args[0] == "zsh":
				return root.GenZshCompletion(out)
			default:
				return root.GenFishCompletion(out, true)
			}
		},
	}
}

// addCompletions supplies the words that cobra cannot find by itself.
func addCompletions(root *cobra.Command) {
	arguments := map[string]cobra.CompletionFunc{
		"tail":      completeOptions(options.CompleteTail),
		"bootstrap": completeOptions(options.CompleteBootstrap),
		"text":      completePipelines,
		"print":     oneOf(topics.Changes, topics.Currency),
	}
	for _, cmd := range root.Commands() {
		if complete, ok := arguments[cmd.Name()]; ok {
			cmd.ValidArgs, cmd.ValidArgsFunction = nil, complete
		}
	}
	_ = root.RegisterFlagCompletionFunc("log-level", oneOf("debug", "info", "warn", "error")) // fails only for an unknown flag
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func completeOptions(complete func(args []string, word string) options.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		offer := complete(args, word)
		if offer.Files {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return offer.Words, cobra.ShellCompDirectiveNoFileComp
	}
}

func completePipelines(_ *cobra.Command, named []string, _ string) ([]string, cobra.ShellCompDirective) {
	rest := slices.DeleteFunc(slices.Clone(text.Pipelines()), func(name string) bool { return slices.Contains(named, name) })
	return rest, cobra.ShellCompDirectiveNoFileComp
}
