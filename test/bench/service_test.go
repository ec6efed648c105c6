//go:build peers

package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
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
	"heaviside/test/testenv"
)

const (
	currencies       = 170
	postsPerSecond   = 50
	updatesPerSecond = 1000
	connections      = 8

	// With these set, the test binary is the server that the reader is compared with.
	constantAddr = "BENCH_CONSTANT_ADDR"
	constantBody = "BENCH_CONSTANT_BODY"
)

func TestMain(m *testing.M) {
	if addr := os.Getenv(constantAddr); addr != "" {
		body, e := []byte(os.Getenv(constantBody)), echo.New()
		e.GET("/currencies", func(c echo.Context) error { return c.JSONBlob(http.StatusOK, body) })
		e.Logger.Fatal(e.Start(addr))
	}
	m.Run()
}

// service measures the currency service: `heaviside up`, and a reader in a process of its own.
func (b *bench) service(t *testing.T) {
	db, up, reader, constant := testenv.MySQL(t), testenv.FreeAddr(t), testenv.FreeAddr(t), testenv.FreeAddr(t)
	serving := func(p *testenv.Process, url string) {
		await(t, p, 10*lookEvery, func() bool { return call(http.MethodGet, "http://"+url, nil) == nil })
	}
	serving(testenv.Start(t, "up", "--mysql", db.DSN("cdc"), "--kafka", b.brokers, "--listen", up, "--data-dir", t.TempDir()), up+"/readyz")
	for i := range currencies {
		db.Exec(t, "INSERT INTO cdc.currency (symbol, rate) VALUES (?, ?)", symbol(i), 800+i)
	}
	db.Exec(t, "CREATE TABLE cdc.heaviside_bare LIKE cdc.currency") // a name that is not captured

	b.compete(t, "post", p99,
		contestant{name: ours, run: func(t *testing.T) figures { return timePosts(t, up) }},
		contestant{name: baseline, run: func(t *testing.T) figures { return b.timeBareWrites(t, db) }})

	serving(testenv.Start(t, "reader", "--kafka", b.brokers, "--listen", reader), reader+"/currencies")
	body, err := fetch(http.MethodGet, "http://"+reader+"/currencies", nil)
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), constantAddr+"="+constant, constantBody+"="+string(body))
	serving(testenv.StartCommand(t, cmd), constant+"/currencies")
	b.compete(t, "get", rate,
		contestant{name: ours, run: func(t *testing.T) figures { return timeGets(t, db, reader) }},
		contestant{name: baseline, run: func(t *testing.T) figures { return timeGets(t, db, constant) }})
}

func symbol(i int) string { return fmt.Sprintf("X%c%c", 'A'+i/26, 'A'+i%26) }

func timedPosts() int { return int(2 * window.Seconds() * postsPerSecond) }

// timePosts times a POST until a GET, repeated without end, shows its rate.
func timePosts(t *testing.T, addr string) figures {
	return timeEach(postsPerSecond, timedPosts(), func(i int) {
		check(t, call(http.MethodPost, fmt.Sprintf("http://%s/update/%s/%d", addr, symbol(0), 1000*(i+1)), nil))
		want := fmt.Appendf(nil, `"rate":%d}`, i+1)
		await(t, nil, 200*time.Microsecond, func() bool {
			body, err := fetch(http.MethodGet, "http://"+addr+"/currencies/"+symbol(0), nil)
			return err == nil && bytes.Contains(body, want)
		})
	})
}

// timeBareWrites times a MySQL commit and then two Kafka transactions of one record.
func (b *bench) timeBareWrites(t *testing.T, db *testenv.Server) figures {
	output := newTopic(t, b.brokers, kafka.Topic{})
	producers := []*confluent.Producer{newConfluent(t, b.brokers), newConfluent(t, b.brokers)}
	message := &confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &output.name}, Key: []byte("EUR"), Value: []byte("0.803")}
	return timeEach(postsPerSecond, timedPosts(), func(i int) {
		db.Exec(t, fmt.Sprintf("REPLACE INTO cdc.heaviside_bare (symbol, rate) VALUES ('EUR', %d)", i))
		for _, producer := range producers {
			check(t, producer.BeginTransaction())
			check(t, producer.Produce(message, nil))
			check(t, producer.CommitTransaction(t.Context()))
		}
	})
}

// timeGets counts answers to GET /currencies while updates flow through the whole service.
func timeGets(t *testing.T, db *testenv.Server, addr string) figures {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var answers atomic.Int64
	var clients errgroup.Group
	for range connections {
		clients.Go(func() error { return getRepeatedly(ctx, addr, &answers) })
	}
	began, updates := time.Now(), int(window.Seconds()*updatesPerSecond)
	var writers errgroup.Group
	writers.SetLimit(connections)
	db.DB.SetMaxIdleConns(connections)
	pace(updatesPerSecond, updates, func(i int) {
		writers.Go(func() error {
			_, err := db.DB.Exec(fmt.Sprintf("UPDATE cdc.currency SET rate = rate + 1 WHERE symbol = '%s'", symbol(i%currencies)))
			return err
		})
	})
	check(t, writers.Wait())
	seconds := time.Since(began).Seconds()
	f := figures{rate: float64(answers.Load()) / seconds, flow: float64(updates) / seconds}
	stop()
	check(t, clients.Wait())
	return f
}

// getRepeatedly is a lighter client than net/http's, which would cost more than the server.
func getRepeatedly(ctx context.Context, addr string, answers *atomic.Int64) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	in, request := bufio.NewReaderSize(conn, 1<<16), []byte("GET /currencies HTTP/1.1\r\nHost: "+addr+"\r\n\r\n")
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
		answers.Add(1)
	}
	return json.Unmarshal(body.Bytes(), new(map[string]json.Number))
}
