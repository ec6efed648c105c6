package tailer_test

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
)

// logBuffer keeps what a tailer logs.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// captureLog makes the rig's next tailer log to a new buffer.
func (r *rig) captureLog() *logBuffer {
	buffer := new(logBuffer)
	r.cfg.Log = slog.New(slog.NewTextHandler(io.MultiWriter(buffer, r.t.Output()), nil))
	return buffer
}

func (r *rig) awaitLog(buffer *logBuffer, text string) {
	r.t.Helper()
	r.eventually(func() error {
		if !strings.Contains(buffer.String(), text) {
			return fmt.Errorf("the tailer has not logged %q", text)
		}
		return nil
	})
}
