package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
	"testing"
)

// FreeAddr returns a loopback address on which nothing listens.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return loopback(FreePort(t))
}

// FreePort returns a loopback port on which nothing listens. No other test, of
// this process or another, is given it while this process lives.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := freePort()
	must(t, err)
	return port
}

// claims keeps a socket for each port that was given out from the garbage collector.
var claims sync.Map

// freePort picks below the kernel's ephemeral range, so that no outgoing
// connection takes the port while its server is starting or restarting.
func freePort() (port int, err error) {
	for range 100 {
		port = 10000 + rand.IntN(22000)
		if err = claim(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// claim holds the UDP port of the same number. That is a lock which every test
// process sees, and it leaves the TCP port to the server.
func claim(port int) error {
	socket, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	claims.Store(port, socket)
	return tryBind(port)
}

// tryBind keeps forks out: a child would hold its copy of the socket, and so the port, until it execs.
func tryBind(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
