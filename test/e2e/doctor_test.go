package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// doctor runs `heaviside doctor` on the stack's servers and topics.
func (s *stack) doctor(t *testing.T, flags ...string) commandResult {
	t.Helper()
	common := []string{
		"doctor", "--mysql", s.db.DSN("cdc"), "--kafka", s.brokers, "--client_id", s.changeTopic,
		"--maxwell-topic", s.changeTopic, "--currency-topic", s.currencyTopic, "--position-topic", s.positionTopic,
	}
	return runCommand(t, append(common, flags...)...)
}

// sqlFix finds the SQL statement in a fix that the doctor prints.
var sqlFix = regexp.MustCompile(`fix: ((?:GRANT|SET|ALTER) [^;]*);`)

func TestDoctorsFixesWork(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(fmt.Sprint(flavor), func(t *testing.T) {
			db := testenv.StartMySQL(t, flavor)
			db.Exec(t, `CREATE DATABASE cdc; CREATE TABLE cdc.parent (id INT PRIMARY KEY);
				CREATE TABLE cdc.currency (symbol CHAR(3) PRIMARY KEY, a INT, b INT, c INT,
					CONSTRAINT falls FOREIGN KEY (a) REFERENCES cdc.parent (id) ON DELETE CASCADE,
					CONSTRAINT empties FOREIGN KEY (b) REFERENCES cdc.parent (id) ON DELETE NO ACTION ON UPDATE SET NULL,
					CONSTRAINT harmless FOREIGN KEY (c) REFERENCES cdc.parent (id) ON DELETE RESTRICT);
				CREATE USER patient IDENTIFIED BY 'hunter2';
				SET GLOBAL binlog_format = STATEMENT, GLOBAL sync_binlog = 0`)
			retention := "binlog_expire_logs_seconds = 86400"
			if flavor == testenv.MySQL57 {
				retention = "expire_logs_days = 1"
			}
			db.Exec(t, "SET GLOBAL "+retention)
			examine := func() commandResult {
				return runCommand(t, "doctor", "--mysql", "patient:hunter2@tcp("+db.Addr()+")/cdc", "--kafka=", "--snapshot=cdc.currency")
			}
			applyFixes := func(result commandResult) {
				for _, fix := range sqlFix.FindAllStringSubmatch(result.text, -1) {
					db.Exec(t, fix[1])
				}
				result.omits("hunter2", "harmless")
			}
			applyFixes(examine().fails("FAULT binlog_format is STATEMENT", "lacks SELECT", "lacks REPLICATION CLIENT", "lacks REPLICATION SLAVE",
				"advice binlog retention is 24h", "advice sync_binlog is 0"))
			if flavor != testenv.MySQL9 { // MySQL 9 writes cascaded changes to the binlog
				examine().passes("ok --snapshot tables whose cascades the tailer sends: 1")
			}
			examine().passes("ok binlog retention is 7 days", "ok sync_binlog is 1", "faults: 0")
		})
	}
}

func TestDoctorFindsTablesThatCannotBeSnapshotted(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, testenv.MariaDB)
	db.Exec(t, `CREATE DATABASE cdc; USE cdc; CREATE TABLE gone (i INT); CREATE VIEW broken AS SELECT i FROM gone; DROP TABLE gone;
		CREATE VIEW v AS SELECT 1`)
	runCommand(t, "doctor", "--mysql", db.DSN("cdc"), "--kafka=", "--snapshot", "cdc.v,cdc.broken,cdc."+strings.Repeat("x", 70)).
		fails("FAULT cdc.v is a view", "FAULT cdc.broken is a view", "xxx cannot be read")
}

func TestDoctorRefusesAnOldServer(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, testenv.MariaDB, "--version=5.6.51-log") // MariaDB can report any version
	runCommand(t, "doctor", "--mysql", db.DSN("cdc"), "--kafka=").fails("FAULT MySQL 5.6.51-log is too old", "MySQL 5.7 or later")
}

func binlogEnd(t *testing.T, db *testenv.Server) (file, offset string) {
	if err := db.DB.QueryRow("SHOW BINARY LOG STATUS").Scan(&file, &offset, new(any), new(any), new(any)); err != nil {
		t.Fatal(err)
	}
	return file, offset
}

func TestDoctorChecksKafka(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	db.Exec(t, `CREATE DATABASE cdc; CREATE TABLE cdc.currency (symbol CHAR(3) PRIMARY KEY, rate INT);
		INSERT INTO cdc.currency VALUES ('EUR', 803)`)
	client := testenv.KafkaClient(t, testenv.Kafka(t))

	t.Run("it changes nothing", func(t *testing.T) {
		s := newStack(t, db)
		_, before := binlogEnd(t, db)
		s.doctor(t).passes("advice topic " + s.positionTopic + " does not exist yet")
		if _, after := binlogEnd(t, db); after != before {
			t.Errorf("the binlog went from %s to %s", before, after)
		}
		for _, topic := range []string{s.positionTopic, s.changeTopic, s.currencyTopic} {
			if ends, err := client.AllEndOffsets(t.Context(), topic); len(ends) > 0 || err != nil {
				t.Errorf("topic %s: %v, %v", topic, ends, err)
			}
		}
	})
	t.Run("wrong topics", func(t *testing.T) {
		s := newStack(t, db)
		for _, topic := range []kafka.Topic{
			{Name: s.currencyTopic, Partitions: 2},
			{Name: s.changeTopic, Settings: map[string]string{"retention.ms": "60000", "min.insync.replicas": "2"}},
		} {
			if _, err := client.EnsureTopic(t.Context(), topic); err != nil {
				t.Fatal(err)
			}
		}
		s.doctor(t).fails("has 2 partitions and needs exactly 1", "--add-config cleanup.policy=compact", "has retention.ms=60000",
			"min.insync.replicas=2 but a replication factor of 1", "faults: 3")
	})
	t.Run("unreachable servers", func(t *testing.T) {
		unusedAddr := testenv.FreeAddr(t)
		newStack(t, db).doctor(t, "--kafka", unusedAddr, "--mysql", "me:hunter2@tcp("+unusedAddr+")/cdc").
			fails("FAULT connect to MySQL", "FAULT reach Kafka", "faults: 2").omits("hunter2")
	})
	t.Run("the stored position", func(t *testing.T) {
		s := newStack(t, db)
		s.start("tail", "listener", "reader")
		s.awaitRates("EUR")
		s.doctor(t).passes("is still in the binlog", "replication factor of 1").omits("does not exist", "min.compaction.lag.ms")
		commandResult{t: t, text: s.processes["tail"].Stderr()}.omits("trying again")

		s.doctor(t, "--mysql", testenv.StartMySQL(t, testenv.MariaDB).DSN("cdc")).fails("is not this server's", "--client_id")

		s.processes["tail"].Kill()
		testenv.Eventually(t, func() error { // MySQL keeps a binlog file while the killed tailer's connection still has it open
			db.Exec(t, "FLUSH BINARY LOGS; PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
			var oldest string
			if err := db.DB.QueryRow("SHOW BINARY LOGS").Scan(&oldest, new(any), new(any)); err != nil {
				t.Fatal(err)
			}
			if file, _ := binlogEnd(t, db); oldest != file {
				return fmt.Errorf("%s is still there", oldest)
			}
			return nil
		})
		s.doctor(t).fails("cannot be resumed", "--resync")
	})
}
