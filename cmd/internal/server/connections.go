package server

import (
	"net"
	"net/http"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// connections keeps room for a new client by closing the connection that has
// gone longest without a request, so that silent ones cannot take every place.
type connections struct {
	limit int

	mu     sync.Mutex
	open   int
	silent *simplelru.LRU[net.Conn, struct{}]
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, silent: newLRU[net.Conn, struct{}](limit)}
}

// changed is an http.Server's ConnState.
func (c *connections) changed(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		if c.open++; c.open >= c.limit {
			if oldest, _, found := c.silent.RemoveOldest(); found {
				go oldest.Close() //nolint:errcheck // it is being dropped, and over TLS that may block
			}
		}
		c.silent.Add(conn, struct{}{})
	case http.StateIdle:
		c.silent.Add(conn, struct{}{})
	case http.StateActive:
		c.silent.Remove(conn)
	case http.StateClosed, http.StateHijacked:
		c.silent.Remove(conn)
		c.open--
	}
}
