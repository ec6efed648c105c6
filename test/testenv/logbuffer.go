package testenv

import (
	"strings"
	"sync"
)

// LogBuffer collects a log, such as a child process's output. It is safe to read while it is written to.
type LogBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *LogBuffer) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *LogBuffer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// tail returns the end of the output, cut to a size that suits a test's log.
func (o *LogBuffer) tail() string {
	const limit = 16 << 10
	text := o.String()
	if len(text) > limit {
		return "..." + text[len(text)-limit:]
	}
	return text
}
