//go:build peers

package differential

import (
	"testing"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

const envelopeTables = "CREATE DATABASE `my-shop`; USE `my-shop`;" +
	"CREATE TABLE `1 it_em` (id INT PRIMARY KEY, `2a-b_é` VARCHAR(9));" +
	`CREATE TABLE pair (a INT, b VARCHAR(9), c INT, PRIMARY KEY (b, a));
	CREATE TABLE keyless (a INT, b INT);
	CREATE TABLE plain (a INT) ENGINE=MyISAM;
	CREATE DATABASE other; CREATE TABLE other.unseen (a INT);
	INSERT INTO steps.done VALUES ('first')`

const envelopeWrites = "USE `my-shop`; TRUNCATE plain; TRUNCATE other.unseen; INSERT INTO `1 it_em` VALUES (1, 'é😀');" +
	`BEGIN;
	INSERT INTO keyless VALUES (1, 2), (3, 4);
	INSERT INTO pair VALUES (1, 'x', 3), (4, 'y"', 6);
	INSERT INTO other.unseen VALUES (1);
	UPDATE pair SET a = a + 1;
	UPDATE pair SET c = c + 1;
	DELETE FROM keyless WHERE a = 1;
	UPDATE keyless SET a = 9;` +
	"INSERT INTO `1 it_em` VALUES (2, NULL);" +
	`DO SLEEP(1);
	COMMIT;
	INSERT INTO other.unseen VALUES (2);
	INSERT INTO plain VALUES (1);
	CREATE TABLE made SELECT 1 AS a;
	DELETE FROM pair`

// markerDifferences returns the differences in a server's BEGIN and END markers. They show in a transaction that lasts over a second.
func markerDifferences(t *testing.T, db *testenv.Server) []difference {
	if hasMySQLGTIDs(t, db) {
		return nil
	}
	const why = "Debezium gives a marker the time of an earlier event, and Heaviside that of the BEGIN or the commit"
	return []difference{ignoring(why, `("data_collections":null|\]),"ts_ms":\d+`)}
}

// hasMySQLGTIDs reports whether the binlog has the kind of GTID that comes with the time of the commit.
func hasMySQLGTIDs(t *testing.T, db *testenv.Server) (has bool) {
	if db.Flavor != testenv.MariaDB {
		must(t, db.DB.QueryRow("SELECT @@gtid_mode = 'ON'").Scan(&has))
	}
	return has
}

// onDebeziumServers runs a test on each kind of server whose binlog describes a transaction in its own way.
func onDebeziumServers(t *testing.T, test func(*testing.T, *peer.Connect, *testenv.Server)) {
	worker := startWorker(t)
	for _, server := range []struct {
		name   string
		flavor testenv.Flavor
		flags  []string
	}{
		{"MySQL", testenv.MySQL84, []string{"--binlog-rows-query-log-events=ON"}},
		{"MySQL with GTIDs", testenv.MySQL84, []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}},
		{"MariaDB", testenv.MariaDB, nil},
	} {
		t.Run(server.name, func(t *testing.T) { test(t, worker, newServerOf(t, server.flavor, server.flags...)) })
	}
}

func TestDebeziumEnvelope(t *testing.T) {
	common := properties{"include.schema.changes": "false", "database.exclude.list": "other"}
	configs := map[string]properties{
		"defaults":     {},
		"transactions": {"provide.transaction.metadata": "true", "skipped.operations": "none", "include.query": "true"},
		"skipping": {
			"provide.transaction.metadata": "true", "skipped.operations": "d,t", "tombstones.on.delete": "false",
			"skip.messages.without.change": "true", "column.exclude.list": ".*pair.c", "extended.headers.enabled": "false",
		},
		"keys": {
			"message.key.columns": "my-shop.keyless:b,a;(.*).pair:C", "topic.delimiter": "_",
			"schema.name.adjustment.mode": "avro", "field.name.adjustment.mode": "avro",
		},
		"escapes": {"schema.name.adjustment.mode": "avro_unicode", "field.name.adjustment.mode": "avro_unicode"},
	}
	onDebeziumServers(t, func(t *testing.T, worker *peer.Connect, db *testenv.Server) {
		db.Exec(t, envelopeTables)
		pairs := map[string]*connectorPair{}
		for name, config := range configs {
			pairs[name] = launchConnectorPair(t, worker, db, common, config)
		}
		for _, pair := range pairs {
			pair.awaitStart(t)
		}
		db.Exec(t, envelopeWrites)
		for name, pair := range pairs {
			t.Run(name, func(t *testing.T) {
				var allowed []difference
				if configs[name]["provide.transaction.metadata"] != "" {
					allowed = markerDifferences(t, db)
				}
				pair.expectSame(t, 12, allowed...)
			})
		}
	})
}
