package server

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"testing"
)

func TestOnlyAnOpenSocketHasAnOwner(t *testing.T) {
	for address, dial := range map[string]string{"127.0.0.1:0": "127.0.0.1", ":0": "127.0.0.1", "[::1]:0": "::1"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			continue // This machine has no IPv6.
		}
		defer func() { check(t, listener.Close()) }()
		if hostsOf(Endpoint{Listener: listener}).owner == nil {
			t.Fatalf("the listener at %s has no owner", address)
		}
		server := netip.AddrPortFrom(netip.MustParseAddr(dial), listener.Addr().(*net.TCPAddr).AddrPort().Port())
		conn := must(net.Dial("tcp", server.String()))
		client := conn.LocalAddr().(*net.TCPAddr).AddrPort()
		if user := socketOwner(client, server); user == nil || int(*user) != os.Geteuid() {
			t.Errorf("the client of %s is not this user's", address)
		}
		check(t, conn.Close())
		if socketOwner(client, server) != nil || socketOwner(server, netip.AddrPortFrom(server.Addr(), 1)) != nil {
			t.Errorf("at %s, a connection that is not open has an owner", address)
		}
	}
}

func TestAnotherUserIsNotLocal(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a socket to another user")
	}
	member := keyOf("listed")
	s := start(t, func(s *setup) { s.keys = listing(member) })
	s.tool(signedBy(keyOf("a")), "ls", nil).succeeds()
	dialer := net.Dialer{ControlContext: func(_ context.Context, _, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { check(t, syscall.Fchown(int(fd), 4321, 4321)) })
	}}
	s.client.CloseIdleConnections()
	s.client = &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
	s.tool(signedBy(keyOf("a")), "ls", nil).has(403, "--open")
	s.tool(signedBy(member), "ls", nil).succeeds()
	s.get(nobody, "/metrics").has(200)
}
