package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// configureMirror makes the tailer snapshot shop.item, and adds a mirror of that table into the stack's currency topic.
func (s *stack) configureMirror() {
	s.setFlag("tail", "--snapshot", "shop.item")
	s.args["mirror"] = []string{
		"shop.item", "--kafka", s.brokers, "--maxwell-topic", s.changeTopic, "--position-topic", s.positionTopic, "--topic", s.currencyTopic,
	}
}

// startMirror mirrors shop.item, and waits for the tailer's first snapshot.
func (s *stack) startMirror(tailerFlags ...string) {
	s.configureMirror()
	s.args["tail"] = append(s.args["tail"], tailerFlags...)
	s.start("tail", "mirror")
	s.processes["tail"].WaitLog(s.t, "snapshot finished")
}

// periodColumns matches the timestamps that MariaDB adds to the rows of a system-versioned table.
var periodColumns = regexp.MustCompile(`,"row_(start|end)":"[^"]*"`)

// awaitMirror waits until the mirrored rows, printed as a map, equal want.
func (s *stack) awaitMirror(want string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		rows := map[string]string{}
		for _, r := range testenv.ReadTopic(s.t, s.brokers, s.currencyTopic) {
			rows[string(r.Key)] = periodColumns.ReplaceAllString(string(r.Value), "")
			if r.Value == nil {
				delete(rows, string(r.Key))
			}
		}
		if got := fmt.Sprint(rows); got != want {
			return fmt.Errorf("the mirror has %.300s; want %s", got, want)
		}
		return nil
	})
}

func TestMirrorHoldsNoRowThatNeverExisted(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, `CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, body MEDIUMTEXT, n INT);
		INSERT INTO shop.item VALUES (1, 'old', 1)`)
	s.startMirror("--dead_letter_topic", testenv.Name("dead"))
	s.db.Exec(t, "UPDATE shop.item SET body = REPEAT('x', 2000000), n = 2; INSERT INTO shop.item VALUES (2, '', 0)")
	s.awaitMirror(`map[2:{"body":"","id":2,"n":0}]`)
	s.db.Exec(t, "UPDATE shop.item SET body = 'new' WHERE id = 1")
	s.awaitMirror(`map[1:{"body":"new","id":1,"n":2} 2:{"body":"","id":2,"n":0}]`)
}

func TestMirrorOfASystemVersionedTable(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.StartMySQL(t, testenv.MariaDB))
	s.db.Exec(t, `CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, a INT) WITH SYSTEM VERSIONING;
		INSERT INTO shop.item VALUES (1, 0), (2, 0); UPDATE shop.item SET a = 1`)
	s.startMirror()
	s.awaitMirror(`map[1:{"a":1,"id":1} 2:{"a":1,"id":2}]`)
	s.db.Exec(t, `INSERT INTO shop.item VALUES (3, 0); UPDATE shop.item SET a = 2; DELETE FROM shop.item WHERE id = 1;
		SET binlog_row_image = MINIMAL; REPLACE INTO shop.item VALUES (2, 5); UPDATE shop.item SET id = 4 WHERE id = 3;
		SET binlog_row_image = FULL`)
	s.awaitMirror(`map[2:{"a":5,"id":2} 4:{"a":2,"id":4}]`)
	s.db.Exec(t, "DELETE FROM shop.item")
	s.awaitMirror("map[]")
}

// TestLiveMapExample builds examples/livemap, and runs it as its comment says.
func TestLiveMapExample(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, `CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, name TEXT, qty INT);
		INSERT INTO shop.item VALUES (7, 'nut', 1)`)
	s.configureMirror()
	s.start("tail", "mirror")
	program := testenv.BuildProgram(t, "../../examples/livemap")
	example := testenv.StartCommand(t, exec.Command(program, s.brokers, s.currencyTopic))
	example.WaitLog(t, "map[7:{nut 1}]")
	s.db.Exec(t, "UPDATE shop.item SET id = 8, qty = 2; INSERT INTO shop.item VALUES (9, 'bolt', 5)")
	example.WaitLog(t, "map[8:{nut 2} 9:{bolt 5}]")
	s.db.Exec(t, "TRUNCATE shop.item; INSERT INTO shop.item VALUES (1, 'new', 0)")
	example.WaitLog(t, "map[1:{new 0}]")
	example.Signal(os.Interrupt)
	if err := example.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}

// TestMirrorStopsAtARowThatIsTooLarge also follows the remedy in the error, and checks that the rest of the transaction then arrives.
func TestMirrorStopsAtARowThatIsTooLarge(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, name TEXT)")
	s.configureMirror()
	usualArgs := s.args["mirror"]
	s.args["mirror"] = append(slices.Clone(usualArgs), "-X", "message.max.bytes=20000")
	s.start("tail")
	// During a snapshot the row would be held back, and stored under another key.
	s.processes["tail"].WaitLog(t, "snapshot finished")
	s.db.Exec(t, "INSERT INTO shop.item VALUES (1, 'a'), (2, REPEAT('x', 30000)), (3, 'c')")
	s.start("mirror")
	if p := s.processes["mirror"]; p.Wait() == nil || !strings.Contains(p.Stderr(), `key "2"`) {
		t.Fatalf("the mirror said %s", p.Stderr())
	}
	s.db.Exec(t, "UPDATE shop.item SET name = 'b' WHERE id = 2")
	s.args["mirror"] = usualArgs
	s.start("mirror")
	testenv.Eventually(t, func() error {
		rows := map[string]string{}
		for _, r := range testenv.ReadTopic(t, s.brokers, s.currencyTopic) {
			rows[string(r.Key)] = string(r.Value)
		}
		if got := fmt.Sprint(rows); got != `map[1:{"id":1,"name":"a"} 2:{"id":2,"name":"b"} 3:{"id":3,"name":"c"}]` {
			return fmt.Errorf("the topic has %.200s", got)
		}
		return nil
	})
}
