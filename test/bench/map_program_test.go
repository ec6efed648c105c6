//go:build peers

package bench

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"testing"
	"time"

	"heaviside/cache"
	"heaviside/cache/direct"
	"heaviside/cache/live"
	"heaviside/test/testenv"
)

// With this environment variable set to a route, the test binary is a program that keeps the items in a map.
// Its arguments are a DSN, or else brokers and a topic.
const mapRouteVariable = "BENCH_MAP_ROUTE"

// The program prints loadedLine, and then updatedLine once the last row has changed. At SIGUSR1 it prints a report.
const (
	loadedLine   = "loaded\n"
	updatedLine  = "updated\n"
	reportFormat = "checksum %d, heap %f MiB\n"
)

// item is a row of the table [items].
type item struct {
	ID        int64
	SKU, Name string
	Price     float64
	Qty       int32
	Active    bool
	Created   time.Time
}

func startMapProgram(t *testing.T, route string, args ...string) *testenv.Process {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), mapRouteVariable+"="+route)
	return testenv.StartCommand(t, cmd)
}

// runMapProgram returns only with an error.
func runMapProgram(route string, args []string) error {
	reportWanted := make(chan os.Signal, 1)
	signal.Notify(reportWanted, syscall.SIGUSR1)
	var rows iter.Seq2[int64, item]
	var err error
	switch route {
	case directRoute:
		rows, err = followItems(direct.Source{DSN: args[0]})
	case mirrorRoute:
		rows, err = followItems(cache.Mirrors{Brokers: args[0], Topic: args[1]})
	default:
		rows, err = loadPlainMap(args[0])
	}
	if err != nil {
		return err
	}
	fmt.Print(loadedLine)
	for {
		<-reportWanted
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		fmt.Printf(reportFormat, itemsChecksum(rows), float64(memory.HeapAlloc)/(1<<20))
	}
}

func followItems(source live.Source) (iter.Seq2[int64, item], error) {
	db := live.New(source)
	rows := live.Table[int64, item](db, items.name)
	if err := db.Start(context.Background()); err != nil {
		return nil, err
	}
	// Polling one row costs less than an OnChange, which would be given every row.
	last, _ := rows.Get(int64(rows.Len()))
	go func() {
		for now := last; now == last; now, _ = rows.Get(last.ID) {
			time.Sleep(5 * pollInterval)
		}
		fmt.Print(updatedLine)
	}()
	return func(yield func(int64, item) bool) { rows.All()(yield) }, nil
}

// loadPlainMap is the baseline: one SELECT into a Go map, which is never updated.
func loadPlainMap(dsn string) (iter.Seq2[int64, item], error) {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	plain := map[int64]item{}
	err = selectItems(db, "TRUE", func(i item) { plain[i.ID] = i })
	return maps.All(plain), err
}

// selectItems needs a connection with parseTime.
func selectItems(db *sql.DB, condition string, use func(item)) error {
	rows, err := db.Query("SELECT id, sku, name, price, qty, active, created FROM " + items.name + " WHERE " + condition)
	if err != nil {
		return err
	}
	defer rows.Close()
	var i item
	for rows.Next() {
		if err := rows.Scan(&i.ID, &i.SKU, &i.Name, &i.Price, &i.Qty, &i.Active, &i.Created); err != nil {
			return err
		}
		use(i)
	}
	return rows.Err()
}

// itemsChecksum is [sourceTable.checksum] for the rows of a map.
func itemsChecksum(rows iter.Seq2[int64, item]) (sum uint64) {
	var record []byte
	for key, i := range rows {
		active := 0
		if i.Active {
			active = 1
		}
		record = fmt.Appendf(record[:0], `%d{"active":%d,"created":%q,"id":%d,"name":%q,"price":%.2f,"qty":%d,"sku":%q}`,
			key, active, i.Created.Format(time.DateTime), i.ID, i.Name, i.Price, i.Qty, i.SKU)
		sum += uint64(crc32.ChecksumIEEE(record))
	}
	return sum
}
