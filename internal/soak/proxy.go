package soak

import (
	"testing"

	"heaviside/internal/testenv/tcpproxy"
)

// Proxy is a [tcpproxy.Proxy].
type Proxy = tcpproxy.Proxy

// NewProxy is [tcpproxy.New].
func NewProxy(t testing.TB, target string) *Proxy { return tcpproxy.New(t, target) }
