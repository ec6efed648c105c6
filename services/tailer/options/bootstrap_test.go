package options

import (
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/services/tailer/requests"
)

func TestBootstrap(t *testing.T) {
	file := writeFile(t, "user=u\nclient_id=c\njavascript=f.js\nkafka.acks=1\n")
	args := []string{"--config", file, "--database", "shop", "--table=item", "--where", "id > 1", "--comment", "why"}
	got, err := ParseBootstrap(args, nil)
	if err != nil {
		t.Fatal(err)
	}
	server := binlog.Source{Addrs: []string{"localhost:3306"}, User: "u", ReplicaID: binlog.DefaultReplicaID}
	expectEqual(t, got, &Bootstrap{
		Source: server, StateServer: server, SchemaDatabase: "maxwell", ClientID: "c",
		Request: requests.Request{Database: "shop", Table: "item", Where: "id > 1", Comment: "why"},
	})
	for line, want := range map[string]string{
		"--database shop": "--database and --table are required", "--abort x": "--abort is", "--abort 1 --monitor 2": "give one",
		"--kafka.acks=1": "see heaviside bootstrap --help",
	} {
		_, err := ParseBootstrap(strings.Fields(line), nil)
		expectError(t, err, want)
	}
}
