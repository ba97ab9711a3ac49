// Package guard stands between an MCP client and a real server, so that an
// agent's yes means exactly what a person saw.
//
// Run relays both directions byte for byte. A call of a listed read passes
// while the tool's definition is the one first seen, and touches no file. Any
// other tools/call is held: it goes to the server's queue, where a window puts
// it to a person, and is sent once the queue has recorded EXECUTING for it.
//
//	guard/internal/wire      the strict parse
//	guard/internal/upstream  the server, as a command or over HTTP
//	guard/internal/oauth     the sign-in to a hosted server
//	guard/internal/card     what a person reads, and what counts as a secret
//	guard/record    the events, their order, and the check of a record
//	guard/internal/approval      the folder that guards and windows share
//	guard/internal/window    the terminal in which a person answers
//	guard/internal/demodb    a server to try it on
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
	"oath/guard/internal/oauth"
	"oath/guard/internal/upstream"
	"oath/guard/internal/wire"
	"oath/guard/record"
)

// The defaults of a Config's times.
const (
	DefaultWait    = 45 * time.Second // clients give up at 60 s
	DefaultExpiry  = 15 * time.Minute
	DefaultTimeout = 10 * time.Minute
)

const (
	tidyInterval = 500 * time.Millisecond
	// Once the client's last call is sent, the server's input is kept open for a while,
	// since some servers drop their work when it closes. Others finish only then.
	openPatience  = 5 * time.Second
	drainPatience = 30 * time.Second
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
	wire.Initialize, wire.Initialized, wire.Discover, wire.Cancelled, wire.Listen, wire.ListTools, wire.Ping,
	"resources/list", "resources/templates/list", "resources/read", wire.Subscribe, wire.Unsubscribe,
	"prompts/list", "prompts/get", "completion/complete", wire.SetLevel,
	wire.GetTask, wire.TaskResult, wire.CancelTask, wire.TaskStatus, "tasks/list",
	"notifications/progress", "notifications/roots/list_changed",
}

// A relay is one client's session through the guard.
type relay struct {
	Config
	ctx     context.Context
	client  *wire.Writer
	log     *log.Logger
	link    *link
	queue   *approval.Queue
	holder  *approval.Holder
	catalog *catalog
	leaving <-chan struct{} // closed once no call should go on waiting for a yes
	leave   func()
	workers sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	held    map[string]context.CancelCauseFunc // calls that a worker owes a reply, by the key of their id
	tasks   map[string]*task
	holding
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
	if err := r.link.connect(config.Target, stderr); err != nil {
		return err
	}
	upstream.Widen(out)
	r.spawn(r.keepTidy)
	go func() {
		defer r.leave()
		r.complain(wire.NewReader(in).EachFromClient(r.fromClient))
	}()

	select {
	case <-r.leaving:
		r.drain()
	case <-r.link.server.Done():
		r.leave()
		err = errors.New("the server has stopped")
	}
	err = errors.Join(err, r.link.close(ctx))
	cancel()
	return errors.Join(err, r.stop())
}

func newRelay(ctx context.Context, config Config, out, stderr io.Writer) (*relay, error) {
	if config.Wait < 0 || config.Expiry <= 0 || config.Timeout <= 0 {
		return nil, errors.New("the expiry and the timeout must be more than 0, and the wait at least 0")
	}
	d, err := approval.New(config.Home, config.Reads.Server)
	if err != nil {
		return nil, err
	}
	logger := log.New(stderr, "oath guard: ", 0)
	holder, err := newHolder(d, config, logger)
	if err != nil {
		return nil, err
	}
	present, leave := context.WithCancel(ctx)
	r := &relay{
		Config: config, ctx: ctx, client: wire.NewWriter(out), log: logger,
		queue: d, holder: holder, leaving: present.Done(), leave: leave,
		held: map[string]context.CancelCauseFunc{}, tasks: map[string]*task{},
	}
	r.link = newLink(config.Timeout, r.fromServer)
	r.catalog = newCatalog(d, config.Reads.pins, r.log)
	r.catalog.heardSince, r.catalog.patience = r.link.heardSince, max(config.Wait, DefaultWait)
	return r, nil
}

// drain waits for the replies that the client is owed.
func (r *relay) drain() {
	closing, patience := time.Now().Add(openPatience), time.After(drainPatience)
	for owed, unsent := r.owes(); owed; owed, unsent = r.owes() {
		if unsent {
			closing = time.Now().Add(openPatience)
		} else if time.Now().After(closing) {
			r.link.server.EndInput()
		}
		select {
		case <-time.After(time.Millisecond):
			continue
		case <-patience:
		case <-r.link.server.Done():
		case <-r.ctx.Done():
		}
		return
	}
}

// owes reports whether the client is owed a reply, and whether a call of its
// may yet have to be sent.
func (r *relay) owes() (reply, unsent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.held {
		unsent = unsent || !r.link.expects(key)
	}
	return len(r.held) > 0 || r.link.expectsReply(), unsent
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

func (r *relay) keepTidy() {
	ticker := time.NewTicker(tidyInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
		err := r.holder.Tidy(r.ctx)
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

func (r *relay) fromClient(_ []byte, m *wire.Message, bad *wire.Malformed) {
	switch {
	case bad != nil:
		r.refuseMalformed(bad)
	case m.IsReply():
		r.link.tell(m)
	case m.IsRequest() && r.inUse(m.ID):
		r.toClient(wire.ErrorLine(m.ID, wire.InvalidRequest, "oath guard: a request with this id is still under way"))
	case m.Method == wire.CallTool:
		r.call(m)
	case !slices.Contains(harmless, m.Method):
		r.refuseMethod(m)
	case m.IsRequest():
		r.noteClient(m)
		r.pass(m, nil)
	case m.Method == wire.Cancelled:
		r.cancel(m)
	default:
		r.link.tell(m)
	}
}

func (r *relay) inUse(id wire.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.held[id.Key()] != nil || r.link.expects(id.Key())
}

// refuseMalformed answers a bad line. The id of a reply is the server's, and may
// be one of the client's too, so it is the server that gets the error under it.
func (r *relay) refuseMalformed(bad *wire.Malformed) {
	id := bad.ID
	if bad.IsReply && id != "" {
		r.link.tell(&wire.Message{ID: id, Line: wire.ErrorLine(id, wire.InternalError, "oath guard: the client's reply was malformed or too long")})
		id = ""
	}
	r.toClient(wire.ErrorLine(id, bad.Code, "oath guard: "+bad.Reason))
}

func (r *relay) refuseMethod(m *wire.Message) {
	reason := fmt.Sprintf("the method %.80q is not known to be harmless, so it is not passed on", m.Method)
	if m.IsRequest() {
		r.toClient(wire.ErrorLine(m.ID, wire.MethodNotFound, "oath guard: "+reason))
	} else {
		r.log.Print(reason)
	}
}

// pass sends a request that needs no yes, and its reply back.
func (r *relay) pass(m *wire.Message, tool jsontext.Value) {
	r.expect(m)
	r.link.send(m, tool)
}

func (r *relay) expect(m *wire.Message) {
	id, method, task := m.ID, m.Method, m.Params.Text("taskId")
	var retry *wire.Message
	if method == wire.CallTool && r.Target.URL != "" {
		retry = m.Clone()
	}
	asked := time.Now()
	expect := r.link.expect
	if method == wire.CallTool || method != wire.ListTools && task == "" {
		expect = r.link.expectUnread
	}
	expect(m, func(a answer) {
		if deservesRetry(retry, a) {
			r.retryRead(retry)
			return
		}
		if a.reply == nil {
			r.toClient(wire.ErrorLine(id, wire.InternalError, "oath guard: "+a.explanation()))
			return
		}
		if method == wire.ListTools {
			r.catalog.showToClient(toolsIn(a.reply), asked)
		}
		r.forward(a.reply, taskEnd(method, task, a.reply.Result))
	})
}

// fromServer passes on the server's own requests and notifications.
func (r *relay) fromServer(m *wire.Message) {
	var end taskReport
	switch m.Method {
	case wire.ToolsChanged:
		r.catalog.doubt()
	case wire.TaskStatus, wire.TaskUpdate:
		end = taskEnd(m.Method, m.Params.Text("taskId"), m.Params.JSON())
	}
	r.forward(m, end)
}

// A cancellation is the client's notice, as the cause of a held call's context.
type cancellation struct{ notice *wire.Message }

func (cancellation) Error() string { return "the client cancelled the call" }

func (r *relay) cancel(notice *wire.Message) {
	id := wire.IDOf(notice.Params.Get("requestId"))
	r.mu.Lock()
	cancel := r.held[id.Key()]
	r.mu.Unlock()
	if cancel != nil {
		cancel(cancellation{notice.Clone()})
		return
	}
	r.link.forget(id)
	r.link.tell(notice)
}

// Target is the real server: a command to start, or a URL.
type Target = upstream.Target

// OAuth says how to sign in to a Target's URL.
type OAuth = oauth.Settings

// The limits on what passes through a guard.
const (
	// MaxMessageBytes bounds one message.
	MaxMessageBytes = wire.MaxLine
	// MaxArgumentBytes bounds the arguments of a held call.
	MaxArgumentBytes = approval.MaxSize
	// MaxPending bounds the calls that wait for a yes.
	MaxPending = approval.MaxPending
)
