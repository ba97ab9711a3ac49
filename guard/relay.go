package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/approval"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/oauth"
	"oath/guard/internal/upstream"
	"oath/guard/record"
)

// The defaults of a Config's times.
const (
	DefaultWait    = 45 * time.Second // clients give up at 60 s
	DefaultExpiry  = 15 * time.Minute
	DefaultTimeout = 10 * time.Minute
)

const (
	sweepInterval = 500 * time.Millisecond
	// Once the client has left and its last call is sent, the server's input stays open this
	// long, since some servers drop their work when it closes. It is then closed, since others
	// finish only then.
	inputCloseDelay = 5 * time.Second
	drainTimeout    = 30 * time.Second
)

// A Config says what to guard, and how.
type Config struct {
	Home   string // holds a folder for each server
	Reads  Reads
	Target upstream.Target
	Terms  record.Terms
	Notify string // a shell command to run when a call waits and no window is open

	Wait    time.Duration // how long a held call waits for a yes before it is answered
	Expiry  time.Duration // how long its request can be approved and run
	Timeout time.Duration // how long the server has to reply
}

// harmless lists what a client may send, apart from tools/call and replies.
var harmless = []string{
	jsonrpc.Initialize, jsonrpc.Initialized, jsonrpc.Discover, jsonrpc.Cancelled, jsonrpc.Listen, jsonrpc.ListTools, jsonrpc.Ping,
	"resources/list", "resources/templates/list", "resources/read", jsonrpc.Subscribe, jsonrpc.Unsubscribe,
	"prompts/list", "prompts/get", "completion/complete", jsonrpc.SetLevel,
	jsonrpc.GetTask, jsonrpc.TaskResult, jsonrpc.CancelTask, jsonrpc.TaskStatus, "tasks/list",
	"notifications/progress", "notifications/roots/list_changed",
}

// A relay is one client's session through the guard.
type relay struct {
	Config
	ctx     context.Context
	client  *jsonrpc.Writer
	log     *log.Logger
	conn    *conn
	queue   *approval.Queue
	holder  *approval.Holder
	checker *checker
	leaving <-chan struct{} // closed once no call should go on waiting for a yes
	leave   func()
	workers sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	held    map[string]context.CancelCauseFunc // the calls that are still to be answered, by the key of their id
	tasks   map[string]*task
	heldCalls
}

// Run guards a server for the client on in and out, until the client's input
// ends, the server stops or ctx is done. On Linux the process becomes the
// parent of the server's orphans, so it should run one guard at a time.
func Run(ctx context.Context, config Config, in io.Reader, out, stderr io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := newRelay(ctx, config, out, stderr)
	if err != nil {
		return err
	}
	if err := r.conn.connect(config.Target, stderr); err != nil {
		return err
	}
	upstream.EnlargePipe(out)
	r.spawn(r.keepSweeping)
	go func() {
		defer r.leave()
		r.logError(jsonrpc.NewReader(in).EachFromClient(r.fromClient))
	}()

	select {
	case <-r.leaving:
		r.drain()
	case <-r.conn.server.Done():
		r.leave()
		err = errors.New("the server has stopped")
	}
	err = errors.Join(err, r.conn.close(ctx))
	cancel()
	return errors.Join(err, r.stop())
}

func newRelay(ctx context.Context, config Config, out, stderr io.Writer) (*relay, error) {
	if config.Wait < 0 || config.Expiry <= 0 || config.Timeout <= 0 {
		return nil, errors.New("the expiry and the timeout must be more than 0, and the wait at least 0")
	}
	queue, err := approval.New(config.Home, config.Reads.Server)
	if err != nil {
		return nil, err
	}
	logger := log.New(stderr, "oath guard: ", 0)
	holder, err := newHolder(queue, config, logger)
	if err != nil {
		return nil, err
	}
	present, leave := context.WithCancel(ctx)
	r := &relay{
		Config: config, ctx: ctx, client: jsonrpc.NewWriter(out), log: logger,
		queue: queue, holder: holder, leaving: present.Done(), leave: leave,
		held: map[string]context.CancelCauseFunc{}, tasks: map[string]*task{},
	}
	r.conn = newConn(config.Timeout, r.fromServer)
	r.checker = newChecker(queue, config.Reads.pins, r.log)
	r.checker.notifiesSince, r.checker.timeout = r.conn.notifiesSince, max(config.Wait, DefaultWait)
	return r, nil
}

// drain waits for the replies to the client's open requests.
func (r *relay) drain() {
	closing, timeout := time.Now().Add(inputCloseDelay), time.After(drainTimeout)
	for open, unsent := r.unanswered(); open; open, unsent = r.unanswered() {
		if unsent {
			closing = time.Now().Add(inputCloseDelay)
		} else if time.Now().After(closing) {
			r.conn.server.EndInput()
		}
		select {
		case <-time.After(time.Millisecond):
			continue
		case <-timeout:
		case <-r.conn.server.Done():
		case <-r.ctx.Done():
		}
		return
	}
}

// unanswered reports whether the client still waits for a reply, and whether a call of its
// may yet have to be sent.
func (r *relay) unanswered() (reply, unsent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.held {
		unsent = unsent || !r.conn.expects(key)
	}
	return len(r.held) > 0 || r.conn.expectsReply(), unsent
}

// stop finishes the record once the server is gone.
func (r *relay) stop() error {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	r.workers.Wait()
	return errors.Join(r.holder.Close(), r.queue.Close())
}

// spawn runs work beside the relay, unless the relay has stopped.
func (r *relay) spawn(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.workers.Go(work)
	}
}

func (r *relay) keepSweeping() {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
		err := r.holder.Sweep(r.ctx)
		if err != nil && !failing && r.ctx.Err() == nil {
			r.log.Print(err)
		}
		failing = err != nil
	}
}

func (r *relay) toClient(line []byte) {
	if r.client.Line(line) != nil {
		r.leave()
	}
}

func (r *relay) fromClient(_ []byte, m *jsonrpc.Message, bad *jsonrpc.Malformed) {
	switch {
	case bad != nil:
		r.refuseMalformed(bad)
	case m.IsReply():
		r.conn.post(m)
	case m.IsRequest() && r.inUse(m.ID):
		r.toClient(jsonrpc.ErrorLine(m.ID, jsonrpc.InvalidRequest, "oath guard: a request with this id is still under way"))
	case m.Method == jsonrpc.CallTool:
		r.call(m)
	case !slices.Contains(harmless, m.Method):
		r.refuseMethod(m)
	case m.IsRequest():
		r.noteClient(m)
		r.pass(m, nil)
	case m.Method == jsonrpc.Cancelled:
		r.cancel(m)
	default:
		r.conn.post(m)
	}
}

func (r *relay) inUse(id jsonrpc.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.held[id.Key()] != nil || r.conn.expects(id.Key())
}

// refuseMalformed answers a bad line. If the line was a reply, its id belongs to a request
// of the server's. The server then gets the error under that id, and the client gets one
// with no id.
func (r *relay) refuseMalformed(bad *jsonrpc.Malformed) {
	id := bad.ID
	if bad.IsReply && id != "" {
		r.conn.post(&jsonrpc.Message{ID: id, Line: jsonrpc.ErrorLine(id, jsonrpc.InternalError, "oath guard: the client's reply was malformed or too long")})
		id = ""
	}
	r.toClient(jsonrpc.ErrorLine(id, bad.Code, "oath guard: "+bad.Reason))
}

func (r *relay) refuseMethod(m *jsonrpc.Message) {
	reason := fmt.Sprintf("the method %.80q is not known to be harmless, so it is not passed on", m.Method)
	if m.IsRequest() {
		r.toClient(jsonrpc.ErrorLine(m.ID, jsonrpc.MethodNotFound, "oath guard: "+reason))
	} else {
		r.log.Print(reason)
	}
}

// pass sends a request that needs no yes, and its reply back.
func (r *relay) pass(m *jsonrpc.Message, tool jsontext.Value) {
	r.expect(m)
	r.conn.send(m, tool)
}

func (r *relay) expect(m *jsonrpc.Message) {
	id, method, task := m.ID, m.Method, m.Params.Text("taskId")
	var retry *jsonrpc.Message
	if method == jsonrpc.CallTool && r.Target.URL != "" {
		retry = m.Clone()
	}
	asked := time.Now()
	expect := r.conn.expect
	if method == jsonrpc.CallTool || method != jsonrpc.ListTools && task == "" {
		expect = r.conn.expectUnread
	}
	expect(m, func(a response) {
		if shouldRetry(retry, a) {
			r.retryRead(retry)
			return
		}
		if a.reply == nil {
			r.toClient(jsonrpc.ErrorLine(id, jsonrpc.InternalError, "oath guard: "+a.explanation()))
			return
		}
		if method == jsonrpc.ListTools {
			r.checker.showToClient(toolsIn(a.reply), asked)
		}
		r.forward(a.reply, taskEnd(method, task, a.reply.Result))
	})
}

// fromServer passes on the server's own requests and notifications.
func (r *relay) fromServer(m *jsonrpc.Message) {
	var end taskReport
	switch m.Method {
	case jsonrpc.ToolsChanged:
		r.checker.recheckAll()
	case jsonrpc.TaskStatus, jsonrpc.TaskUpdate:
		end = taskEnd(m.Method, m.Params.Text("taskId"), m.Params.JSON())
	}
	r.forward(m, end)
}

// A cancellation is the client's notice, as the cause of a held call's context.
type cancellation struct{ notice *jsonrpc.Message }

func (cancellation) Error() string { return "the client cancelled the call" }

func (r *relay) cancel(notice *jsonrpc.Message) {
	id := jsonrpc.IDOf(notice.Params.Get("requestId"))
	r.mu.Lock()
	cancel := r.held[id.Key()]
	r.mu.Unlock()
	if cancel != nil {
		cancel(cancellation{notice.Clone()})
		return
	}
	r.conn.forget(id)
	r.conn.post(notice)
}

// Target is the real server: a command to start, or a URL.
type Target = upstream.Target

// OAuth says how to sign in to a Target's URL.
type OAuth = oauth.Settings

// The limits on what passes through a guard.
const (
	// MaxMessageBytes bounds one message.
	MaxMessageBytes = jsonrpc.MaxLine
	// MaxArgumentBytes bounds the arguments of a held call.
	MaxArgumentBytes = approval.MaxSize
	// MaxPending bounds the calls that wait for a yes.
	MaxPending = approval.MaxPending
)
