package options

import "testing"

func TestOfferedValuesAreAccepted(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, words := range valueWords {
		for _, word := range words {
			given := map[string]string{
				"producer": "kafka", "kafka.bootstrap.servers": "127.0.0.1:9092", "output_file": "out", "user": "u",
				"replication_host": "127.0.0.1", "replication_user": "u",
				"producer_partition_by": "column", "producer_partition_columns": "id", "producer_partition_by_fallback": "table",
			}
			if word == formatDebezium {
				given = map[string]string{"debezium.topic.prefix": "shop"}
			}
			given[name] = word
			var args []string
			for name, text := range given {
				args = append(args, "--"+name+"="+text)
			}
			if _, err := ParseTail(args, nil); err != nil {
				t.Errorf("--%s=%s: %v", name, word, err)
			}
		}
	}
}
