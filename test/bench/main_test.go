//go:build peers

package bench

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

var (
	measuresFlag = flag.String("measures", "all", "what to measure, with commas between; none only writes the report")
	whoFlag      = flag.String("who", "all", "contestants, with commas between: "+strings.Join(allPrograms, ", "))
	runs         = flag.Int("runs", 3, "runs of each contestant")
	scale        = flag.Float64("scale", 1, "multiplies the size of every workload")
	dirFlag      = flag.String("dir", "", "`folder` for the results and the prepared MySQL data")
	keep         = flag.Bool("keep", false, "keep the prepared MySQL data for later commands")
	source       = flag.String("source", "../..", "`folder` with the source of Heaviside")
	profile      = flag.String("profile", "", "`folder` for a CPU profile of the tailer on each backlog, taken in an extra run")
	docs         = flag.String("docs", "", "`folder` whose performance.md and performance.svg get the report")
	warmUpFor    = flag.Duration("warm-up", 25*time.Second, "how long a JVM drains a backlog before it is timed")
	window       = flag.Duration("window", 5*time.Second, "how long a JVM's drain, or a steady load, is timed")
	coreShare    = flag.Float64("core-share", 0, "share of a core to which the mirror and the listener are held; 0 is no limit")
)

var allPrograms = []string{heaviside, released, "maxwell", "debezium", "streams", confluentClient, franz}

// A measure is one entry of --measures.
type measure struct {
	name string
	run  func(*bench, *testing.T)
}

var measures = []measure{
	{"narrow", narrow.measure},
	{"single", single.measure},
	{"wide", wide.measure},
	{"snapshot", snapshot.measure},
	{"tenth", tenth.measure},
	{"tables", tables.measure},
	narrow.asConnector(connectorNarrow, schemalessJSON),
	narrow.asConnector(connectorSchemas, jsonWithSchemas),
	narrow.asConnector(connectorAvro, avroBinary),
	single.asConnector(connectorSingle, schemalessJSON),
	wide.asConnector(connectorWide, schemalessJSON),
	snapshot.asConnector(connectorSnapshot, schemalessJSON),
	tenth.asConnector(connectorTenth, jsonWithSchemas),
	tables.asConnector(connectorTables, jsonWithSchemas),
	{"mirror", (*bench).measureMirror},
	{"listener", (*bench).measureListener},
	{"map", (*bench).measureMap},
	{"visible", (*bench).measureVisibility},
	{"latency", (*bench).measureLatency},
	{"service", (*bench).measureService},
	{"cache", (*bench).measureCache},
	{"row", (*bench).measureRowDecoding},
	{"words", (*bench).measureWordCount},
}

// bench is the state that the measures share.
type bench struct {
	results *results
	brokers string
}

func TestBench(t *testing.T) {
	names := []string{"none"}
	for _, m := range measures {
		names = append(names, m.name)
	}
	checkList(t, "measures", *measuresFlag, names)
	checkList(t, "who", *whoFlag, allPrograms)
	if *runs < 1 || *scale <= 0 || *coreShare < 0 || *dirFlag == "" {
		t.Fatal("--runs and --scale must be above zero, --core-share must not be below it, and --dir must name a folder")
	}
	must(t, os.MkdirAll(resultsPath(), 0o700))
	earlier, err := loadResults(resultsPath("results.json"))
	must(t, err)
	b := &bench{results: earlier}
	if *measuresFlag != "none" {
		b.brokers = startKafka(t)
	}
	if isSelected(*measuresFlag, "latency") || isSelected(*measuresFlag, "service") || isSelected(*measuresFlag, "visible") {
		t.Run("warm up", func(t *testing.T) { warmTransactions(t, b.brokers) })
	}
	for _, m := range measures {
		if isSelected(*measuresFlag, m.name) {
			b.results.Machine, b.results.Scale = machine(), *scale
			began := time.Now()
			t.Run(m.name, func(t *testing.T) { m.run(b, t) })
			fmt.Printf("%s took %s\n", m.name, time.Since(began).Round(time.Second))
		}
	}
	b.report(t)
}

func (b *bench) report(t *testing.T) {
	report := b.results.markdown()
	chart := []byte(b.results.chart())
	must(t, os.WriteFile(resultsPath("performance.md"), []byte(report), 0o600))
	must(t, os.WriteFile(resultsPath("performance.svg"), chart, 0o600))
	fmt.Println("The report is", resultsPath("performance.md"))
	if *docs == "" {
		return
	}
	path := filepath.Join(*docs, "performance.md")
	page, err := os.ReadFile(path)
	must(t, err)
	filled, err := insertReport(string(page), report)
	must(t, err)
	must(t, os.WriteFile(path, []byte(filled), 0o644))
	must(t, os.WriteFile(filepath.Join(*docs, "performance.svg"), chart, 0o644))
}

// resultsPath returns a path in the folder for this --scale. Each scale, and each --core-share, has its own results and data.
func resultsPath(elem ...string) string {
	folder := fmt.Sprint("scale-", *scale)
	if *coreShare > 0 {
		folder += fmt.Sprint("-core-share-", *coreShare)
	}
	return filepath.Join(*dirFlag, folder, filepath.Join(elem...))
}

// isSelected reports whether a flag's list, which is "all" or names with commas between, includes name.
func isSelected(list, name string) bool {
	return list == "all" || slices.Contains(strings.Split(list, ","), name)
}

func checkList(t *testing.T, flag, list string, known []string) {
	for name := range strings.SplitSeq(list, ",") {
		if list != "all" && !slices.Contains(known, name) {
			t.Fatalf("--%s has no %q; choose from %s", flag, name, strings.Join(known, ", "))
		}
	}
}

// scaled returns n times --scale, in whole thousands.
func scaled(n int) int { return max(int(float64(n)**scale)/1000, 1) * 1000 }

// A setting is one configuration of a peer.
type setting string

const (
	defaults setting = "defaults"
	tuned    setting = "tuned"
)

// A contestant is one program with one setting. Only peers have a setting.
type contestant struct {
	name    string
	setting setting
	run     func(*testing.T) figures
}

func (c contestant) String() string {
	if c.setting == "" {
		return c.name
	}
	return c.name + ", " + string(c.setting)
}

// bothSettings returns two contestants for a peer: one with its defaults, and one tuned.
func bothSettings(name string, run func(*testing.T, setting) figures) []contestant {
	return []contestant{
		{name, defaults, func(t *testing.T) figures { return run(t, defaults) }},
		{name, tuned, func(t *testing.T) figures { return run(t, tuned) }},
	}
}

// compete runs the contestants in turn, for --runs rounds, and replaces their earlier results. Taking turns spreads
// any drift in the machine's speed over all of them. After the first round, a peer keeps only the setting with the better rankBy figure.
func (b *bench) compete(t *testing.T, measure, rankBy string, contestants ...contestant) {
	contestants = slices.DeleteFunc(contestants, func(c contestant) bool {
		return slices.Contains(allPrograms, c.name) && !isSelected(*whoFlag, c.name)
	})
	for _, c := range contestants {
		delete(b.results.Runs[measure], c.String())
	}
	for range *runs {
		for _, c := range contestants {
			t.Run(c.String(), func(t *testing.T) { b.record(t, measure, c.String(), c.run(t)) })
		}
		contestants = slices.DeleteFunc(contestants, func(c contestant) bool {
			best, _ := b.results.best(measure, rankBy, c.name) // empty if every run failed
			return c.String() != best
		})
	}
}

// forget drops a program's earlier results for a measure that compete does not know about, unless --who leaves the program out.
func (b *bench) forget(measure, program string) {
	if !slices.Contains(allPrograms, program) || isSelected(*whoFlag, program) {
		delete(b.results.Runs[measure], program)
	}
}

// record prints the figures of one run, and saves them with the other results.
func (b *bench) record(t *testing.T, measure, contestant string, measured figures) {
	line := fmt.Sprintf("%-17s %-20s", measure, contestant)
	for _, name := range slices.Sorted(maps.Keys(measured)) {
		line += fmt.Sprintf("  %s %s;", formatNumber(measured[name]), name)
	}
	fmt.Println(strings.TrimSuffix(line, ";"))
	b.results.add(measure, contestant, measured)
	must(t, b.results.save(resultsPath("results.json")))
}

func machine() string {
	return fmt.Sprintf("%d cores of %s, %.0f GiB, %s", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"),
		mebibytes(procField("/proc/meminfo", "MemTotal"))/1024, runtime.Version())
}

// await polls until done returns true. It fails the test after waitTimeout times any --scale above 1, or if the process, which may be nil, ends.
func await(t *testing.T, process *testenv.Process, interval time.Duration, done func() bool) {
	t.Helper()
	timeout := time.Duration(float64(waitTimeout) * max(*scale, 1))
	for began := time.Now(); !done(); time.Sleep(interval) {
		if process != nil && process.Exited() {
			t.Fatalf("the process ended: %v", process.Wait())
		}
		if time.Since(began) > timeout {
			t.Fatalf("not done after %s", timeout)
		}
	}
}

const waitTimeout = 150 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
