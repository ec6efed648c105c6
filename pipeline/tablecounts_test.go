package pipeline_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// buildTableCounts builds examples/tablecounts, which is a separate module and so can use only the public API.
// It uses the race detector if this test does, so that the two builds share their compiled packages.
func buildTableCounts(t *testing.T) string {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	program := filepath.Join(t.TempDir(), "tablecounts")
	build := exec.CommandContext(t.Context(), "go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-ldflags=-w", "-o", program, ".")
	build.Dir = "../examples/tablecounts"
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build examples/tablecounts: %v\n%s\nAfter a change of dependencies, run `go mod tidy` in that folder.", err, output)
	}
	return program
}

func TestExampleModuleCountsExactlyOnceThroughAKill(t *testing.T) {
	t.Parallel()
	const partitions = 2
	program := buildTableCounts(t)
	brokers := testenv.Kafka(t)
	client := testenv.KafkaClient(t, brokers)
	input := testenv.Name("maxwell")
	counts := testenv.Name("table-counts") // the example uses this name for its state topic and for its group
	testenv.CreateTopic(t, brokers, input, partitions)

	start := func() *testenv.Process {
		return testenv.StartCommand(t, exec.Command(program, brokers, input, counts))
	}
	want := map[string]int{}
	sendChanges := func() {
		var records []kafka.Record
		for i, table := range []string{"item", "customer", "invoice", "stock"} {
			for _, kind := range slices.Repeat([]string{"insert", "update", "delete", "table-alter"}, 50*(i+1)) {
				message := fmt.Appendf(nil, `{"database":"shop","table":%q,"type":%q,"data":{"id":1}}`, table, kind)
				records = append(records, kafka.Record{Topic: input, Key: []byte(table), Value: message})
				if kind != "table-alter" {
					want["shop."+table]++
				}
			}
		}
		if err := client.Send(t.Context(), records...); err != nil {
			t.Fatal(err)
		}
	}
	// Once the group's offsets are at the end, the counts are final: a lost state makes them low, and a repeated record high.
	checkCounts := func() {
		t.Helper()
		testenv.Eventually(t, func() error {
			ends, err := client.EndOffsets(t.Context(), input, partitions)
			if err != nil {
				return err
			}
			committed, err := client.StableOffsets(t.Context(), counts, input, partitions)
			if err == nil && !kafka.Reached(committed, ends) {
				return fmt.Errorf("the group is at %v, and the input ends at %v", committed, ends)
			}
			return err
		})
		got := map[string]int{}
		for _, record := range testenv.ReadTopic(t, brokers, counts) {
			count, err := strconv.Atoi(string(record.Value))
			if err != nil {
				t.Fatal(err)
			}
			got[string(record.Key)] = count
		}
		if !maps.Equal(got, want) {
			t.Fatalf("the counts are %v, want %v", got, want)
		}
	}

	first := start()
	sendChanges()
	checkCounts()
	sendChanges() // the kill comes before, during or after the commit of these
	first.Kill()
	sendChanges()

	second := start()
	checkCounts()
	if err := second.Stop(); err != nil {
		t.Errorf("stopping: %v", err)
	}
}
