package testenv

import (
	"strings"
	"sync"
)

// logBuffer collects a child process's output. It is safe to read while the process writes.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *logBuffer) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *logBuffer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// tail returns the end of the output, cut to a size that suits a test's log.
func (o *logBuffer) tail() string {
	const limit = 16 << 10
	text := o.String()
	if len(text) > limit {
		return "..." + text[len(text)-limit:]
	}
	return text
}
