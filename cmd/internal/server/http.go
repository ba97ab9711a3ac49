package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/net/netutil"

	"oath/cmd/internal/api"
)

const (
	maxHeaderBytes = 64 << 10
	idleTime       = 2 * time.Minute
	// ShutdownGrace is how long calls may go on after the order to stop.
	ShutdownGrace = 3 * time.Second
)

// Endpoint is where and how to serve HTTP.
type Endpoint struct {
	Listener net.Listener
	// Address is the HOST:PORT that Listener was asked for, and Hosts are the other names to answer to.
	Address string
	Hosts   []string
	// Resource is what ResourceOf returns. Only a server with a sign-in provider needs it.
	Resource string
	// TLS, if not nil, makes it HTTPS.
	TLS *tls.Config
	// Pages, if not nil, answers the authenticated requests for all other paths.
	Pages http.Handler
}

var errShutdown = errors.New("the server is shutting down; what the call recorded so far is kept")

// Serve answers HTTP until ctx ends, and then lets the calls under way finish.
func (s *Server) Serve(ctx context.Context, at Endpoint) error {
	s.hosts = hostsOf(at)
	if err := s.recordKeys(); err != nil {
		s.config.Logger.Warn("other workers on this folder cannot learn the list of keys", "error", err)
	}
	work, endWork := context.WithCancelCause(context.WithoutCancel(ctx))
	defer endWork(nil)
	defer s.startWorkers(work, s.ownRole)()
	if provider := s.config.Access.provider; provider != nil {
		go provider.Watch(work)
	}
	front := &http.Server{Handler: s.handler(at.Pages), BaseContext: func(net.Listener) context.Context { return work },
		ReadHeaderTimeout: s.config.Limits.ReadTime / 2, ReadTimeout: s.config.Limits.ReadTime, IdleTimeout: idleTime, MaxHeaderBytes: maxHeaderBytes,
		ConnState: newConnections(s.config.Limits.Connections).changed, ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn)}
	listener, scheme := netutil.LimitListener(at.Listener, s.config.Limits.Connections), "http"
	if at.TLS != nil {
		listener, scheme = tls.NewListener(listener, at.TLS), "https"
	}
	s.announce(scheme + "://" + listener.Addr().String())

	failed := make(chan error, 1)
	go func() { failed <- front.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, front.Close())
	case <-ctx.Done():
	}
	s.config.Logger.Info("shutting down")
	defer time.AfterFunc(ShutdownGrace, func() { endWork(errShutdown) }).Stop()
	answered, giveUp := context.WithTimeout(context.WithoutCancel(ctx), ShutdownGrace+time.Second/2)
	defer giveUp()
	if front.Shutdown(answered) != nil {
		return front.Close() // only clients that have stalled are left
	}
	return nil
}

func (s *Server) announce(url string) {
	reads, writes := s.config.Access.describe(s.hosts.loopback)
	if s.replica {
		writes = "nobody, as this is a replica"
	}
	s.config.Logger.Info("serving", "url", url, "store", s.storeID, "may_read", reads, "may_write", writes, "workers", s.config.Workers)
}

// A route answers a request, or returns why not.
type route func(http.ResponseWriter, *http.Request) error

func (s *Server) handler(pages http.Handler) http.Handler {
	if pages == nil {
		pages = http.NotFoundHandler()
	}
	tools := s.newToolsRoute()
	routes := map[string]route{
		api.ToolsPath:          s.whileFresh(tools.serve),
		api.ToolsPath + "/{$}": s.whileFresh(tools.serve), // some clients add the slash
		api.GitPath + "/":      s.forReaders(s.config.Store.Journal().UploadPack()),
		metadataPath:           s.serveMetadata,
		metadataPath + "/":     s.serveMetadata,
		"GET /healthz":         s.serveHealth,
		"GET /metrics":         s.serveMetrics,
		"/":                    s.forReaders(pages),
	}
	mux := http.NewServeMux()
	for pattern, serve := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			out := &response{ResponseWriter: w, patience: s.config.Limits.ReadTime, status: http.StatusOK}
			err := s.hosts.check(r)
			if err == nil {
				err = serve(out, r)
			}
			if err != nil {
				s.refuse(out, r, err)
			}
			s.metrics.requests.add(strconv.Itoa(out.status), 0)
		})
	}
	return mux
}

// forReaders lets in whoever may read. A signature counts for nothing here: over
// an empty body, it would be a password that never expires.
func (s *Server) forReaders(next http.Handler) route {
	return s.whileFresh(func(w http.ResponseWriter, r *http.Request) error {
		reader, err := s.byToken(r)
		if err == nil {
			err = s.quotas.admit(reader, network(r))
		}
		if err == nil {
			next.ServeHTTP(w, r)
		}
		return err
	})
}

// response notes the status, and drops a client that stops reading.
type response struct {
	http.ResponseWriter
	patience time.Duration
	status   int
}

func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *response) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(data []byte) (int, error) {
	if err := http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(r.patience)); err != nil {
		return 0, err
	}
	return r.ResponseWriter.Write(data)
}

// send writes a whole response. If that fails the client has gone, and there is nobody to tell.
func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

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
