package options

import (
	"strings"
	"testing"
)

func TestProducerOverrideThatDiffersFromAnOption(t *testing.T) {
	for _, test := range []struct{ setting, value, flag string }{
		{"bootstrap.servers", "other:9092", "--kafka.bootstrap.servers=kafka.example:9092"},
		{"max.request.size", "5000", "--kafka.message.max.bytes=7000"},
		{"ssl.key.password", secret, "--kafka.ssl.key.password=" + secret + "2"},
		{hostCheckSetting, "", "--kafka." + hostCheckSetting + "=https"},
	} {
		property := producerPrefix + test.setting
		file := writeFile(t, baseConnector+property+"="+test.value)
		args := []string{"--debezium", file, "--kafka.metadata.broker.list=kafka.example:9092", test.flag}
		option, _, _ := strings.Cut(test.flag, "=")
		_, err := ParseTail(args, nil)
		expectError(t, err, property+": it differs from "+option)
		expectError(t, err, "--debezium."+property+"=")

		unset := parse(t, append(args, "--debezium."+property+"=")).Tailer.Kafka
		expectEqual(t, unset, parse(t, append([]string{"--debezium", writeFile(t, baseConnector)}, args[2:]...)).Tailer.Kafka)
	}
}

func TestProducerOverrideThatAgrees(t *testing.T) {
	file := writeFile(t, baseConnector+`producer.override.bootstrap.servers=b:1, a:1
producer.override.max.request.size=${env:SIZE}
producer.override.linger.ms=7
producer.override.`+hostCheckSetting+`=https`)
	flags := " --kafka.message.max.bytes=5000 --kafka.linger.ms= --debezium.producer.override." + hostCheckSetting + "="
	for more, brokers := range map[string]string{"": "b:1,a:1", " --kafka.metadata.broker.list=a:1,b:1": "a:1,b:1"} {
		got := parseLine(t, "--debezium "+file+flags+more, "SIZE=5000").Tailer.Kafka
		expectEqual(t, got.Brokers, brokers)
		expectEqual(t, got.Settings, map[string]string{"message.max.bytes": "5000", "linger.ms": "7"})
	}
}

func TestPartitionersWithDebeziumsFormat(t *testing.T) {
	for _, start := range []string{"--debezium " + writeFile(t, baseConnector), "--format debezium --debezium.topic.prefix shop --producer kafka"} {
		start += " --kafka.bootstrap.servers k:1 "
		for _, flag := range []string{"--kafka.partitioner.class com.a.Mine", "--kafka.partitioner.ignore.keys true", "--kafka.partitioner random"} {
			_, err := ParseTail(strings.Fields(start+flag), nil)
			expectError(t, err, strings.Fields(flag)[0]+" is not supported")
		}
		tail := parseLine(t, start+"--kafka.partitioner.ignore.keys FALSE --kafka.partitioner.class "+partitioners["partitioner.class"])
		expectNotes(t, tail.Notes)
	}
}
