package tailer_test

import (
	"bytes"
	"io"
	"sync"
	"testing"

	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

// writerFunc turns a function into an io.Writer.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// A Kafka transaction times out after 20 seconds, so none may be open while the catalogue waits for the server.
func TestEarlierRowsAreCommittedBeforeTheCatalogueWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.MySQL(t)).useKafka()
	waiting, answer := make(chan struct{}), make(chan struct{})
	noteWaiting, allowAnswer := sync.OnceFunc(func() { close(waiting) }), sync.OnceFunc(func() { close(answer) })
	defer allowAnswer()
	path := tcpproxy.NewWithRelay(t, testenv.FreeAddr(t), r.db.Addr(), func(client, server io.ReadWriteCloser) {
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			if bytes.Contains(request, []byte("unlogged")) {
				noteWaiting()
				<-answer
			}
			return server.Write(request)
		}), client)
	})
	r.cfg.Source.Addrs = []string{path.Addr}
	r.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	r.start()

	path.Stall() // so that the two transactions arrive together
	r.exec("SET sql_log_bin = 0; CREATE TABLE unlogged (id INT PRIMARY KEY); SET sql_log_bin = 1",
		"INSERT INTO t VALUES (1)", "INSERT INTO unlogged VALUES (2)")
	path.Release()
	r.same(r.until(func(message) bool { return true }), `insert t {"id":1} commit`)
	<-waiting
	allowAnswer()
	r.want(`insert unlogged {"id":2} commit`)
}
