package upstream

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"oath/guard/internal/jsonrpc"
)

// streamlessCheckLifetime is how long a check of the tools counts if the server has no
// stream to announce changes on. Reads that come together then share one check.
const streamlessCheckLifetime = time.Second

// A session is what one initialize has set up. The endpoint's lock covers it.
type session struct {
	ctx         context.Context // done once the server has lost it
	end         context.CancelFunc
	id          string
	revision    string
	announces   bool      // the server tells clients when its tools change
	messages    *url.URL  // where HTTP+SSE takes messages
	listening   bool      // its stream is open, or is being opened again
	streamSince time.Time // since when that stream is open, or zero
}

func (e *endpoint) newSession() *session {
	s := &session{}
	s.ctx, s.end = context.WithCancel(e.ctx)
	return s
}

func (s *session) lost() bool { return s.ctx.Err() != nil }

func (e *endpoint) current() *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.session
}

func (e *endpoint) NotifiesSince(then time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch s := e.session; {
	case s.lost() || !then.After(e.failedAt):
		return false
	case s.listening:
		return !s.streamSince.IsZero() && then.After(s.streamSince)
	}
	return time.Since(then) < streamlessCheckLifetime
}

// A setup is what a client has asked of its session, to be asked again of the next.
type setup struct {
	initialize  *jsonrpc.Message
	initialized bool                        // the server has once accepted an initialize
	legacy      bool                        // the server speaks HTTP+SSE
	settings    map[string]*jsonrpc.Message // the log level under "", and subscriptions by their URI
	pending     bool                        // a new session has yet to be given all this
}

func (s *setup) note(m *jsonrpc.Message) {
	switch {
	case m.Method == jsonrpc.Initialize:
		s.initialize, s.settings, s.pending = m, map[string]*jsonrpc.Message{}, false
	case s.initialize == nil:
	case m.Method == jsonrpc.SetLevel, m.Method == jsonrpc.Subscribe:
		s.settings[m.Params.Text("uri")] = m
	case m.Method == jsonrpc.Unsubscribe:
		delete(s.settings, m.Params.Text("uri"))
	}
}

// begin replaces the session, ahead of an initialize.
func (e *endpoint) begin(ctx context.Context) *Failure {
	e.mu.Lock()
	if unused := e.session; unused.messages != nil && unused.revision == "" && !unused.lost() {
		e.mu.Unlock()
		return nil // its stream has just been opened
	}
	e.session.end()
	s := e.newSession()
	e.session, e.failedAt = s, time.Now()
	legacy := e.setup.legacy
	e.mu.Unlock()
	if legacy {
		return e.openLegacy(ctx, s)
	}
	return nil
}

// confirmLoss reports whether a status means that the server has lost the
// session. MCP says 404, but many servers answer 400 or 500, as they do for other
// faults. The session is given up only if a ping gets the same answer.
func (e *endpoint) confirmLoss(s *session, status int) bool {
	e.mu.Lock()
	stateful := s.id != "" || s.messages != nil
	e.mu.Unlock()
	if !stateful || !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusGone, http.StatusUnprocessableEntity, http.StatusInternalServerError}, status) {
		return false
	}
	if status != http.StatusNotFound && !s.lost() {
		ctx, cancel := context.WithTimeout(s.ctx, orderTimeout)
		defer cancel()
		x := e.newExchange(ctx, jsonrpc.NewRequest(jsonrpc.NewID(), jsonrpc.Ping, nil), nil, true)
		defer x.close()
		if x.post(s); x.status != status {
			return s.lost()
		}
	}
	s.end()
	return true
}

// needsRenewal reports whether there is no session that a request could use yet.
func (e *endpoint) needsRenewal() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.setup.initialized && (e.session.lost() || e.setup.pending)
}

// renew opens a session in place of one that is lost, as the client opened the first.
func (e *endpoint) renew() *Failure {
	e.renewing.Lock()
	defer e.renewing.Unlock()
	if !e.needsRenewal() {
		return nil // another request has done it
	}
	e.mu.Lock()
	e.setup.pending = true
	initialize, settings := e.setup.initialize, slices.Collect(maps.Values(e.setup.settings))
	e.mu.Unlock()
	failure := e.postOwn(jsonrpc.NewRequest(jsonrpc.NewID(), jsonrpc.Initialize, initialize.Params))
	if failure == nil {
		failure = e.postOwn(jsonrpc.NewRequest("", jsonrpc.Initialized, nil))
	}
	if failure != nil {
		failure.Unsent = true
		return failure
	}
	for _, m := range settings {
		e.postOwn(jsonrpc.NewRequest(jsonrpc.NewID(), m.Method, m.Params)) // if this fails, the session is still usable
	}
	e.mu.Lock()
	s := e.session
	announces := s.announces
	e.setup.pending, e.failedAt = false, time.Now()
	e.mu.Unlock()
	e.startListening(s)
	e.in.note([]byte("oath guard: the server lost the session, so a new one was opened"))
	if announces {
		e.in.Receive(jsonrpc.NewRequest("", jsonrpc.ToolsChanged, nil))
	}
	return nil
}

// postOwn posts a message of the endpoint's own, once.
func (e *endpoint) postOwn(m *jsonrpc.Message) *Failure {
	ctx, cancel := context.WithTimeout(e.ctx, orderTimeout)
	defer cancel()
	x := e.newExchange(ctx, m, nil, true)
	defer x.close()
	switch failure := x.try(); {
	case !IsClosed(x.answered):
		return failure
	case !x.succeeded:
		return &Failure{Reason: "the server refused a new session"}
	}
	return nil
}
