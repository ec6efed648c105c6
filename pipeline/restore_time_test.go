package pipeline

import (
	"strings"
	"testing"
	"time"

	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

func TestARestoreMustEndWithinTheTombstoneRetention(t *testing.T) {
	s := &session[Record, string]{stateRetention: 2 * time.Hour}
	s.client = testenv.KafkaClient(t, testenv.Kafka(t))
	s.pipeline.State.Topic = "counts"
	if err := s.checkRestoreTime(90 * time.Minute); err != nil {
		t.Error(err)
	}
	err := s.checkRestoreTime(3 * time.Hour)
	if !retry.Permanent(err) || !strings.Contains(err.Error(), "--topic counts --add-config delete.retention.ms=43200000") {
		t.Errorf("got %v, want a stop with the remedy", err)
	}
}
