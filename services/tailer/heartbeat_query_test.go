package tailer

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/test/testenv"
)

func TestHeartbeatQueryThatCannotRun(t *testing.T) {
	for want, server := range map[string]*binlog.Server{
		"is not run, because the server is read-only": {ReadOnly: true},
		"has failed": {Addr: t.TempDir() + "/no.sock"},
	} {
		log := new(testenv.LogBuffer)
		connector := &Connector{HeartbeatQuery: HeartbeatQuery{SQL: "DO 1", Every: time.Millisecond}}
		service := &Service{cfg: Config{Connector: connector, Log: slog.New(slog.NewTextHandler(log, nil))}}
		stop := service.startHeartbeatQuery(t.Context(), server)
		testenv.Eventually(t, func() error {
			if !strings.Contains(log.String(), want) {
				return fmt.Errorf("the log lacks %q", want)
			}
			return nil
		})
		time.Sleep(20 * time.Millisecond)
		stop()
		if lines := strings.Count(log.String(), "\n"); lines != 1 {
			t.Errorf("want one warning, got %s", log)
		}
	}
}
