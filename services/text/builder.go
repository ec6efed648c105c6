package text

import (
	"github.com/labstack/echo/v4"

	"heaviside/pipeline"
)

// deadLetterTopic is the default name of the dead-letter topic, which all steps share.
const deadLetterTopic = "text-dead-letters"

// A builder collects what one text pipeline runs and serves.
// Its methods take the default names of topics and groups, and apply the user's [Names] to them.
type builder struct {
	cfg Config
	// defaultNames collects every default name that is used, so that the user's renamings can be validated.
	defaultNames map[string]bool

	steps   []pipeline.Runnable
	totals  []totalsReader
	queries map[string]echo.HandlerFunc
}

// statelessTask is the task of a step that keeps no state.
type statelessTask = pipeline.Task[pipeline.None]

// textStep is a step with no state whose handler takes whole records.
type textStep = pipeline.Pipeline[pipeline.Record, pipeline.None]

// name returns the name in use for a topic or group.
func (b *builder) name(defaultName string) string {
	b.defaultNames[defaultName] = true
	return b.cfg.Names.resolve(defaultName)
}

// addStep fills in a step's consumer group, input and dead-letter topic, and adds the step.
func addStep[In, S any](b *builder, group, inputTopic string, step pipeline.Pipeline[In, S]) {
	step.Group = b.name(group)
	step.Input = pipeline.Topic{Name: b.name(inputTopic)}
	step.DeadLetters = b.name(deadLetterTopic)
	b.steps = append(b.steps, step)
}

// mapText adds a step that emits transform(text) for each text on inputTopic, with the same key and headers.
func (b *builder) mapText(group, inputTopic, outputTopic string, transform func(string) string) {
	output := b.name(outputTopic)
	addStep(b, group, inputTopic, textStep{
		Outputs: []pipeline.Topic{{Name: output}},
		Decode:  decodeText,
		Handle: func(task *statelessTask, r pipeline.Record) error {
			task.Emit(pipeline.Record{Topic: output, Key: r.Key, Value: []byte(transform(string(r.Value))), Headers: r.Headers})
			return nil
		},
	})
}
