package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"heaviside/test/testenv"
)

// startMirror mirrors shop.item, and waits for its first snapshot.
func (s *stack) startMirror(tailerFlags ...string) {
	s.args["tail"][len(s.args["tail"])-1] = "shop.item"
	s.args["tail"] = append(s.args["tail"], tailerFlags...)
	s.args["mirror"] = []string{"shop.item", "--kafka", s.brokers, "--maxwell-topic", s.changes, "--position-topic", s.position, "--topic", s.currency}
	s.start("tail", "mirror")
	s.processes["tail"].WaitLog(s.t, "snapshot finished")
}

var periodColumns = regexp.MustCompile(`,"row_(start|end)":"[^"]*"`)

// awaitMirror waits until the mirrored rows, printed as a map, are as wanted.
func (s *stack) awaitMirror(want string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		rows := map[string]string{}
		for _, r := range testenv.ReadTopic(s.t, s.brokers, s.currency) {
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
	s.db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, body MEDIUMTEXT, n INT); INSERT INTO shop.item VALUES (1, 'old', 1)")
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
		SET binlog_row_image = MINIMAL; REPLACE INTO shop.item VALUES (2, 5); UPDATE shop.item SET id = 4 WHERE id = 3; SET binlog_row_image = FULL`)
	s.awaitMirror(`map[2:{"a":5,"id":2} 4:{"a":2,"id":4}]`)
	s.db.Exec(t, "DELETE FROM shop.item")
	s.awaitMirror("map[]")
}
