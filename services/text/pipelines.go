package text

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"heaviside/internal/kafka"
	"heaviside/internal/loop"
	"heaviside/services/text/match"
	"heaviside/services/text/words"
)

// A pipeline is a way in, and a function that adds the steps behind it.
type pipeline struct {
	name  string
	inlet *inlet
	build func(b *builder, input string) error
}

var (
	plainInlet    = &inlet{path: "/api/v1/kafka/publish", topic: "PlainTextJavaExample", parameter: "message", record: textRecord}
	messagesInlet = &inlet{path: "/api/messages/send", topic: "inputtopic", record: textRecord}
	jsonInlet     = &inlet{path: "/api/json/send", topic: "json-input", record: jsonRecord}
	wordsInlet    = &inlet{path: "/api/words/send", topic: "countin", record: textRecord}
	reviewsInlet  = &inlet{path: "/api/reviews/send", topic: "input-topic", record: reviewRecord}
)

var pipelines = []pipeline{
	{"plain", plainInlet, buildPlain},
	{"filter", messagesInlet, buildFilter},
	{"upper", messagesInlet, buildUpper},
	{"json", jsonInlet, buildJSON},
	{"words", wordsInlet, buildWords},
	{"reviews", reviewsInlet, buildReviews},
}

// Pipelines returns the name of every pipeline.
func Pipelines() []string {
	names := make([]string, len(pipelines))
	for i, p := range pipelines {
		names[i] = p.name
	}
	return names
}

func findPipeline(name string) (pipeline, error) {
	i := slices.Index(Pipelines(), strings.ToLower(name))
	if i < 0 {
		return pipeline{}, fmt.Errorf("there is no pipeline %q; choose from %s", name, strings.Join(Pipelines(), ", "))
	}
	return pipelines[i], nil
}

func buildPlain(b *builder, input string) error {
	b.logEach("myConsumerGroup", input)
	return nil
}

func buildFilter(b *builder, input string) error {
	filter, err := words.NewFilter(b.cfg.Unwanted)
	if err != nil {
		return err
	}
	b.mapText("text-filter", input, "outputtopic", filter.Apply)
	b.logEach("text-filter-log", "outputtopic")
	return nil
}

func buildUpper(b *builder, input string) error {
	b.mapText("text-upper", input, "uppercasetopic", upper)
	return nil
}

// upper follows Unicode's full rules, so "ß" becomes "SS".
func upper(text string) string { return cases.Upper(language.Und).String(text) }

func buildJSON(b *builder, input string) error {
	expression, err := match.Compile(b.cfg.Expression)
	if err != nil {
		return err
	}
	output := b.name("json-filtered")
	addStep(b, "text-json", input, loop.Step[kafka.Record, loop.None]{
		Outputs: []kafka.Topic{{Name: output}},
		Decode:  decodeText,
		Handle:  filterJSON(expression, output),
	})
	return nil
}

func filterJSON(expression *match.Expression, output string) func(*loop.Task[loop.None], kafka.Record) error {
	return func(t *loop.Task[loop.None], r kafka.Record) error {
		object := trimBOM(r.Value)
		if _, err := parseObject(object); err != nil {
			return err
		}
		ok, err := expression.Matches(object)
		if ok {
			t.Emit(kafka.Record{Topic: output, Key: r.Key, Value: r.Value, Headers: r.Headers})
		}
		return err
	}
}
