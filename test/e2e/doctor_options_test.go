package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func TestDoctorTakesTheTailersOptions(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, testenv.MariaDB) // it hides the rules of foreign keys from an account that has only SELECT
	schema := `CREATE DATABASE shop; CREATE DATABASE odd; CREATE DATABASE private; USE shop;
		CREATE TABLE parent (id INT PRIMARY KEY, email TEXT); CREATE VIEW seen AS SELECT 1;
		CREATE TABLE keyed (id INT NOT NULL UNIQUE); CREATE TABLE private.log (id INT PRIMARY KEY);
		CREATE TABLE odd.a_b (id INT PRIMARY KEY); CREATE TABLE odd.` + "`a.b`" + ` (id INT PRIMARY KEY); CREATE TABLE odd.a$b (id INT PRIMARY KEY);
		CREATE USER patient IDENTIFIED BY 'hunter2'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO patient;
		GRANT SELECT ON shop.* TO patient; GRANT SELECT ON odd.* TO patient; GRANT INSERT ON private.* TO patient`
	for i := range 20 {
		schema += fmt.Sprintf("; CREATE TABLE child%02d (id INT UNIQUE, CONSTRAINT f%02[1]d FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)", i)
	}
	db.Exec(t, schema)

	prefix := testenv.Name("t")
	brokers := testenv.Kafka(t)
	config := filepath.Join(t.TempDir(), "config.properties")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "host=%s\nport=%d\nuser=patient\npassword=hunter2\nproducer=kafka\n"+
		"kafka.bootstrap.servers=%s\nposition_topic=%s-positions\nclient_id=%[4]s\nfilter=exclude: *.*, include: shop.*\n",
		db.Host, db.Port, brokers, prefix), 0o600))
	options := []string{"--config", config, "--kafka_topic", prefix + ".%{database}.%{table}"}
	doctor := func(t *testing.T, flags ...string) commandResult {
		return runCommand(t, slices.Concat([]string{"doctor"}, options, flags)...)
	}
	const cascades = "20 foreign keys have CASCADE or SET NULL, and rows that change in that way are not in the binlog: " +
		"`f00` of shop.child00, `f01` of shop.child01, `f02` of shop.child02 and 17 more"

	t.Run("repeated findings are summed up", func(t *testing.T) {
		client := testenv.KafkaClient(t, brokers)
		_, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: prefix + ".shop.parent", Compacted: true})
		must(t, err)
		result := doctor(t, "--snapshot_once", "shop.*, shpo.*, shop.gone").fails("FAULT "+cascades, "faults: 1",
			"captured tables: 22", "advice 20 tables have no primary key", "pattern shpo.* matches no table", "shop.gone does not exist",
			"21 topics do not exist yet, and the tailer can create them", ".shop.parent is compacted")
		result.omits("currenc", "listener", "hunter2", "private", "shop.seen", "child19")
		if lines := strings.Count(result.text, "\n"); lines > 40 {
			t.Errorf("there are %d lines:\n%s", lines, result.text)
		}
		if ends, err := client.AllEndOffsets(t.Context(), prefix+".shop.keyed"); len(ends) > 0 || err != nil {
			t.Errorf("doctor has made a topic: %v, %v", ends, err)
		}
		doctor(t, "--all").passes("advice foreign key `f19` of shop.child19 has ON DELETE CASCADE").omits(" more", "shop.keyed has no")
	})
	t.Run("an account that sees the rules gets the same foreign keys", func(t *testing.T) {
		doctor(t, "--user", db.User, "--password", db.Password).passes("advice " + cascades)
	})
	t.Run("faults in tables and topics", func(t *testing.T) {
		doctor(t, "--filter", "", "--snapshot", "private.*,shop.seen", "--kafka_replication=9").fails(
			"lacks SELECT on `private`.*", "shop.seen is a view", "odd.a_b is shared by the tables odd.a$b, odd.a_b",
			"odd.a_b and "+prefix+".odd.a.b cannot both exist", "topics do not exist, and cannot be created")
	})
	t.Run("cascades", func(t *testing.T) {
		db.Exec(t, `CREATE TABLE odd.orphan (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES private.log (id) ON DELETE CASCADE)`)
		defer db.Exec(t, "DROP TABLE odd.orphan")
		doctor(t, "--filter", "exclude: *.*, include: odd.orphan", "--snapshot", "odd.orphan").
			fails("odd.orphan cannot be kept right", "GRANT SELECT ON `private`", "faults: 1")
		doctor(t, "--snapshot", "shop.child00", "--columns", "mask: shop.child00.id").
			passes("whose cascades the tailer sends: 1", "`f00` of shop.child00 sends the whole table again")
		db.Exec(t, `CREATE TABLE odd.user (email CHAR(9) PRIMARY KEY);
			CREATE TABLE odd.login (email CHAR(9) PRIMARY KEY, kind TEXT, FOREIGN KEY (email) REFERENCES odd.user (email) ON DELETE CASCADE)`)
		defer db.Exec(t, "DROP TABLE odd.login, odd.user")
		doctor(t, "--filter", "exclude: *.*, include: odd.login.kind=public", "--snapshot", "odd.login").
			passes(`column "email" would show values from rows that the filter leaves out`)
		doctor(t, "--all").passes("put the table in --snapshot")
	})
	t.Run("rules", func(t *testing.T) {
		const key = "--hash_key=0123456789abcdef0123456789abcdef"
		doctor(t, "--columns", "hash: *.*.email", key).passes("ok the column rules fit the tables").omits("0123456789")
		doctor(t, "--columns", "exclude: shop.parent.emial", "--filter", "exclude: *.*, include: shop.*, exclude: shpo.*").
			fails("emial", "faults: 1", "advice a filter rule matches nothing")
	})
	t.Run("another producer needs no Kafka", func(t *testing.T) {
		doctor(t, "--producer=stdout", "--position_file", filepath.Join(t.TempDir(), "p")).passes("no stored position yet").omits("Kafka")
		doctor(t, "--producer=file", "--position_file", filepath.Join(t.TempDir(), "p"), "--output_file", filepath.Join(config, "no", "such"),
			"--start_at=2001-01-01T00:00:00Z").fails("FAULT output_file cannot be written", "FAULT start_at")
	})
	t.Run("the form with a DSN says nothing of currencies", func(t *testing.T) {
		runCommand(t, "doctor", "--mysql", db.DSN("cdc"), "--kafka", brokers, "--position-topic", prefix+"-positions").passes().omits("currenc")
		runCommand(t, "doctor", "--mysql", db.DSN("cdc"), "--config", config).fails("do not go with the tailer's own options")
	})
	t.Run("the tailer sums up its warnings too", func(t *testing.T) {
		tail := testenv.Start(t, "tail", "--config", config, "--producer=stdout", "--position_file", filepath.Join(t.TempDir(), "p"),
			"--snapshot_once=shop.*")
		tail.WaitLog(t, "streaming from")
		if log := tail.Stderr(); !strings.Contains(log, cascades) || strings.Count(log, "can go wrong") != 1 {
			t.Errorf("the log is:\n%s", log)
		}
	})
}
