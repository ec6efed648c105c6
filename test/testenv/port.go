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

// FreePort returns a loopback port on which nothing listens. While this process lives,
// no other test gets the same port, in this process or in another.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := freePort()
	must(t, err)
	return port
}

// reservedPorts references the socket of each reserved port, so that the garbage collector does not close it.
var reservedPorts sync.Map

// freePort picks a port below the kernel's ephemeral range, so that no outgoing
// connection takes the port while its server is starting or restarting.
func freePort() (port int, err error) {
	for range 100 {
		port = 10000 + rand.IntN(22000)
		err = reservePort(port)
		if err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// reservePort binds the UDP port of the same number. That socket acts as a lock between
// test processes, and leaves the TCP port free for the server.
func reservePort(port int) error {
	socket, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	reservedPorts.Store(port, socket)
	return tryBind(port)
}

// tryBind returns an error if the TCP port is in use. It blocks forks meanwhile, because a forked
// child would keep its copy of the socket, and so the port, until it calls exec.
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
