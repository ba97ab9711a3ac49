package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

const (
	// maxTries bounds how often a harmless request is posted.
	maxTries = 7
	// longestRetryAfter is the longest that a busy server can have a request wait.
	longestRetryAfter = 30 * time.Second
)

// firstPause comes before a request's third try, and doubles for each later one.
var firstPause = 200 * time.Millisecond

// An exchange is one message and all that comes back for it.
type exchange struct {
	e       *endpoint
	message *jsonrpc.Message
	tool    jsontext.Value
	own     bool // the endpoint made the message, and keeps the reply to itself
	ctx     context.Context
	cancel  context.CancelFunc

	answered  chan struct{}
	succeeded bool // the reply was a result, once answered is closed
	status    int  // the HTTP status of the server's last rejection
	signedIn  bool // its credentials have been renewed once
}

func (e *endpoint) newExchange(ctx context.Context, m *jsonrpc.Message, tool jsontext.Value, own bool) *exchange {
	x := &exchange{e: e, message: m, tool: tool, own: own, answered: make(chan struct{})}
	x.ctx, x.cancel = context.WithCancel(ctx)
	if m.IsRequest() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.open[m.ID.Key()] = x
	}
	return x
}

func (x *exchange) close() {
	x.cancel()
	x.e.mu.Lock()
	defer x.e.mu.Unlock()
	if key := x.message.ID.Key(); x.e.open[key] == x {
		delete(x.e.open, key)
	}
}

// IsClosed reports whether a channel is closed, without waiting.
func IsClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// run posts the message until it succeeds or no tries are left. A tools/call is posted only
// once: only the caller knows whether it is a read, and a restarted server may define the
// tool differently.
func (x *exchange) run() *Failure {
	for try := 1; ; try++ {
		failure := x.try()
		if failure == nil || IsClosed(x.answered) {
			return nil
		}
		x.e.mu.Lock()
		x.e.failedAt = time.Now()
		x.e.mu.Unlock()
		// A reply or a cancellation belongs to one session, and must not reach the next.
		repeats := x.message.IsRequest() && x.message.Method != jsonrpc.CallTool || x.message.Method == jsonrpc.Initialized
		if !failure.Temporary || !repeats || try == maxTries || x.ctx.Err() != nil {
			return failure
		}
		if try > 1 {
			waitFor(x.ctx, firstPause<<(try-2), nil)
		}
	}
}

func (x *exchange) try() *Failure {
	e := x.e
	e.mu.Lock()
	pause := time.Until(e.resume)
	e.mu.Unlock()
	if pause > 0 {
		waitFor(x.ctx, pause, nil)
	}
	switch {
	case x.message.Method == jsonrpc.Initialize:
		if failure := e.begin(x.ctx); failure != nil {
			return failure
		}
	case x.own || !e.needsRenewal():
	case x.message.Method == jsonrpc.CallTool:
		return sessionLost() // its definition was checked in the session that is gone
	case !x.message.IsRequest():
		return nil
	default:
		if failure := e.renew(); failure != nil {
			return failure
		}
	}
	return x.post(e.current())
}

func (x *exchange) post(s *session) *Failure {
	e := x.e
	e.mu.Lock()
	address, legacy := e.address, s.messages != nil
	if legacy {
		address = s.messages
	}
	e.mu.Unlock()
	var connected atomic.Bool
	ctx := httptrace.WithClientTrace(x.ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	response, err := e.do(ctx, http.MethodPost, address, e.headerFor(x.message, x.tool), x.message)
	switch {
	case errors.Is(err, errOtherSignIn):
		return &Failure{Reason: errOtherSignIn.Error(), Unsent: true}
	case err != nil && !connected.Load():
		return unreachable(err)
	case err != nil:
		return hungUp(err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return x.handleRejection(s, response)
	case !x.message.IsRequest():
		e.logError(drainAndClose(response.Body))
		return nil
	}
	if id := response.Header.Get(sessionHeader); id != "" && x.message.Method == jsonrpc.Initialize {
		e.mu.Lock()
		s.id = id
		e.mu.Unlock()
	}
	if isEventStream(response) && !legacy {
		return x.follow(response.Body)
	}
	body, err := readBody(response)
	if m, bad := jsonrpc.Skim(body); err == nil && (bad == nil && m.IsReply() || bad != nil && bad.IsReply) {
		e.deliver(body, m, bad)
	}
	if !legacy {
		return &Failure{Reason: statusOf(response) + " with no reply that can be read"}
	}
	select {
	case <-x.answered:
	case <-s.ctx.Done():
	case <-x.ctx.Done():
	}
	return hungUp(nil)
}

func readBody(response *http.Response) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, jsonrpc.MaxLine+1))
	if len(body) > jsonrpc.MaxLine {
		err = jsonrpc.ErrTooLong
	}
	return body, errors.Join(err, response.Body.Close())
}

func statusOf(response *http.Response) string {
	return fmt.Sprintf("the server answered HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

func unreachable(err error) *Failure {
	_, network := errors.AsType[*net.OpError](err) // a network error may pass, but a bad certificate will not
	return &Failure{Reason: "cannot reach the server", Detail: err.Error(), Unsent: true, Temporary: network}
}

func hungUp(err error) *Failure {
	failure := &Failure{Reason: "the connection to the server ended without a reply", Temporary: !errors.Is(err, jsonrpc.ErrTooLong)}
	if err != nil {
		failure.Detail = err.Error()
	}
	return failure
}

func sessionLost() *Failure {
	return &Failure{Reason: "the server had lost the session", Unsent: true, Temporary: true}
}

// handleRejection reads an HTTP response that is no success. It prepares the next try where
// it can, as by signing in or following a redirect.
func (x *exchange) handleRejection(s *session, response *http.Response) *Failure {
	e, status := x.e, response.StatusCode
	x.status = status
	body, _ := readBody(response) // the status says enough without it
	// After a 5xx, a gateway may have passed the call on.
	failure := &Failure{Reason: statusOf(response), Unsent: status < http.StatusInternalServerError}
	reply, bad := jsonrpc.ParseFromServer(body)
	isReply := bad == nil && reply.IsReply()
	if isReply {
		failure.Detail = fmt.Sprintf("%.300s", jsonrpc.Members(reply.Error).Text("message"))
	}
	switch {
	case status < http.StatusBadRequest:
		return e.redirected(response, failure)
	case isReply && reply.Result != nil:
	case e.account != nil && e.account.CanAnswer(response):
		return x.signIn(response, failure)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return failure
	case status == http.StatusTooManyRequests, status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		failure.Temporary = e.obeyRetryAfter(response.Header.Get("Retry-After"))
		return failure
	case x.message.Method == jsonrpc.Initialize:
		if failure.Unsent && (!isReply || reply.ID == "") && e.tryLegacy(x.ctx, failure) {
			return failure
		}
	case !x.own && e.confirmLoss(s, status):
		lost := sessionLost()
		lost.Unsent = failure.Unsent
		return lost
	}
	if isReply && reply.ID != "" {
		e.Receive(reply)
	}
	e.relocate(e.given) // the address that a redirect named may be gone
	return failure
}

// redirected has later requests go where the server says, within its origin.
func (e *endpoint) redirected(response *http.Response, failure *Failure) *Failure {
	// A server may send 302 or 303 after it has done the work.
	failure.Unsent = response.StatusCode != http.StatusFound && response.StatusCode != http.StatusSeeOther
	named, err := response.Location()
	if err != nil {
		return failure
	}
	address, same := e.sameOrigin(named)
	failure.Detail = "it redirects to " + (&url.URL{Scheme: named.Scheme, Host: named.Host, Path: named.Path}).String()
	if !same {
		failure.Detail += ", which is another origin; if you trust it, give it as --url"
		return failure
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if failure.Temporary = true; e.session.messages != nil {
		e.session.messages = address
	} else {
		e.address = address
	}
	return failure
}

func (x *exchange) signIn(response *http.Response, failure *Failure) *Failure {
	if x.signedIn {
		return failure
	}
	// A person who is signing in goes on, even if this request is given up.
	fromOtherGuard, err := x.e.account.Renew(x.e.ctx, response)
	if x.signedIn = !fromOtherGuard; err != nil {
		failure.Detail = "cannot sign in: " + err.Error()
	} else {
		failure.Temporary = true
	}
	return failure
}

// obeyRetryAfter makes later requests wait for a Retry-After, and reports whether it is short enough for that.
func (e *endpoint) obeyRetryAfter(retryAfter string) bool {
	pause := firstPause
	if seconds, err := strconv.ParseUint(retryAfter, 10, 31); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		pause = time.Until(date)
	}
	if pause > longestRetryAfter {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.resume = time.Now().Add(pause)
	return true
}
