package kafkasink

import (
	"errors"
	"testing"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/topics"
	"heaviside/services/tailer/sink"
	"heaviside/test/testenv"
)

func openMailbox(t *testing.T) *Mailbox {
	t.Helper()
	cfg := Config{Kafka: kafka.Config{Brokers: testenv.Kafka(t)}, ClientID: "a", PositionTopic: testenv.Name("positions")}
	mailbox, err := NewMailbox(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mailbox.Close)
	if _, err := mailbox.destination.client.EnsureTopic(t.Context(), topics.PositionsSpec(cfg.PositionTopic)); err != nil {
		t.Fatal(err)
	}
	return mailbox
}

func TestAGlanceNoticesALetter(t *testing.T) {
	t.Parallel()
	mailbox := openMailbox(t)
	if err := mailbox.Put(t.Context(), sink.Letter{ID: "deleted"}); err != nil {
		t.Fatal(err)
	}
	if mailbox.SeemsEmpty() {
		t.Error("a mailbox that has never been read seems empty")
	}
	if _, err := mailbox.Letters(t.Context()); err != nil {
		t.Fatal(err)
	}
	mailbox.readAt = time.Now().Add(-glanceFor)
	if mailbox.SeemsEmpty() {
		t.Error("a mailbox relies on its consumer long after its last read")
	}
	mailbox.readAt = time.Now().Add(time.Hour)
	if !mailbox.SeemsEmpty() {
		t.Error("a mailbox without letters does not seem empty")
	}
	if err := mailbox.Put(t.Context(), sink.Letter{ID: "1", Body: []byte("{}")}); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		if mailbox.SeemsEmpty() {
			return errors.New("the letter has not been noticed")
		}
		return nil
	})
}

func TestAMailboxThatIsNotReadClosesItsConsumer(t *testing.T) {
	t.Parallel()
	mailbox := openMailbox(t)
	if err := mailbox.Put(t.Context(), sink.Letter{ID: "1", Body: []byte("{}")}); err != nil {
		t.Fatal(err)
	}
	wantLetter := func() {
		t.Helper()
		if letters, err := mailbox.Letters(t.Context()); err != nil || len(letters) != 1 {
			t.Fatalf("got %v, %v", letters, err)
		}
	}

	wantLetter()
	mailbox.closeIfIdle()
	if mailbox.consumer == nil {
		t.Error("a mailbox that is in use has closed its consumer")
	}
	mailbox.readAt = time.Now().Add(-rereadAfter)
	mailbox.closeIfIdle()
	if mailbox.consumer != nil {
		t.Error("an idle mailbox has kept its consumer")
	}
	wantLetter()
}
