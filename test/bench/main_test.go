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
	whoFlag      = flag.String("who", "all", "contestants, with commas between: "+strings.Join(everyone, ", "))
	runs         = flag.Int("runs", 3, "runs of each contestant")
	scale        = flag.Float64("scale", 1, "multiplies the size of every workload")
	dirFlag      = flag.String("dir", "", "`folder` for the results and the prepared MySQL data")
	keep         = flag.Bool("keep", false, "keep the prepared MySQL data for later commands")
	source       = flag.String("source", "../..", "`folder` with the source of Heaviside")
	profile      = flag.String("profile", "", "`folder` for a CPU profile of the tailer on each backlog, taken in an extra run")
	docs         = flag.String("docs", "", "`folder` whose performance.md and performance.svg get the report")
	warmUpFor    = flag.Duration("warm-up", 10*time.Second, "how long a JVM drains a backlog before it is timed")
	window       = flag.Duration("window", 5*time.Second, "how long a JVM's drain, or a steady load, is timed")
)

var everyone = []string{ours, "maxwell", "debezium", "streams", confluentClient, franz}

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
	{"latency", (*bench).latency},
	{"service", (*bench).service},
	{"cache", (*bench).cache},
	{"row", (*bench).row},
	{"words", (*bench).words},
}

// bench is what the measures share.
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
	checkList(t, "who", *whoFlag, everyone)
	if *runs < 1 || *scale <= 0 || *dirFlag == "" {
		t.Fatal("--runs and --scale must be above zero, and --dir must name a folder")
	}
	check(t, os.MkdirAll(folder(), 0o700))
	earlier, err := loadResults(folder("results.json"))
	check(t, err)
	b := &bench{results: earlier}
	if *measuresFlag != "none" {
		b.brokers = startKafka(t)
	}
	if listed(*measuresFlag, "latency") || listed(*measuresFlag, "service") {
		t.Run("warm up", func(t *testing.T) { warmTransactions(t, b.brokers) })
	}
	for _, m := range measures {
		if listed(*measuresFlag, m.name) {
			b.results.Machine, b.results.Scale = machine(), *scale
			began := time.Now()
			t.Run(m.name, func(t *testing.T) { m.run(b, t) })
			fmt.Printf("%s took %s\n", m.name, time.Since(began).Round(time.Second))
		}
	}
	b.report(t)
}

func (b *bench) report(t *testing.T) {
	report, chart := b.results.markdown(), []byte(b.results.chart())
	check(t, os.WriteFile(folder("performance.md"), []byte(report), 0o600))
	check(t, os.WriteFile(folder("performance.svg"), chart, 0o600))
	fmt.Println("The report is", folder("performance.md"))
	if *docs == "" {
		return
	}
	path := filepath.Join(*docs, "performance.md")
	page, err := os.ReadFile(path)
	check(t, err)
	filled, err := fill(string(page), report)
	check(t, err)
	check(t, os.WriteFile(path, []byte(filled), 0o644))
	check(t, os.WriteFile(filepath.Join(*docs, "performance.svg"), chart, 0o644))
}

// folder names a file among those of this scale.
func folder(elem ...string) string {
	return filepath.Join(*dirFlag, fmt.Sprint("scale-", *scale), filepath.Join(elem...))
}

func listed(list, name string) bool {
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

// A contestant is one program with one set of settings. Only peers have more than one.
type contestant struct {
	name, setting string
	run           func(*testing.T) figures
}

func (c contestant) String() string { return strings.TrimSuffix(c.name+", "+c.setting, ", ") }

// bothSettings enters a peer with its defaults and tuned.
func bothSettings(name string, run func(t *testing.T, tuned bool) figures) []contestant {
	return []contestant{
		{name, "defaults", func(t *testing.T) figures { return run(t, false) }},
		{name, "tuned", func(t *testing.T) figures { return run(t, true) }},
	}
}

// compete runs the contestants in turn, round after round, in place of their
// earlier results. After the first round a peer keeps only its better setting.
func (b *bench) compete(t *testing.T, measure, by string, field ...contestant) {
	field = slices.DeleteFunc(field, func(c contestant) bool {
		return slices.Contains(everyone, c.name) && !listed(*whoFlag, c.name)
	})
	for _, c := range field {
		delete(b.results.Runs[measure], c.String())
	}
	for range *runs {
		for _, c := range field {
			t.Run(c.String(), func(t *testing.T) { b.record(t, measure, c.String(), c.run(t)) })
		}
		field = slices.DeleteFunc(field, func(c contestant) bool {
			best, _ := b.results.best(measure, by, c.name) // none if every run failed
			return c.String() != best
		})
	}
}

func (b *bench) record(t *testing.T, measure, contestant string, f figures) {
	line := fmt.Sprintf("%-10s %-20s", measure, contestant)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		line += fmt.Sprintf("  %s %s;", number(f[name]), name)
	}
	fmt.Println(strings.TrimSuffix(line, ";"))
	b.results.add(measure, contestant, f)
	check(t, b.results.save(folder("results.json")))
}

func machine() string {
	return fmt.Sprintf("%d cores of %s, %.0f GiB, %s", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"),
		mebibytes(procField("/proc/meminfo", "MemTotal"))/1024, runtime.Version())
}

// await polls until done, and fails if p ends or the wait is hopeless. p may be nil.
func await(t *testing.T, p *testenv.Process, every time.Duration, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(every) {
		if p != nil && p.Exited() {
			t.Fatalf("the process ended: %v", p.Wait())
		}
		if time.Since(began) > patience {
			t.Fatalf("not done after %s", patience)
		}
	}
}

const patience = 150 * time.Second

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
