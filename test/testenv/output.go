package testenv

import (
	"strings"
	"sync"
)

// output collects what a child writes, and can be read while it does.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// tail returns as much of the end as is worth showing in a test's log.
func (o *output) tail() string {
	const limit = 16 << 10
	text := o.String()
	if len(text) > limit {
		return "..." + text[len(text)-limit:]
	}
	return text
}

// Log is all that the server has logged, across its restarts.
func (s *Server) Log() string { return s.log.String() }
