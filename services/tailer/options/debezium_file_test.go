package options

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// baseConnector has the properties that every connector needs.
const baseConnector = `connector.class=io.debezium.connector.mysql.MySqlConnector
topic.prefix=shop
database.hostname=db.example
database.user=cdc
database.password=` + secret + "\n"

// connectorArgs returns the arguments for a connector's file with this content.
func connectorArgs(t *testing.T, content string, flags ...string) []string {
	return append([]string{"--debezium", writeFile(t, content), "--kafka.bootstrap.servers=kafka.example:9092"}, flags...)
}

func TestFormsOfAConnectorsFile(t *testing.T) {
	const config = `"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": "shop", "database.hostname": "db.example",
		"database.port": 3307, "database.user": "cdc", "database.password": "pâss\\word ", "tasks.max.enforce": true, "transforms": null`
	const properties = `# Orders
name = orders
connector.class: io.debezium.connector.mysql.MySqlConnector
topic.prefix shop
database.hostname=db.\
    example
database.port=3307` + " \n" + `database.user=cdc
database.password=p\u00e2ss\\word ` + "\n"
	savedAs := map[string]func(string) string{
		"plain": strings.Clone,
		"BOM":   func(text string) string { return "\uFEFF" + text },
		"CRLF":  func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
	}
	for form, content := range map[string]string{
		"properties": properties,
		"request":    "\n" + `{"name": "orders", "config": {` + config + `}}`,
		"config":     `{"name": "orders", ` + config + `}`,
		"reply":      `{"name": "orders", "config": {"name": "orders", ` + config + `}, "tasks": [{"connector": "orders", "task": 0}], "type": "source"}`,
	} {
		for encoding, save := range savedAs {
			t.Run(form+" "+encoding, func(t *testing.T) {
				cfg := parse(t, connectorArgs(t, save(content))).Tailer
				expectEqual(t, []string{cfg.ClientID, cfg.Source.Addrs[0], cfg.Source.User, cfg.Source.Password},
					[]string{"debezium.shop.orders", "db.example:3307", "cdc", `pâss\word `})
			})
		}
	}
}

func TestFaultyConnectorFiles(t *testing.T) {
	for content, want := range map[string]string{
		"# nothing\n": "has no properties",
		"{\n\"database.password\": " + secret + "}":      "line 2: this is not valid JSON",
		"{\"a\": 1,\n// why\n\"b\": 2}":                  "line 2: this is not valid JSON",
		`{"name": "a"`:                                   "line 1: this is not valid JSON",
		"// why\n{\n\"a\": 1}":                           "line 1: this is not valid JSON",
		`["a", "b"]`:                                     "must hold one connector",
		`{"error_code": 404, "message": "not found"}`:    "holds an error from Kafka Connect's REST API",
		`{"table.include.list": ["a", "b"]}`:             `"table.include.list" must be a string, a number or a boolean`,
		`{"name": "a", "config": {"name": "b"}}`:         "has two names",
		`{"config": {}, "column.exclude.list": "a.b.c"}`: `has "column.exclude.list" outside config`,
		`{"config": {}, "initial_state": "STOPPED"}`:     "initial_state is not supported",
		"apiVersion: kafka.strimzi.io/v1\nkind: X":       "is a Kubernetes resource",
		"debezium.source.connector.class=MySqlConnector": "is Debezium Server's",
		"database.password=" + secret + "\xe9":           "the value of database.password is not UTF-8",
		"a\x00=\x00b\x00":                                "is not UTF-8 text",
		baseConnector + secret + "\n":                    "is not name=value",
		baseConnector + secret + "! x\n":                 "is not name=value",
		"topic.prefix=a\ndatabase.password=\\u" + secret: "line 2: expected name=value",
	} {
		_, err := ParseTail(connectorArgs(t, content), nil)
		expectError(t, err, want)
	}
	for path, want := range map[string]string{
		"": "--debezium is empty", "missing.json": "no such file", `{"database.password":"` + secret + `"}`: "not its content",
	} {
		_, err := ParseTail([]string{"--debezium=" + path}, nil)
		expectError(t, err, want)
	}
}

func TestPlaceholders(t *testing.T) {
	secrets := writeFile(t, "user=reader\npassword="+secret+"\n")
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "pw"), []byte(secret), 0o600); err != nil {
		t.Fatal(err)
	}
	const alias = "\nconfig.providers.vars.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider"
	environ := []string{"PW=" + secret, "AGAIN=${env:PW}"}
	for text, want := range map[string]string{
		"${file:" + secrets + ":password}":         secret,
		"${env:PW}":                                secret,
		"${directory:" + folder + ":pw}":           secret,
		"${vars:PW}" + alias:                       secret,
		"${file:" + secrets + ":user}-${env:PW}-1": "reader-" + secret + "-1",
		"${env:AGAIN}":                             "${env:PW}",
		"a${b}c:$d":                                "a${b}c:$d",
	} {
		expectEqual(t, parse(t, connectorArgs(t, baseConnector+"database.password="+text), environ...).Tailer.Source.Password, want)
	}
	for text, want := range map[string]string{
		"${vault:db:" + secret + "}":       "database.password: the config provider of ${vault:…} is not supported",
		"${env:UNSET}":                     `the environment variable "UNSET" is not set`,
		"${file:" + secrets + ":other}":    `has no property "other"`,
		"${file:" + secrets + "}":          "needs a path and a key",
		"${file:/missing:password}":        "no such file",
		"${directory:" + folder + ":../x}": "directly in PATH",
	} {
		_, err := ParseTail(connectorArgs(t, baseConnector+"database.password="+text), environ)
		expectError(t, err, want)
	}

	// A placeholder that is overridden or unused need not be resolved, and a secret's file has none.
	const unresolvable = baseConnector + "database.password=${vault:a:b}\nschema.history.internal.producer.sasl.jaas.config=${vault:a:c}"
	for _, flag := range []string{"--password_file", "--debezium.database.password_file"} {
		expectEqual(t, parse(t, connectorArgs(t, unresolvable, flag, writeFile(t, "${a:b}"))).Tailer.Source.Password, "${a:b}")
	}
}
