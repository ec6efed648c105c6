package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/reviewfile"
	"heaviside/cmd/heaviside/internal/sender"
	"heaviside/services/text"
	"heaviside/services/text/review"
)

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send PIPELINE [FILE]",
		Short: "Send a file to a text pipeline",
		Long: `Send FILE, or standard input, to a pipeline's input topic. The pipelines are ` + strings.Join(text.Pipelines(), ", ") + `.

reviews takes CSV with a header, a JSON array or JSON Lines, and finds the fields under their usual names.
A review that was sent before is not counted again. The other pipelines take one message a line, and json takes JSON Lines.

Blank lines are skipped. A bad line is reported and left out, and the exit status is then 1.`,
		Example: `  heaviside send reviews export.csv
  heaviside send reviews export.json --field text=opinion --stars-out-of 10 --dry-run
  cut -f3 reviews.tsv | heaviside send reviews --text
  heaviside send words book.txt`,
		Args:      cobra.RangeArgs(1, 2),
		ValidArgs: text.Pipelines(),
	}
	kafkaFlags := addKafkaFlags(cmd)
	names := addNameFlags(cmd)
	reviews := addReviewFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the messages, and send nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kafkaConfig, err := kafkaFlags.config()
		if err != nil {
			return err
		}
		fileName := "-"
		if len(args) == 2 {
			fileName = args[1]
		}
		input, err := openInput(cmd, fileName)
		if err != nil {
			return err
		}
		defer input.Close()
		s := &sender.Sender{Messages: messageWriter()}
		var source text.Source
		if strings.EqualFold(args[0], "reviews") {
			s.CountsOnce = !reviews.options.Again
			source, err = reviews.source(cmd, input, s.Note)
		} else {
			source, err = text.Lines(args[0], input)
			err = cmp.Or(err, refuseFlags(cmd, "except with reviews", []string{"text", "field", "stars-out-of", "again"}))
		}
		if err != nil {
			return err
		}
		if *dryRun {
			return s.Print(cmd.Context(), source, cmd.OutOrStdout())
		}
		return s.Send(cmd.Context(), text.Stream{Kafka: kafkaConfig, Names: *names, Pipeline: args[0]}, source)
	}
	return cmd
}

// reviewFlags says how to read a file of reviews.
type reviewFlags struct {
	options reviewfile.Options
	fields  []string
}

func addReviewFlags(cmd *cobra.Command) *reviewFlags {
	f := &reviewFlags{}
	flags := cmd.Flags()
	flags.BoolVar(&f.options.BareText, "text", false, "for reviews: each line is a review's text")
	flags.StringArrayVar(&f.fields, "field", nil,
		"for reviews: which field has the text, title, product, customer, stars, id or date, as `text=NAME`; no NAME means none; repeatable")
	flags.Float64Var(&f.options.StarsOutOf, "stars-out-of", 0, "for reviews: the highest `rating`, if that is not 5")
	flags.BoolVar(&f.options.Again, "again", false, "for reviews: count every review, even one that was sent before")
	return f
}

func (f *reviewFlags) source(cmd *cobra.Command, input io.Reader, note func(string)) (text.Source, error) {
	options := f.options
	options.Note = note
	if options.BareText {
		if err := refuseFlags(cmd, "with --text", []string{"field", "stars-out-of"}); err != nil {
			return nil, err
		}
		options.StarsOutOf = 0
		return reviewfile.Source(input, options), nil
	}
	if scale := options.StarsOutOf; cmd.Flags().Changed("stars-out-of") && (!(scale > 0) || math.IsInf(scale, 0)) {
		return nil, errors.New("--stars-out-of must be a number above 0, such as 10")
	}
	var err error
	options.Fields, err = parseFields(f.fields)
	return reviewfile.Source(input, options), err
}

// parseFields reads the values of --field. A role can be given with or without its "Id", as product or productId.
func parseFields(values []string) (map[review.Role]string, error) {
	fields := map[review.Role]string{}
	for _, value := range values {
		roleName, fieldName, ok := strings.Cut(value, "=")
		i := slices.IndexFunc(review.Roles, func(role review.Role) bool {
			return slices.Contains([]string{review.Fold(roleName), review.Fold(roleName) + "id"}, review.Fold(role.String()))
		})
		if !ok || roleName == "" || i < 0 {
			return nil, fmt.Errorf("--field %s: write ROLE=NAME, where ROLE is text, title, product, customer, stars, id or date", value)
		}
		if _, repeated := fields[review.Roles[i]]; repeated {
			return nil, fmt.Errorf("--field gives %s twice", roleName)
		}
		fields[review.Roles[i]] = strings.TrimSpace(fieldName)
	}
	return fields, nil
}
