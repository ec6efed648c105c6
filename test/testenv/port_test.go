package testenv

import (
	"net"
	"testing"
)

func TestAPortIsGivenOnce(t *testing.T) {
	port := FreePort(t)
	if reservePort(port) == nil {
		t.Errorf("port %d was given again before its server started", port)
	}
	server, err := net.Listen("tcp", loopback(port))
	must(t, err)
	defer server.Close()
	if tryBind(port) == nil {
		t.Errorf("port %d counts as free under a server", port)
	}
}
