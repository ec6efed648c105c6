//go:build peers

package bench

import (
	"testing"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// cdcPeers are the other change-data-capture programs, which the tailer is compared with.
var cdcPeers = []struct {
	name  string
	start func(*testing.T, job) *testenv.Process
}{
	{"maxwell", startMaxwell},
	{"debezium", startDebezium},
}

// tunedJVM has the collector with the best throughput, and a heap that is ample but not a quarter of the machine.
var tunedJVM = []string{"-XX:+UseParallelGC", "-Xmx512m"}

// tunedForThroughput gives a Java producer the tailer's compression, and large batches. prefix goes before each setting's name.
func tunedForThroughput(prefix string) []string {
	return []string{prefix + "compression.type=lz4", prefix + "linger.ms=20", prefix + "batch.size=262144"}
}

// tunedProducer returns the settings of a Java producer that suit the job.
func (j job) tunedProducer(prefix string) []string {
	if j.lowLatency {
		return []string{prefix + "linger.ms=0", prefix + "acks=1"}
	}
	return tunedForThroughput(prefix)
}

func startMaxwell(t *testing.T, j job) *testenv.Process {
	schemaDatabase := testenv.Name("maxwell")
	options := append(peer.Options(j.db.Server, j.output.brokers, j.output.name), "schema_database="+schemaDatabase, peer.UnloggedState)
	var jvm []string
	if j.setting == tuned {
		jvm = tunedJVM
		options = append(options, j.tunedProducer("kafka.")...)
	}
	if !j.snapshot {
		return peer.Maxwell(t, jvm, j.db.from, options...)
	}
	process := peer.Maxwell(t, jvm, peer.End(t, j.db.Server), options...)
	process.WaitLog(t, "Binlog connected")
	request := "INSERT INTO " + schemaDatabase + ".bootstrap (database_name, table_name) VALUES ('bench', 't0')"
	j.db.Exec(t, "SET sql_log_bin = 0; "+request+"; SET sql_log_bin = 1")
	return process
}

// call makes an HTTP request, for a caller that does not need the response's body.
func call(method, url string) error {
	_, err := peer.Fetch(method, url, nil)
	return err
}
