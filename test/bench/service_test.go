//go:build peers

package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"heaviside/internal/kafka"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

const (
	currencies       = 170
	postsPerSecond   = 50
	updatesPerSecond = 1000
	connections      = 8

	// With these environment variables set, the test binary serves one constant body. That is the baseline for the reader.
	constantAddrVariable = "BENCH_CONSTANT_ADDR"
	constantBodyVariable = "BENCH_CONSTANT_BODY"
)

func TestMain(m *testing.M) {
	if addr := os.Getenv(constantAddrVariable); addr != "" {
		body := []byte(os.Getenv(constantBodyVariable))
		server := echo.New()
		server.GET("/currencies", func(c echo.Context) error { return c.JSONBlob(http.StatusOK, body) })
		server.Logger.Fatal(server.Start(addr))
	}
	if route := os.Getenv(mapRouteVariable); route != "" {
		log.Fatal(runMapProgram(route, os.Args[1:]))
	}
	m.Run()
}

// measureService measures the currency service: `heaviside up`, and a reader in a process of its own.
func (b *bench) measureService(t *testing.T) {
	db := testenv.MySQL(t)
	upAddr := testenv.FreeAddr(t)
	readerAddr := testenv.FreeAddr(t)
	baselineAddr := testenv.FreeAddr(t)
	awaitServing := func(process *testenv.Process, url string) {
		await(t, process, 10*pollInterval, func() bool { return call(http.MethodGet, "http://"+url) == nil })
	}
	up := testenv.Start(t, "up", "--mysql", db.DSN("cdc"), "--kafka", b.brokers, "--listen", upAddr, "--data-dir", t.TempDir())
	awaitServing(up, upAddr+"/readyz")
	for i := range currencies {
		db.Exec(t, "INSERT INTO cdc.currency (symbol, rate) VALUES (?, ?)", symbol(i), 800+i)
	}
	db.Exec(t, "CREATE TABLE cdc.heaviside_bare LIKE cdc.currency") // for the baseline; no reader serves this table

	b.compete(t, "post", p99,
		contestant{name: heaviside, run: func(t *testing.T) figures { return timePosts(t, upAddr) }},
		contestant{name: baseline, run: func(t *testing.T) figures { return b.timeBareWrites(t, db) }})

	awaitServing(testenv.Start(t, "reader", "--kafka", b.brokers, "--listen", readerAddr), readerAddr+"/currencies")
	body, err := peer.Fetch(http.MethodGet, "http://"+readerAddr+"/currencies", nil)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), constantAddrVariable+"="+baselineAddr, constantBodyVariable+"="+string(body))
	awaitServing(testenv.StartCommand(t, cmd), baselineAddr+"/currencies")
	b.compete(t, "get", rate,
		contestant{name: heaviside, run: func(t *testing.T) figures { return timeGets(t, db, readerAddr) }},
		contestant{name: baseline, run: func(t *testing.T) figures { return timeGets(t, db, baselineAddr) }})
}

func symbol(i int) string { return fmt.Sprintf("X%c%c", 'A'+i/26, 'A'+i%26) }

func timedPosts() int { return int(2 * window.Seconds() * postsPerSecond) }

// timePosts times each POST until a polling GET shows its rate.
func timePosts(t *testing.T, addr string) figures {
	return timeEach(postsPerSecond, timedPosts(), func(i int) {
		must(t, call(http.MethodPost, fmt.Sprintf("http://%s/update/%s/%d", addr, symbol(0), 1000*(i+1))))
		want := fmt.Appendf(nil, `"rate":%d}`, i+1)
		await(t, nil, 200*time.Microsecond, func() bool {
			body, err := peer.Fetch(http.MethodGet, "http://"+addr+"/currencies/"+symbol(0), nil)
			return err == nil && bytes.Contains(body, want)
		})
	})
}

// timeBareWrites is the baseline for timePosts. It times the least work that a write needs: a MySQL commit,
// and then two Kafka transactions of one record.
func (b *bench) timeBareWrites(t *testing.T, db *testenv.Server) figures {
	output := newTopic(t, b.brokers, kafka.Topic{})
	producers := []*confluent.Producer{newConfluent(t, b.brokers), newConfluent(t, b.brokers)}
	message := &confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &output.name}, Key: []byte("EUR"), Value: []byte("0.803")}
	return timeEach(postsPerSecond, timedPosts(), func(i int) {
		db.Exec(t, fmt.Sprintf("REPLACE INTO cdc.heaviside_bare (symbol, rate) VALUES ('EUR', %d)", i))
		for _, producer := range producers {
			must(t, producer.BeginTransaction())
			must(t, producer.Produce(message, nil))
			must(t, producer.CommitTransaction(t.Context()))
		}
	})
}

// timeGets counts responses to GET /currencies while updates flow through the whole service.
func timeGets(t *testing.T, db *testenv.Server, addr string) figures {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var responses atomic.Int64
	var clients errgroup.Group
	for range connections {
		clients.Go(func() error { return getRepeatedly(ctx, addr, &responses) })
	}
	began := time.Now()
	updates := int(window.Seconds() * updatesPerSecond)
	var writers errgroup.Group
	writers.SetLimit(connections)
	db.DB.SetMaxIdleConns(connections)
	callAtRate(updatesPerSecond, updates, func(i int) {
		writers.Go(func() error {
			_, err := db.DB.Exec(fmt.Sprintf("UPDATE cdc.currency SET rate = rate + 1 WHERE symbol = '%s'", symbol(i%currencies)))
			return err
		})
	})
	must(t, writers.Wait())
	seconds := time.Since(began).Seconds()
	measured := figures{rate: float64(responses.Load()) / seconds, updateRate: float64(updates) / seconds}
	stop()
	must(t, clients.Wait())
	return measured
}

// getRepeatedly requests /currencies on one connection until ctx ends. It avoids net/http's client, which would use more CPU than the server.
func getRepeatedly(ctx context.Context, addr string, responses *atomic.Int64) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	in := bufio.NewReaderSize(conn, 1<<16)
	request := []byte("GET /currencies HTTP/1.1\r\nHost: " + addr + "\r\n\r\n")
	var body bytes.Buffer
	for ctx.Err() == nil {
		if _, err := conn.Write(request); err != nil {
			return err
		}
		response, err := http.ReadResponse(in, nil)
		if err != nil {
			return err
		}
		body.Reset()
		_, err = io.Copy(&body, response.Body)
		response.Body.Close()
		if err != nil {
			return err
		}
		if n := bytes.Count(body.Bytes(), []byte(":")); response.StatusCode != http.StatusOK || n != currencies {
			return fmt.Errorf("GET /currencies: %s with %d rates", response.Status, n)
		}
		responses.Add(1)
	}
	return json.Unmarshal(body.Bytes(), new(map[string]json.Number))
}
