package history

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
)

// TestSnapshotsThatAreSpreadOverPartitions has steps of the form "PARTITION SYMBOL MARK" for a row,
// and "PARTITION start|complete MARK" for a marker. A marker says that there are two partitions, unless it ends in "/3".
func TestSnapshotsThatAreSpreadOverPartitions(t *testing.T) {
	for name, test := range map[string]struct{ steps, want string }{
		"one partition is far ahead": {
			"0 AAA c 1 1 1 end, 1 BBB c 1 2 1 end, 0 start s 1 1, 0 CCC s 1 1, 0 complete s 1 1 end, " +
				"1 OLD c 1 3 1 end, 1 start s 1 1, 1 BBB s 1 1, 1 complete s 1 1 end",
			"+AAA +BBB +CCC +OLD -AAA -OLD",
		},
		"it is a whole snapshot ahead": {
			"0 start s 1 1, 0 AAA s 1 1, 0 complete s 1 1 end, 0 start s 1 2, 0 AAA s 1 2, 0 complete s 1 2 end, " +
				"1 start s 1 1, 1 BBB s 1 1, 1 complete s 1 1 end, 1 start s 1 2, 1 CCC s 1 2, 1 complete s 1 2 end",
			"+AAA +BBB +CCC -BBB",
		},
		"a cancelled snapshot": {"0 AAA c 1 1 1 end, 0 start s 1 1, 1 start s 1 1, 0 complete s 1 1, 1 complete s 1 1", "+AAA"},
		"a start that expired": {"0 AAA c 1 1 1 end, 1 start s 1 1, 0 complete s 1 1 end, 1 complete s 1 1 end", "+AAA"},
		"a partition is added": {
			"0 AAA c 1 1 1 end, 0 start s 1 1, 1 start s 1 1, 0 complete s 1 1 end/3, 1 complete s 1 1 end/3, 2 AAA s 1 1", "+AAA",
		},
	} {
		detector := changeDetector{
			checkpoint: &checkpoint{Latest: map[int32]marks.Mark{}}, lastRates: map[string]lastRate{}, dirty: map[string]bool{},
		}
		for step := range strings.SplitSeq(test.steps, ", ") {
			m, err := decode("db", recordOfStep(step))
			if err != nil {
				t.Fatal(err)
			}
			if err := detector.apply(m); err != nil {
				t.Fatal(err)
			}
			// Each batch reads the checkpoint from MySQL again.
			text, _ := json.Marshal(detector.checkpoint)
			detector.checkpoint = new(checkpoint)
			if err := json.Unmarshal(text, detector.checkpoint); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for _, change := range detector.changes {
			got = append(got, map[bool]string{true: "-", false: "+"}[change.rate == ""]+change.symbol)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %s; want %s", name, got, test.want)
		}
	}
}

func recordOfStep(step string) *kafka.Record {
	fields := strings.SplitN(step, " ", 3)
	mark, partitions, hasGrown := strings.Cut(fields[2], "/")
	if !hasGrown {
		partitions = "2"
	}
	record := &kafka.Record{Partition: int32(step[0] - '0'), Headers: []kafka.Header{{Key: marks.Header, Value: []byte(mark)}}}
	messageType, members := "insert", data(fields[1], 1000)
	if fields[1] == "start" || fields[1] == "complete" {
		messageType, members = "bootstrap-"+fields[1], `"data":{}`
		record.Headers = append(record.Headers, kafka.Header{Key: marks.SpreadHeader, Value: []byte(partitions + " primary_key")})
	}
	record.Value = fmt.Appendf(nil, `{"database":"db","table":"currency","type":%q,"ts":1,%s}`, messageType, members)
	return record
}

func TestACascadeThatHasCopiesIsRefused(t *testing.T) {
	detector := changeDetector{lastRates: map[string]lastRate{"EUR": {rate: "0.9"}}, dirty: map[string]bool{}}
	cascade := changes.Message{Type: changes.CascadeDelete, Data: []changes.Member{{Name: []byte("symbol"), Value: []byte(`"EUR"`)}}, Spread: marks.Spread{Partitions: 2}}
	if err := detector.applyRow(&message{Message: cascade}); err == nil || len(detector.changes) > 0 {
		t.Errorf("got %v and the changes %v", err, detector.changes)
	}
}
