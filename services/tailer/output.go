package tailer

import (
	"context"
	"fmt"

	"heaviside/internal/progress"

	"heaviside/binlog/format/maxwell"
)

// output is where messages go and the checkpoint is kept. Each session runs
// between an open and a release.
type output interface {
	// peek returns the stored state without disturbing a running tailer. It may be a little off.
	peek(ctx context.Context) (records, error)
	// lead waits until this tailer may write, calling standby if that takes a
	// while. The context that it returns ends when the tailer no longer may.
	lead(ctx context.Context, standby func()) (context.Context, error)
	// resign gives up the lead, if this tailer has it, until lead is called again.
	resign()
	// open shuts out earlier writers and returns the stored state.
	open(ctx context.Context) (records, error)
	// send adds a message to the next commit. mark may be nil.
	send(ctx context.Context, m *maxwell.Message, mark []byte) error
	// commit makes the messages sent so far final, together with the changes of state.
	commit(ctx context.Context, changes records) error
	// report tells listeners what has been committed. With wait it returns once that is done.
	report(ctx context.Context, p progress.TailerReport, wait bool) error
	// release drops what was not committed.
	release()
	close() error
}

func newOutput(cfg *Config) (output, error) {
	switch cfg.Producer {
	case ProducerKafka:
		return newKafkaOutput(cfg)
	case ProducerStdout, ProducerFile:
		return newLineOutput(cfg)
	default:
		return nil, fmt.Errorf("there is no producer %q; use kafka, stdout or file", cfg.Producer)
	}
}
