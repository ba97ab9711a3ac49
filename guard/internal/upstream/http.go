package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/oauth"
)

const (
	// orderTimeout is how long a message that later ones depend on may hold them up.
	orderTimeout = 30 * time.Second
	// idleConnections is enough for the calls that an agent makes side by side.
	idleConnections = 16
)

// An endpoint is a server on HTTP. Each message is one POST. The reply to a
// request is a JSON body or an event stream, or with HTTP+SSE comes on the one
// stream that the session has.
type endpoint struct {
	target  Target
	given   *url.URL
	client  *http.Client
	account *oauth.Account // nil if the user gives the credentials
	in      output
	ctx     context.Context
	end     context.CancelFunc

	renewing sync.Mutex // held while a lost session is replaced

	mu       sync.Mutex
	address  *url.URL // where redirects have led
	session  *session
	setup    setup
	open     map[string]*exchange // requests under way, by the key of their id
	barrier  chan struct{}        // closed once the last initialize or notification is through
	failedAt time.Time            // when a request last failed, as it does when a server restarts
	resume   time.Time            // until when the server has asked to be left alone
}

func dial(target Target, in output) (Server, error) {
	address, err := url.Parse(target.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the server's URL must start with http:// or https:// and name a host")
	}
	jar, err := cookiejar.New(nil) // a load balancer keeps a session on one machine by a cookie
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = idleConnections
	e := &endpoint{target: target, given: address, address: address, in: in, open: map[string]*exchange{}, barrier: make(chan struct{})}
	close(e.barrier)
	e.client = &http.Client{Transport: transport, Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if target.OAuth.Folder != "" && target.Header.Get("Authorization") == "" && address.User == nil {
		e.account = oauth.Open(target.URL, target.OAuth, in.stderr)
	}
	e.ctx, e.end = context.WithCancel(context.Background())
	e.session = e.newSession()
	return e, nil
}

// EndInput has nothing to do: each request is complete in itself.
func (e *endpoint) EndInput() {}

func (e *endpoint) Done() <-chan struct{} { return e.ctx.Done() }

func (e *endpoint) SignIn() string {
	if e.account == nil {
		return ""
	}
	return e.account.SignIn()
}

// Send posts requests side by side, but keeps each behind the initialize and
// the notifications that came before it.
func (e *endpoint) Send(m *jsonrpc.Message, tool jsontext.Value) error {
	if err := e.ctx.Err(); err != nil {
		return err
	}
	x := e.newExchange(e.ctx, m.Clone(), tool, false)
	through := make(chan struct{})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.setup.note(x.message)
	before := e.barrier
	if m.Method == jsonrpc.Initialize || m.Method != "" && m.ID == "" {
		e.barrier = through
	}
	go func() {
		defer close(through)
		defer x.close()
		waitFor(x.ctx, orderTimeout, before)
		e.forward(x)
	}()
	return nil
}

// forward takes one message of the client's to the server.
func (e *endpoint) forward(x *exchange) {
	m := x.message
	if m.Method == jsonrpc.Cancelled {
		defer e.release(jsonrpc.IDOf(m.Params.Get("requestId")))
		if e.header().Get(revisionHeader) == "" {
			return // without initialize, a request is cancelled by hanging up on it
		}
	}
	failure := x.run()
	switch {
	case failure != nil && m.IsRequest():
		x.close() // the receiver may use the id again at once
		e.in.Fail(m.ID, *failure)
	case failure != nil && x.ctx.Err() == nil:
		e.logError(errors.New("a notification or reply was not delivered: " + failure.Reason))
	}
	if m.Method == jsonrpc.Initialized {
		e.startListening(e.current())
	}
}

// release stops waiting for the reply to a request.
func (e *endpoint) release(id jsonrpc.ID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if x := e.open[id.Key()]; x != nil {
		x.cancel()
	}
}

func (e *endpoint) deliver(data []byte, m *jsonrpc.Message, bad *jsonrpc.Malformed) {
	output{e, e.in.stderr}.take(data, m, bad)
}

// Receive notes what the endpoint must know before the client can act on m.
// A reply may come on any stream.
func (e *endpoint) Receive(m *jsonrpc.Message) {
	if m.IsReply() {
		if x := e.answer(m.ID, m); x != nil && x.own {
			return
		}
	}
	e.in.Receive(m)
}

// Fail ends a request whose reply is malformed.
func (e *endpoint) Fail(id jsonrpc.ID, failure Failure) {
	e.answer(id, nil)
	e.in.Fail(id, failure)
}

// answer ends the exchange that a server means by id, and returns it.
func (e *endpoint) answer(id jsonrpc.ID, reply *jsonrpc.Message) *exchange {
	e.mu.Lock()
	defer e.mu.Unlock()
	x := e.open[id.Key()]
	for _, other := range e.open {
		if x == nil && other.message.ID.Rounded() == id.Rounded() {
			x = other
		}
	}
	if x == nil {
		return nil
	}
	delete(e.open, x.message.ID.Key())
	if x.succeeded = reply != nil && reply.Error == nil; x.succeeded && x.message.Method == jsonrpc.Initialize {
		result := jsonrpc.Members(reply.Result)
		e.setup.initialized = true
		e.session.revision = result.Text("protocolVersion")
		e.session.announces = result.Object("capabilities").Object("tools").Get("listChanged").Kind() == 't'
	}
	close(x.answered)
	return x
}

func (e *endpoint) logError(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		e.in.note([]byte("oath guard: " + err.Error()))
	}
}

func (e *endpoint) Close(ctx context.Context) error {
	e.mu.Lock()
	last := e.barrier
	e.mu.Unlock()
	waitFor(ctx, exitTimeout, last)
	e.end()
	if header := e.header(); header.Get(sessionHeader) != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), termTimeout)
		defer cancel()
		response, err := e.do(ctx, http.MethodDelete, e.location(), header, nil)
		if err == nil {
			err = response.Body.Close()
		}
		e.logError(err)
	}
	return nil
}

var errOtherSignIn = errors.New("there has been a new sign-in since it was decided, perhaps to another account")

// do makes one HTTP request, with m as its body unless that is nil.
func (e *endpoint) do(ctx context.Context, method string, address *url.URL, header http.Header, m *jsonrpc.Message) (*http.Response, error) {
	var body io.Reader
	if m != nil {
		body = bytes.NewReader(m.Line)
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, err
	}
	request.GetBody = nil // with it, net/http would send some requests again by itself
	request.Header, request.Host = header, header.Get("Host")
	if e.account != nil {
		if signIn := e.account.Authorize(ctx, header); m != nil && m.SignIn != nil && *m.SignIn != signIn {
			return nil, errOtherSignIn
		}
	}
	response, err := e.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // the URL may hold a secret
	}
	if err == nil && e.account != nil {
		e.account.Observe(response)
	}
	return response, err
}

func (e *endpoint) location() *url.URL {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.address
}

func (e *endpoint) relocate(address *url.URL) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.address = address
}

// sameOrigin returns an address that the server has named, if it may be given
// the user's calls and credentials. Another origin is a server that nobody approved.
func (e *endpoint) sameOrigin(named *url.URL) (*url.URL, bool) {
	address := *named
	address.User = e.given.User
	if e.given.Scheme == "https" && address.Scheme == "http" {
		address.Scheme = "https" // a server behind a proxy that ends TLS takes itself for http
	}
	upgraded := address.Scheme == "https" && address.Port() == "" && e.given.Port() == ""
	same := address.Scheme == e.given.Scheme && portOf(&address) == portOf(e.given)
	return &address, strings.EqualFold(address.Hostname(), e.given.Hostname()) && (same || upgraded)
}

func portOf(address *url.URL) string {
	return cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
}
