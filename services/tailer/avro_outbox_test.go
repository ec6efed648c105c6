package tailer_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/binlog"
	"heaviside/test/testenv/fakeregistry"
)

// outboxSnapshotInAvro has rows that choose their topics, so that new subjects come to light in the middle of a snapshot's chunk.
func outboxSnapshotInAvro(r *rig) {
	const topics, rowsEach = 6, 3
	r.exec("CREATE TABLE outbox (id INT PRIMARY KEY, aggregatetype VARCHAR(9) NOT NULL, aggregateid INT NOT NULL, payload VARCHAR(9))")
	var want []string
	for id := range topics * rowsEach {
		route := string(rune('a' + id/rowsEach))
		r.exec(fmt.Sprintf("INSERT INTO outbox VALUES (%d, '%s', %[1]d, 'text')", id, route))
		want = append(want, fmt.Sprint(route, id))
	}
	slices.Sort(want)

	client, err := kgo.NewClient(kgo.SeedBrokers(r.cfg.Kafka.Brokers))
	r.must(err)
	r.t.Cleanup(client.Close)
	registry := fakeregistry.Start(r.t, fakeregistry.Options{})
	registry.OnRegister(func(subject string) {
		if state, err := r.transactionState(client); err != nil || state == "Ongoing" {
			r.t.Errorf("when %s is registered, the Kafka transaction's state is %q, with the error %v", subject, state, err)
		}
	})
	r.useAvro(registry,
		"transforms", "outbox", "transforms.outbox.type", "io.debezium.transforms.outbox.EventRouter",
		"transforms.outbox.route.topic.replacement", r.name+".event.${routedByValue}")
	r.cfg.Snapshot.Names, r.cfg.Bootstrapper, r.cfg.Kafka.Partitions = []binlog.TableName{r.table("outbox")}, "none", 1
	log := r.captureLog()
	r.start()
	r.awaitLog(log, "snapshot finished")
	r.wantAvroKeys(want...)

	if sessions := strings.Count(log.String(), "streaming from"); sessions != 2 {
		r.t.Errorf("the tailer had %d sessions; want one that meets all the topics, and one that sends their rows", sessions)
	}
	if count := len(registry.Registrations()); count != 2*topics {
		r.t.Errorf("%d schemas were registered; want a key and a value for each of %d topics", count, topics)
	}
}

// transactionState returns the state that the broker has for the tailer's transactional id.
func (r *rig) transactionState(client *kgo.Client) (string, error) {
	response, err := kmsg.NewPtrListTransactionsRequest().RequestWith(r.t.Context(), client)
	if err != nil {
		return "", err
	}
	for _, transaction := range response.TransactionStates {
		if strings.Contains(transaction.TransactionalID, r.cfg.ClientID) {
			return transaction.TransactionState, nil
		}
	}
	return "", fmt.Errorf("no transactional id has %s in it", r.cfg.ClientID)
}
