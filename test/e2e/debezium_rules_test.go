package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

func TestAConnectorsMasksKeepSecrets(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	db.Exec(t, `CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, note TEXT);
		CREATE TABLE shop.user (login VARCHAR(9) PRIMARY KEY, email VARCHAR(12), pin INT);
		CREATE TABLE shop.card (number VARCHAR(9) PRIMARY KEY, note TEXT);
		INSERT INTO shop.user VALUES ('ann', 'SECRET', 1); INSERT INTO shop.card VALUES ('c1', 'n')`)
	brokers, prefix := testenv.Kafka(t), testenv.Name("dbz")
	file := filepath.Join(t.TempDir(), "connector.properties")
	must(t, os.WriteFile(file, []byte(strings.Join([]string{
		"connector.class=MySqlConnector", "topic.prefix=" + prefix, "database.include.list=shop,shpo", "include.schema.changes=false",
		"database.hostname=" + db.Host, fmt.Sprint("database.port=", db.Port), "database.user=" + db.User, "database.password=" + db.Password,
		"key.converter=JsonConverter", "key.converter.schemas.enable=false",
		"value.converter=JsonConverter", "value.converter.schemas.enable=false", "include.query=true",
		"column.exclude.list=shop.user.pin,shop.card.number", "column.truncate.to.2.chars=shop.item.note",
		"column.mask.with.2.chars=shop.user.login,.*phone,shop.card.note", "column.mask.hash.v2.SHA-256.with.salt.SECRET=shop.user.email",
	}, "\n")), 0o600))
	options := []string{
		"tail", "--debezium", file, "--kafka.bootstrap.servers", brokers, "--position_topic", prefix + "-positions", "--debezium_offset", "none",
	}
	var logs string
	// await waits for all the texts in what the tailer has written, which includes its position.
	await := func(texts ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			written := logs
			for _, record := range testenv.ReadTopics(t, brokers, prefix, testenv.ReadCommitted) {
				written += string(record.Key) + string(record.Value) + "\n"
			}
			if strings.Contains(written, "SECRET") {
				t.Fatalf("a value or the salt is in %s", written)
			}
			for _, text := range texts {
				if !strings.Contains(written, text) {
					return fmt.Errorf("%s is not in %s", text, written)
				}
			}
			return nil
		})
	}

	runCommand(t, options...).fails("column.mask.with.2.chars=.*phone' matches no column")
	db.Exec(t, "ALTER TABLE shop.card ADD phone TEXT")
	tailer := testenv.Start(t, options...)
	await(`{"login":"ann"}{"before":null,"after":{"login":"**","email":"79afad263032"}`, `{"number":"c1"}{"before":null,"after":{"note":"**","phone":"**"}`)
	db.Exec(t, `SET binlog_rows_query_log_events = ON; ALTER TABLE shop.user RENAME COLUMN email TO contact; RENAME TABLE shop.user TO shop.member;
		INSERT INTO shop.member VALUES ('bo', 'SECRET', 2); INSERT INTO shop.item VALUES (1, 'long')`)
	await(`{"login":"bo"}{"before":null,"after":{"login":"**","contact":"79afad263032"}`, `{"id":1,"note":"lo"}`, "VALUES (1, 'long')")
	must(t, tailer.Stop())
	logs = tailer.Stderr()
	await("database.include.list=shpo")
	if warnings := strings.Count(logs, "column=shop.user.login"); warnings != 1 {
		t.Errorf("there are %d warnings about the key in %s", warnings, logs)
	}

	db.Exec(t, "INSERT INTO shop.member VALUES ('cy', 'SECRET', 3)")
	runCommand(t, append(options, "--debezium.message.key.columns=shop.member:contact", "--columns", "exclude: shop.member.contact")...).
		fails(`the column "contact" is in the messages' key`)
	tailer = testenv.Start(t, options...)
	await(`{"login":"cy"}{"before":null,"after":{"login":"**","contact":"79afad263032"}`)
	db.Exec(t, "ALTER TABLE shop.item ADD phone BLOB; INSERT INTO shop.item VALUES (2, '', 'SECRET')")
	if tailer.Wait() == nil {
		t.Error("the tailer has stopped without an error")
	}
	logs += tailer.Stderr()
	await("shop.item.phone, which is not text")
}
