package tailer_test

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
)

// logBook keeps what a tailer logs.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// keepLog makes the rig's next tailer log to a fresh book.
func (r *rig) keepLog() *logBook {
	book := new(logBook)
	r.cfg.Log = slog.New(slog.NewTextHandler(io.MultiWriter(book, r.t.Output()), nil))
	return book
}

func (r *rig) awaitLog(book *logBook, text string) {
	r.t.Helper()
	r.eventually(func() error {
		if !strings.Contains(book.String(), text) {
			return fmt.Errorf("the tailer has not logged %q", text)
		}
		return nil
	})
}
