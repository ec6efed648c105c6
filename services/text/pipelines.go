package text

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"heaviside/pipeline"
	"heaviside/services/text/jsonobject"
	"heaviside/services/text/match"
	"heaviside/services/text/words"
)

// A definition describes one text pipeline.
type definition struct {
	// name is what the user calls it, as in `heaviside text NAME`.
	name  string
	input *input
	// build adds the pipeline's steps and queries. inputTopic is the default name of the input's topic.
	build func(b *builder, inputTopic string) error
}

var (
	plainInput    = &input{path: "/api/v1/kafka/publish", topic: "PlainTextJavaExample", parameter: "message", newRecord: newTextRecord}
	messagesInput = &input{path: "/api/messages/send", topic: "inputtopic", newRecord: newTextRecord}
	jsonInput     = &input{path: "/api/json/send", topic: "json-input", newRecord: newJSONRecord}
	wordsInput    = &input{path: "/api/words/send", topic: "countin", newRecord: newTextRecord}
	reviewsInput  = &input{path: "/api/reviews/send", topic: "input-topic"}
)

var definitions = []definition{
	{"plain", plainInput, buildPlain},
	{"filter", messagesInput, buildFilter},
	{"upper", messagesInput, buildUpper},
	{"json", jsonInput, buildJSON},
	{"words", wordsInput, buildWords},
	{"reviews", reviewsInput, buildReviews},
}

// Pipelines returns the name of every text pipeline.
func Pipelines() []string {
	names := make([]string, len(definitions))
	for i, def := range definitions {
		names[i] = def.name
	}
	return names
}

func findDefinition(name string) (definition, error) {
	i := slices.Index(Pipelines(), strings.ToLower(name))
	if i < 0 {
		return definition{}, fmt.Errorf("there is no pipeline %q; choose from %s", name, strings.Join(Pipelines(), ", "))
	}
	return definitions[i], nil
}

func buildPlain(b *builder, inputTopic string) error {
	b.logEach("myConsumerGroup", inputTopic)
	return nil
}

func buildFilter(b *builder, inputTopic string) error {
	filter, err := words.NewFilter(b.cfg.Unwanted)
	if err != nil {
		return err
	}
	b.mapText("text-filter", inputTopic, "outputtopic", filter.Apply)
	b.logEach("text-filter-log", "outputtopic")
	return nil
}

func buildUpper(b *builder, inputTopic string) error {
	b.mapText("text-upper", inputTopic, "uppercasetopic", upper)
	return nil
}

// upper follows Unicode's full rules, so "ß" becomes "SS".
func upper(text string) string { return cases.Upper(language.Und).String(text) }

func buildJSON(b *builder, inputTopic string) error {
	expression, err := match.Compile(b.cfg.Expression)
	if err != nil {
		return err
	}
	output := b.name("json-filtered")
	addStep(b, "text-json", inputTopic, textStep{
		Outputs: []pipeline.Topic{{Name: output}},
		Decode:  decodeText,
		Handle:  filterJSON(expression, output),
	})
	return nil
}

// filterJSON returns a handler that copies the objects that match expression to output, byte for byte.
func filterJSON(expression *match.Expression, output string) func(*statelessTask, pipeline.Record) error {
	return func(task *statelessTask, r pipeline.Record) error {
		object := trimBOM(r.Value)
		if _, err := jsonobject.Parse(object); err != nil {
			return err
		}
		matches, err := expression.Matches(object)
		if err != nil {
			return err
		}
		if matches {
			task.Emit(pipeline.Record{Topic: output, Key: r.Key, Value: r.Value, Headers: r.Headers})
		}
		return nil
	}
}
