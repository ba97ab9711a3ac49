package server

// Where a request comes from, and by which name it calls the server.

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"oath/cmd/internal/api"
)

// A source is where a request comes from.
type source int

const (
	// beyond is another machine, a proxy that may speak for one, or another user.
	beyond source = iota
	// thisMachine calls a server that other machines can reach too.
	thisMachine
	// overLoopback calls a server that listens on loopback alone.
	overLoopback
)

// hosts says how the server can be reached.
type hosts struct {
	// loopback says that it listens on a loopback address alone.
	loopback bool
	// own is the name that it was told to listen on, and added are the operator's other names for it.
	own   string
	added []string
	// owner is the user who owns the listener, if the system tells who owns a socket.
	owner *uint32
	// resource is the URL that access tokens must be meant for.
	resource string
}

func hostsOf(at Endpoint) hosts {
	address, isTCP := at.Listener.Addr().(*net.TCPAddr)
	h := hosts{loopback: isTCP && address.IP.IsLoopback(), resource: at.Resource}
	if isTCP {
		h.owner = socketOwner(address.AddrPort(), netip.AddrPort{})
	}
	if h.loopback {
		h.own = api.HostName(at.Address)
	}
	for _, name := range at.Hosts {
		h.added = append(h.added, api.HostName(name))
	}
	if resource, err := url.Parse(at.Resource); err == nil && resource.Host != "" && (h.loopback || len(h.added) > 0) {
		h.added = append(h.added, api.HostName(resource.Host))
	}
	return h
}

func (h hosts) isOwn(hostPort string) bool {
	return api.IsLoopback(hostPort) || h.own != "" && api.HostName(hostPort) == h.own
}

func (h hosts) answersTo(hostPort string) bool {
	return h.isOwn(hostPort) || slices.Contains(h.added, api.HostName(hostPort))
}

// sourceOf takes a request for one from this machine only if nothing says otherwise.
func (h hosts) sourceOf(r *http.Request) source {
	switch {
	case !api.IsLoopback(r.RemoteAddr) || !h.isOwn(r.Host) || isForwarded(r):
		return beyond
	case h.loopback:
		return overLoopback
	}
	return thisMachine
}

// fromOtherUser reports whether another user of this machine made a request's connection. The store's
// folder is closed to such a user, who may also be a proxy or an SSH login that leaves no other sign.
func (h hosts) fromOtherUser(r *http.Request) bool {
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if h.owner == nil || !isTCP {
		return false
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // No socket has the zero address.
	user := socketOwner(peer, local.AddrPort())
	return user == nil || *user != *h.owner
}

// proxyHeaders, and all that start with X-Forwarded, are added by proxies and tunnels.
var proxyHeaders = []string{"Forwarded", "Via", "X-Real-Ip", "X-Client-Ip", "True-Client-Ip", "Cf-Connecting-Ip", "X-Envoy-External-Address"}

// isForwarded reads no header's value, so a sender who forges one only loses rights.
func isForwarded(r *http.Request) bool {
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Forwarded") || slices.Contains(proxyHeaders, name) {
			return true
		}
	}
	// A proxy that adds no header may still give itself away by speaking HTTP/1.0, as nginx long did by default.
	return !r.ProtoAtLeast(1, 1)
}

// check refuses what a page from elsewhere makes a browser send, also when the
// page has pointed its own name at this machine. No browser leaves out the Host.
func (h hosts) check(r *http.Request) error {
	if (h.loopback || len(h.added) > 0) && r.Host != "" && !h.answersTo(r.Host) {
		return forbidden("this server does not answer to the name %.100q; its operator can add a name with --host", api.HostName(r.Host))
	}
	header := r.Header.Get("Origin")
	if header == "" {
		return nil
	}
	origin, err := url.Parse(header)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if err != nil || origin.Host != r.Host || local != nil && local.IP.IsLoopback() && !h.answersTo(origin.Host) {
		return forbidden("a web page of another origin may not use this server")
	}
	return nil
}
