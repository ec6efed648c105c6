package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// verifyTable verifies the mirror of shop.item.
func (s *stack) verifyTable(t *testing.T, flags ...string) commandResult {
	t.Helper()
	common := []string{
		"verify", "--table=shop.item", "--mysql", s.db.DSN(""), "--kafka", s.brokers, "--topic", s.currencyTopic, "--position-topic", s.positionTopic,
		"--timeout=1m", // for a busy machine
	}
	return runCommand(t, append(common, flags...)...)
}

// plant writes records to the mirror's topic, as another program would.
func (s *stack) plant(records ...kafka.Record) {
	for i := range records {
		records[i].Topic = s.currencyTopic
	}
	must(s.t, testenv.KafkaClient(s.t, s.brokers).Send(s.t.Context(), records...))
}

func textRecord(key, value string) kafka.Record {
	return kafka.Record{Key: []byte(key), Value: []byte(value)}
}

func TestVerifyTableFindsAndRepairsPlantedDifferences(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, `CREATE DATABASE shop; CREATE TABLE shop.plain (n INT); CREATE TABLE shop.other (n INT PRIMARY KEY);
		CREATE TABLE shop.item (name VARCHAR(20), tag VARBINARY(4), n INT, price DECIMAL(12, 8), doc JSON, at DATETIME(3), PRIMARY KEY (name, tag));
		INSERT INTO shop.item (name, tag, n) VALUES ('hot', '', 0), ('flip', '', 1), ('wrong', '', 1), ('gone', '', 1), ('lost', '', 1), ('same', '', 1);
		INSERT INTO shop.item VALUES ('<é&😀>', X'00ff', NULL, 0.0000001, '{"b": "<x>", "a": [1.50, null]}', '2024-03-09 08:05:00.120')`)
	s.startMirror()
	stop := keepWriting(t, s.db,
		"UPDATE shop.item SET n = n + 1, doc = JSON_OBJECT('a', CAST(0.00001 AS DECIMAL(9, 8))) WHERE name = 'hot'; DO SLEEP(0.02)",
		"UPDATE shop.item SET n = 3 - n WHERE name = 'flip'; DO SLEEP(0.02)",
		"INSERT INTO shop.item (name, tag) VALUES ('blink', ''); DO SLEEP(0.02); DELETE FROM shop.item WHERE name = 'blink'")
	for range 2 {
		s.verifyTable(t).passes("the mirror equals the table")
	}

	s.db.Exec(t, unlogged(`UPDATE shop.item SET n = 2 WHERE name = 'wrong'; DELETE FROM shop.item WHERE name = 'gone';
		INSERT INTO shop.item (name, tag) VALUES ('new', X'01')`))
	withHeader := textRecord(`["copied",""]`, `{"n":1}`)
	withHeader.Headers = []kafka.Header{{Key: cache.GroupHeader, Value: []byte(cache.Last)}}
	s.plant(withHeader, textRecord(`["planted",""]`, `{"n":1}`), textRecord("\x1b[2J\xff", "\x1b[2J\t\u202e"), kafka.Record{Key: []byte(`["lost",""]`)},
		textRecord(`["same",""]`, `{"tag":"", "n":1, "name":"s\u0061me"}`))
	s.verifyTable(t).fails("KEY TABLE MIRROR", `["wrong",""] {"n":2} {"n":1}`, `["gone",""] absent {`, `["new","AQ=="] {"name":"new"`,
		`["planted",""] absent {"n":1}`, `"\x1b[2J\xff" absent \x1b[2J\t\u202e`, `["lost",""] {`, "different: 7, undecided: 0").omits("\x1b", "same")
	s.verifyTable(t, "--repair").passes("different: 7", "the mirror equals the table")
	stop()

	t.Run("more differences than are listed", func(t *testing.T) {
		var planted []kafka.Record
		for i := range 1200 {
			planted = append(planted, textRecord(fmt.Sprintf(`["p%d",""]`, i), "{}"))
		}
		s.plant(planted...)
		s.verifyTable(t, "--repair").passes("and 200 more", "different: 1200", "the mirror equals the table (rows: 7)")
	})
	t.Run("mistakes", func(t *testing.T) {
		s.verifyTable(t, "--table=shop.itme").fails("has no table shop.itme")
		s.verifyTable(t, "--table=item").fails("--table")
		s.verifyTable(t, "--table=shop.*").fails("once for each table")
		s.verifyTable(t, "--table=shop.item,shop.other").fails("once for each table")
		s.verifyTable(t, "--table=shop.plain").fails("shop.plain has no primary key")
		s.verifyTable(t, "--table=shop.other", "--topic=").fails("shop.other has no mirror", "--topic")
		s.verifyTable(t, "--position-topic=elsewhere").fails("topic elsewhere has no position")
		s.verifyTable(t, "--url=127.0.0.1:1").fails("--url is for a reader")
		runCommand(t, "verify", "--topic=x").fails("--topic needs --table")
	})
	t.Run("another table empties no mirror", func(t *testing.T) {
		s.verifyTable(t, "--table=shop.other", "--repair").fails("it has no record but the mirror's")
		s.verifyTable(t).passes("rows: 7")
	})
	t.Run("a stale mirror", func(t *testing.T) {
		s.processes["mirror"].Kill()
		s.db.Exec(t, "UPDATE shop.item SET n = 9 WHERE name = 'wrong'")
		s.verifyTable(t, "--timeout=2s").fails("is stale").omits("wrong")
	})
}

func TestVerifyTableFollowsTheTailersOptions(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, `SET sql_mode = ''; CREATE DATABASE shop;
		CREATE TABLE shop.item (email VARCHAR(40) PRIMARY KEY, pin TEXT, phone TEXT, note TEXT, kind TEXT, born_on DATE, unit_price INT);
		INSERT INTO shop.item VALUES ('ann@secret', 'secret', 'secret', 'secret', 'a', '0000-00-00', 1), ('bob@secret', '', '', '', 'hidden', NULL, 1)`)
	s.startMirror("--columns", "hash: *.*.email, exclude: shop.item.pin, mask: shop.item.phone", "--hash_key=key", "--exclude_columns=note",
		"--filter", "exclude: shop.item.kind=hidden", "--output_null_zerodates", "--output_nulls=false", "--output_naming_strategy=underscore_to_camelcase")
	// The column keeps its mask under a name that no rule has.
	s.db.Exec(t, "ALTER TABLE shop.item CHANGE phone mobile TEXT")

	// The tailer's options name both servers.
	config := filepath.Join(t.TempDir(), "config.properties")
	must(t, os.WriteFile(config, []byte("hash_key=key\n"), 0o600))
	tailerArgs := slices.DeleteFunc(slices.Clone(s.args["tail"]), func(arg string) bool { return arg == "--hash_key=key" })
	verify := func(flags ...string) commandResult {
		common := []string{"verify", "--table=shop.item", "--topic", s.currencyTopic, "--timeout=1m", "--config", config}
		return runCommand(t, slices.Concat(common, flags, []string{"--"}, tailerArgs)...)
	}
	verify().passes("the mirror equals the table (rows: 1)")

	s.db.Exec(t, unlogged("UPDATE shop.item SET unit_price = 2; INSERT INTO shop.item (email, pin, mobile, kind) VALUES ('cy@secret', 'secret', 'secret', 'a')"))
	s.plant(textRecord(strings.Repeat("0", 64), "{}"))
	s.verifyTable(t, "--repair").fails("under another filter, columns, hash_key", "--config").omits("secret")
	s.verifyTable(t, slices.Concat([]string{"--"}, tailerArgs, []string{"--hash_key=other"})...).fails("under another filter, columns, hash_key")
	verify("--repair").passes(`{"unitPrice":2} {"unitPrice":1}`, `"mobile":"***"`, "different: 3", "the mirror equals the table (rows: 2)").omits("secret")
	for _, topic := range []string{s.currencyTopic, s.changeTopic, s.positionTopic} {
		for _, record := range testenv.ReadTopic(t, s.brokers, topic) {
			if text := string(record.Key) + string(record.Value); strings.Contains(text, "secret") {
				t.Errorf("topic %s has %s", topic, text)
			}
		}
	}
}

func TestVerifyTableAfterTheTailersRulesChange(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, pin TEXT); INSERT INTO shop.item VALUES (1, '')")
	s.startMirror()
	const rule = "--columns=mask: shop.item.pin"
	others := slices.DeleteFunc(slices.Clone(s.args["tail"]), func(arg string) bool { return strings.HasPrefix(arg, "--snapshot") || arg == "shop.item" })

	// The second tailer has the table in no snapshot option, and so keeps no record of it.
	for i, flags := range [][]string{{rule, "--snapshot_once=shop.item"}, {rule}} {
		must(t, s.processes["tail"].Stop())
		s.args["tail"] = slices.Concat(others, flags)
		s.start("tail")
		s.processes["tail"].WaitLog(t, "streaming from")
		s.db.Exec(t, unlogged(fmt.Sprintf("INSERT INTO shop.item VALUES (%d, 'secret')", i+2)))
		s.verifyTable(t).fails("under another filter, columns, hash_key").omits("secret")
		s.verifyTable(t, "--repair", "--", rule).passes(`"pin":"***"`, "the mirror equals the table").omits("secret")
	}
}
