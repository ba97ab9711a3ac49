package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/upstream"
)

// A response is how a request ended: with the server's reply, or with the reason why there is none.
type response struct {
	reply     *jsonrpc.Message // valid only until the function that it is given to returns
	failure   string
	unsent    bool   // the request was never sent, or the server rejected it without running it
	temporary bool   // another try may succeed
	detail    string // more about the failure; it may quote the server, so it is never recorded
}

// explanation says why there is no reply, for the client.
func (a response) explanation() string {
	if a.detail == "" {
		return a.failure
	}
	return a.failure + ": " + a.detail
}

func (a response) clone() response {
	if a.reply != nil {
		a.reply = a.reply.Clone()
	}
	return a
}

// An openRequest is a request that the server has yet to answer.
type openRequest struct {
	id         jsonrpc.ID
	deadline   time.Time // zero for a request that is meant to stay open
	onResponse func(response)
	unread     bool // its result only passes through, so it need not be checked
}

// A conn is the connection to the server. It gives each request exactly one response, and
// drops any reply that matches no open request.
type conn struct {
	server        upstream.Server
	timeout       time.Duration
	onUnsolicited func(*jsonrpc.Message) // takes the server's own requests and notifications

	mu         sync.Mutex
	closed     bool
	requests   map[string]openRequest // by the key of their id
	delivering int                    // how many requests have left the map, and are still being given their response
}

func newConn(timeout time.Duration, onUnsolicited func(*jsonrpc.Message)) *conn {
	return &conn{timeout: timeout, onUnsolicited: onUnsolicited, requests: map[string]openRequest{}}
}

func (c *conn) connect(target upstream.Target, stderr io.Writer) (err error) {
	if c.server, err = upstream.Connect(target, c, stderr); err == nil {
		go c.watchDeadlines()
	}
	return err
}

func (c *conn) close(ctx context.Context) error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	err := c.server.Close(ctx)
	for _, request := range c.takeAll(func(openRequest) bool { return true }) {
		c.deliver(request, response{failure: "the server stopped before it replied"})
	}
	return err
}

// expect registers a request that is about to be sent. onResponse is called once.
func (c *conn) expect(m *jsonrpc.Message, onResponse func(response)) {
	c.register(m, openRequest{id: m.ID, onResponse: onResponse})
}

// expectUnread is expect for a request whose result the guard does not look into.
func (c *conn) expectUnread(m *jsonrpc.Message, onResponse func(response)) {
	c.register(m, openRequest{id: m.ID, onResponse: onResponse, unread: true})
}

func (c *conn) register(m *jsonrpc.Message, request openRequest) {
	if m.Method != jsonrpc.Listen && m.Method != jsonrpc.TaskResult {
		request.deadline = time.Now().Add(c.timeout)
	}
	c.mu.Lock()
	closed := c.closed
	if !closed {
		c.requests[m.ID.Key()] = request
	}
	c.mu.Unlock()
	if closed {
		request.onResponse(response{failure: "the server has stopped", unsent: true})
	}
}

// send writes a request, unless it has already ended, as by a timeout.
func (c *conn) send(m *jsonrpc.Message, tool jsontext.Value) {
	if c.expects(m.ID.Key()) && c.server.Send(m, tool) != nil {
		c.GiveUp(m.ID, "the connection to the server broke")
	}
}

// post writes a message that gets no reply.
func (c *conn) post(m *jsonrpc.Message) {
	_ = c.server.Send(m, nil) // nobody waits on it, and the next request reports the broken connection
}

// ask sends a request of the guard's own and waits for the reply.
func (c *conn) ask(ctx context.Context, method string, params jsonrpc.Object) (*jsonrpc.Message, error) {
	m := jsonrpc.NewRequest(jsonrpc.NewID(), method, params)
	for c.expects(m.ID.Key()) {
		m = jsonrpc.NewRequest(jsonrpc.NewID(), method, params)
	}
	responded := make(chan response, 1)
	c.expect(m, func(a response) { responded <- a.clone() })
	go c.send(m, nil)
	select {
	case a := <-responded:
		if a.reply == nil {
			return nil, errors.New(a.explanation())
		}
		return a.reply, nil
	case <-c.server.Done():
		c.forget(m.ID)
		return nil, errors.New("the server has stopped")
	case <-ctx.Done():
		c.forget(m.ID)
		return nil, context.Cause(ctx)
	}
}

// Receive implements upstream.Receiver.
func (c *conn) Receive(m *jsonrpc.Message) {
	if !m.IsReply() || m.ID == "" {
		c.onUnsolicited(m)
	} else if request, ok := c.take(m.ID); ok {
		c.deliver(request, request.responseFor(m))
	}
}

func (request openRequest) responseFor(reply *jsonrpc.Message) response {
	if reply.Skimmed && !request.unread {
		if _, bad := jsonrpc.ParseFromServer(reply.Line); bad != nil {
			return response{failure: upstream.BadReply, detail: bad.Reason}
		}
	}
	return response{reply: reply}
}

// Fail implements upstream.Receiver.
func (c *conn) Fail(id jsonrpc.ID, failure upstream.Failure) {
	if request, ok := c.take(id); ok {
		c.deliver(request, response{failure: failure.Reason, detail: failure.Detail, unsent: failure.Unsent, temporary: failure.Temporary})
	}
}

// GiveUp ends a request that the server may have received.
func (c *conn) GiveUp(id jsonrpc.ID, reason string) { c.Fail(id, upstream.Failure{Reason: reason}) }

func (c *conn) notifiesSince(then time.Time) bool { return c.server.NotifiesSince(then) }

// deliver gives its response to a request that take or takeAll returned.
func (c *conn) deliver(request openRequest, a response) {
	request.onResponse(a)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.delivering--
}

// take removes and returns the open request with that id. A server that holds numbers in
// doubles rounds a large id, so a rounded one matches too.
func (c *conn) take(id jsonrpc.ID) (openRequest, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := id.Key()
	if _, exact := c.requests[key]; !exact {
		for other, request := range c.requests {
			if request.id.Rounded() == id.Rounded() {
				key = other
				break
			}
		}
	}
	request, ok := c.requests[key]
	if ok {
		delete(c.requests, key)
		c.delivering++
	}
	return request, ok
}

func (c *conn) takeAll(match func(openRequest) bool) []openRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	var taken []openRequest
	for key, request := range c.requests {
		if match(request) {
			taken = append(taken, request)
			delete(c.requests, key)
		}
	}
	c.delivering += len(taken)
	return taken
}

// forget drops a request whose sender no longer wants the response.
func (c *conn) forget(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.requests, id.Key())
}

// expects reports whether a request is open whose id has that key.
func (c *conn) expects(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, ok := c.requests[key]
	return ok
}

// expectsReply reports whether a response is being delivered, or any request with a deadline is open.
func (c *conn) expectsReply() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, request := range c.requests {
		if !request.deadline.IsZero() {
			return true
		}
	}
	return c.delivering > 0
}

// watchDeadlines times requests out. One ticker for all of them costs less than a timer for each.
func (c *conn) watchDeadlines() {
	ticker := time.NewTicker(min(max(c.timeout/10, time.Millisecond), time.Second))
	defer ticker.Stop()
	reason := fmt.Sprintf("the server did not reply within %s", c.timeout)
	for {
		select {
		case <-c.server.Done():
			return
		case now := <-ticker.C:
			for _, request := range c.takeAll(func(request openRequest) bool { return !request.deadline.IsZero() && now.After(request.deadline) }) {
				c.deliver(request, response{failure: reason})
				go c.post(jsonrpc.NewCancellation(request.id, reason)) // a server that hangs may not be reading
			}
		}
	}
}
