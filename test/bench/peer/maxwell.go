package peer

import (
	"fmt"
	"os"
	"testing"

	"heaviside/test/testenv"
)

// Position is a binlog file and a byte offset in it, as Maxwell's init_position takes them.
type Position struct {
	File   string
	Offset uint64
}

// String returns the form that init_position takes.
func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Offset) }

// End returns the end of a MySQL 8.4 server's binlog.
func End(t testing.TB, db *testenv.Server) (p Position) {
	t.Helper()
	var unused string
	if err := db.DB.QueryRow("SHOW BINARY LOG STATUS").Scan(&p.File, &p.Offset, &unused, &unused, &unused); err != nil {
		t.Fatal(err)
	}
	return p
}

// Options returns the lines of a config.properties with which Maxwell, or Heaviside, streams from db to a Kafka topic.
func Options(db *testenv.Server, brokers, topic string) []string {
	return []string{
		"host=" + db.Host, fmt.Sprint("port=", db.Port), "user=" + db.User, "password=" + db.Password,
		"producer=kafka", "kafka.bootstrap.servers=" + brokers, "kafka_topic=" + topic,
	}
}

// UnloggedState is an option that keeps Maxwell's own writes out of a binlog that others read too.
const UnloggedState = "jdbc_options=sessionVariables=sql_log_bin=0"

// Maxwell starts Maxwell at a position. The position is required, because this version of Maxwell
// would look for the binlog's end with a statement that MySQL 8.4 no longer has.
func Maxwell(t testing.TB, jvm []string, from Position, options ...string) *testenv.Process {
	t.Helper()
	return start(t, os.Getenv("HEAVISIDE_MAXWELL_JAVA"), "maxwell", append(jvm, "com.zendesk.maxwell.Maxwell",
		"--config", Properties(t, options...), "--init_position", from.String()+":0")...)
}
