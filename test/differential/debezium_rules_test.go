//go:build peers

package differential

import (
	"strings"
	"testing"
)

const (
	// rulesColumns has text of each kind, then what only truncation reaches, then a column that is left out.
	rulesColumns = `(id INT PRIMARY KEY,
		t_short VARCHAR(3), t_name VARCHAR(20), t_one CHAR, t_padded CHAR(10), t_national NATIONAL VARCHAR(12),
		t_latin VARCHAR(200) CHARACTER SET latin1, t_default VARCHAR(20) DEFAULT 'defaulted', t_required VARCHAR(20) NOT NULL DEFAULT 'defaulted',
		t_text TEXT, t_sized TEXT(9), t_long LONGTEXT, t_enum ENUM('abcdefgh', 'b'), t_set SET('abcdefgh', 'b', 'c', 'd', 'e'),
		doc JSON, fixed BINARY(10), tiny BINARY(2), bytes BLOB, price DECIMAL(20, 2), bits BIT(64), at TIMESTAMP NULL, at3 TIMESTAMP(3) NULL,
		secret INT)`
	rulesRows = `INSERT INTO %s VALUES (1, 'abc', 'héllo😀 w', 'a', 'abcdefgh ', 'abcdefgh', 'héllo wörld', 'abcdefgh', '',
			CONCAT('a', CHAR(0), '😀bcdefgh'), 'abcdefgh', REPEAT('é', 40000), 'abcdefgh', 'abcdefgh,b',
			'["abcdefgh"]', 'abcdefgh', 'ab', 'abcdefgh', 123456789012345678, x'0102030405060708', '2020-01-02 03:04:05', '2020-01-02 03:04:05', 7);
		INSERT INTO %s (id, t_default) VALUES (2, NULL);`
)

// onRulesTables repeats statements for one table for each kind of rule.
func onRulesTables(database, statements string) (script string) {
	for _, table := range []string{"stars", "v1", "v2", "cut"} {
		script += strings.ReplaceAll(statements, "%s", database+"."+table)
	}
	return script
}

func TestDebeziumRules(t *testing.T) {
	db, worker := newServer(t), startWorker(t)

	t.Run("masks", func(t *testing.T) {
		create := "CREATE TABLE %s " + rulesColumns + ";" + rulesRows
		db.Exec(t, "CREATE DATABASE early; CREATE DATABASE late;"+onRulesTables("early", create))
		masks := properties{
			"database.include.list":                        "steps,EARLY,late",
			"column.exclude.list":                          `.*\.secret`,
			"column.mask.with.4.chars":                     `.*\.stars\.t_.*`,
			"column.mask.hash.SHA-256.with.salt.pép.per":   `.*\.v1\.t_.*`,
			"column.mask.hash.v2.SHA-512.with.salt.pepper": `.*\.v[12]\.t_.*`,
			"column.truncate.to.7.chars":                   `.*\.cut\..*`,
		}
		pairs := []*connectorPair{
			startConnectorPair(t, worker, db, withoutNotices, masks),
			startConnectorPair(t, worker, db, withoutNotices, masks, properties{
				"skip.messages.without.change": "true", "binary.handling.mode": "hex", "decimal.handling.mode": "string",
				"column.propagate.source.type": `.*\.(stars|cut)\..*`,
			}),
		}
		for _, p := range pairs {
			p.expectSame(t, 8)
		}
		db.Exec(t, onRulesTables("late", create)+onRulesTables("early", `
			UPDATE %s SET secret = 8; UPDATE %s SET t_text = CONCAT(t_text, 'z'); UPDATE %s SET t_name = NULL; UPDATE %s SET t_name = 'new';
			UPDATE %s SET id = 3 WHERE id = 1; DELETE FROM %s;`))
		for _, p := range pairs {
			p.expectSame(t, 30)
		}
	})

	t.Run("keys and lists", func(t *testing.T) {
		db.Exec(t, `CREATE DATABASE shop;
			CREATE TABLE shop.user_1 (email VARCHAR(40) PRIMARY KEY, note TEXT, unlisted INT);
			CREATE TABLE shop.User_22 (code VARCHAR(40) NOT NULL UNIQUE, note TEXT);
			CREATE TABLE shop.user_3 (id INT PRIMARY KEY, region VARCHAR(9), note TEXT);
			CREATE TABLE shop.user_4 (id INT PRIMARY KEY, unlisted INT);
			CREATE TABLE shop.user_123 (id INT PRIMARY KEY);
			INSERT INTO shop.user_1 VALUES ('ann@example.com', 'a', 1); INSERT INTO shop.User_22 VALUES ('abcdef', 'a');
			INSERT INTO shop.user_123 VALUES (1)`)
		p := startConnectorPair(t, worker, db, withoutNotices, properties{
			"table.include.list":                  `steps.done, shop\.user_\d{1\,2}`,
			"column.include.list":                 `steps.*,.*\.(email|code|region|note)`,
			"message.key.columns":                 "shop.user_3:region,id",
			"column.mask.hash.MD5.with.salt.salt": "shop.user_1.email",
			"column.truncate.to.2.chars":          "shop.user_22.code",
			"column.mask.with.0.chars":            "shop.user_3.region",
		})
		p.expectSame(t, 2)
		db.Exec(t, `UPDATE shop.user_1 SET email = 'bo@example.com'; UPDATE shop.User_22 SET code = 'abcxyz';
			INSERT INTO shop.user_3 VALUES (1, 'north', 'a'); UPDATE shop.user_3 SET region = 'south'; DELETE FROM shop.user_3;
			INSERT INTO shop.user_4 VALUES (1, 1); UPDATE shop.user_4 SET unlisted = 2; DELETE FROM shop.user_123`)
		p.expectSame(t, 14)
	})
}
