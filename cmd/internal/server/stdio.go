package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/store"
)

// ServeStdio serves one client, as the given caller, until its input ends and
// every call is answered, or until ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, as store.Caller) error {
	keys := FolderKeys{Dir: s.config.Store.Journal().Dir(), Own: s.config.Access, Caller: as}
	defer s.startWorkers(ctx, keys.RoleOf)()
	return s.servePipe(ctx, in, out, as, keys)
}

func (s *Server) servePipe(ctx context.Context, in io.Reader, out io.Writer, as store.Caller, keys FolderKeys) error {
	p := &pipe{server: s, as: as, keys: keys, out: out, lifetime: ctx, incoming: make(chan *jsonrpc.Request), closed: make(chan struct{}),
		open: map[jsonrpc.ID]*turn{}, turns: map[*mcp.RequestExtra]*turn{}}
	p.answered.L, p.close = &p.mu, sync.OnceFunc(func() { close(p.closed) })
	go p.receive(bufio.NewReaderSize(in, 64<<10))

	// A client may shake hands at any time, or never, as it may over HTTP.
	options := mcp.ServerSessionOptions{State: &mcp.ServerSessionState{InitializeParams: &mcp.InitializeParams{}, InitializedParams: &mcp.InitializedParams{}}}
	session, err := s.protocol.Connect(withLink(ctx, p), p, &options)
	if err != nil {
		return err
	}
	return session.Wait()
}

// pipe is the SDK's transport over stdio. The SDK's own ends the session at a
// malformed line, drops the calls under way when the input ends, and lets a call
// overtake an earlier write; each would fail a script that pipes requests in.
type pipe struct {
	keys     FolderKeys
	server   *Server
	as       store.Caller
	lifetime context.Context

	incoming chan *jsonrpc.Request
	closed   chan struct{}
	close    func()

	writing sync.Mutex
	out     io.Writer

	mu        sync.Mutex
	open      map[jsonrpc.ID]*turn
	turns     map[*mcp.RequestExtra]*turn
	lastWrite *turn
	// form is what the last handshake settled.
	form     api.Form
	answered sync.Cond
}

// turn is a request that has no answer yet.
type turn struct {
	extra *mcp.RequestExtra
	// after is closed once the write before it is answered, and nil if there was none.
	after     <-chan struct{}
	done      chan struct{}
	form      api.Form
	cancelled bool
	result    *api.Result // of a tool
}

// maxOpen bounds the requests that are read ahead of their answers.
const maxOpen = 256

const probeInterval = time.Second

func (p *pipe) receive(in *bufio.Reader) {
	defer close(p.incoming)
	defer p.awaitAnswers()
	for {
		line, readErr := readLine(in, int(p.server.config.Limits.RequestBytes))
		if len(bytes.TrimSpace(line)) > 0 && p.deliver(line) != nil || readErr != nil {
			return
		}
	}
}

// readLine returns at most a little more than limit bytes of the next line.
func readLine(in *bufio.Reader, limit int) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		if part, err = in.ReadSlice('\n'); len(line) <= limit {
			line = append(line, bytes.TrimSuffix(part, []byte("\n"))...)
		}
	}
	return line, err
}

// deliver hands a line to the SDK, or answers it if it is no request.
func (p *pipe) deliver(line []byte) error {
	if limit := p.server.config.Limits.RequestBytes; int64(len(line)) > limit {
		var start api.Request
		_ = json.Unmarshal(line, &start) // it is cut short, but may have got as far as its id
		return p.refuse(start, &api.Error{Code: jsonrpc.CodeInvalidRequest, Message: tooLarge(limit).reason})
	}
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	parsed, fault := parseMessage(line)
	if fault != nil {
		return p.refuse(parsed, fault)
	}
	request, fault := forSDK(line)
	if fault != nil {
		return p.refuse(parsed, fault)
	}
	if request.IsCall() {
		p.begin(request, parsed)
	} else {
		p.markCancelled(cancelledID(request))
	}
	select {
	case p.incoming <- request:
		return nil
	case <-p.closed:
		return io.ErrClosedPipe
	}
}

func (p *pipe) refuse(request api.Request, fault *api.Error) error {
	line, err := encodeFault(request.ID, fault)
	if err != nil {
		return err
	}
	return p.write(line)
}

// begin gives a call its turn. It first waits for an open call that has the same
// id, as scripts reuse them, or for any if too many are open.
func (p *pipe) begin(request *jsonrpc.Request, parsed api.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.open[request.ID] != nil || len(p.open) >= maxOpen {
		p.answered.Wait()
	}
	if parsed.Method == initialize {
		p.form = p.server.formFor(parsed.Params.Client)
	}
	t := &turn{extra: &mcp.RequestExtra{}, done: make(chan struct{}), form: p.server.formOfCall(parsed.Params.Meta, p.form)}
	if p.lastWrite != nil {
		t.after = p.lastWrite.done
	}
	if tool, known := p.server.tools[parsed.Params.Name]; known && holdsLaterCalls(tool.About()) {
		p.lastWrite = t
	}
	request.Extra, p.open[request.ID], p.turns[t.extra] = t.extra, t, t
}

// holdsLaterCalls is true of a tool that may commit, so that a script reads what it
// recorded. A proof search that moves no name takes too long to wait for.
func holdsLaterCalls(tool ops.Info) bool {
	return tool.Effect == ops.Writes || tool.Effect == ops.Learns && !tool.Searches
}

// awaitAnswers follows the end of the input, which a script that wants its answers
// and a client that has died both cause. A space now and then, which JSON ignores,
// tells them apart.
func (p *pipe) awaitAnswers() {
	go func() {
		for {
			select {
			case <-p.closed:
				return
			case <-time.After(probeInterval):
			}
			if p.write([]byte(" ")) != nil {
				p.close()
			}
		}
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.open) > 0 {
		p.answered.Wait()
	}
}

// markCancelled notes that the answer to a call is no longer wanted. The SDK stops the work.
func (p *pipe) markCancelled(id jsonrpc.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := p.open[id]; t != nil {
		t.cancelled = true
	}
}

// outcome returns the result of a call, if it is a tool's, and whether the call was cancelled.
func (p *pipe) outcome(id jsonrpc.ID) (result *api.Result, cancelled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := p.open[id]; t != nil {
		return t.result, t.cancelled
	}
	return nil, false
}

func (p *pipe) end(id jsonrpc.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := p.open[id]; t != nil {
		delete(p.open, id)
		delete(p.turns, t.extra)
		close(t.done)
		p.answered.Signal()
	}
}

// serve implements link.
func (p *pipe) serve(ctx context.Context, request *mcp.CallToolRequest, work func(context.Context, caller) *api.Result) error {
	p.mu.Lock()
	t := p.turns[request.Extra]
	p.mu.Unlock()
	if t.after != nil {
		// It waits even if it is cancelled, since the calls behind it wait only for it.
		<-t.after
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	env := p.server.envFor(p.as, p.keys.RoleOf)
	env.Unattended = p.server.config.Workers == 0
	if token := request.Params.GetProgressToken(); token != nil {
		var steps atomic.Int64
		env.Progress = func(line string) {
			// If the client has gone, the answer will fail too.
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(steps.Add(1)), Message: line})
		}
	}
	t.result = work(ctx, caller{sender: sender{Caller: p.as}, env: env, form: t.form})
	return nil
}

func (p *pipe) write(data []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, err := p.out.Write(data)
	return err
}

// Connect implements mcp.Transport, and the methods below mcp.Connection.
func (p *pipe) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *pipe) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case request, more := <-p.incoming:
		if more {
			return request, nil
		}
	case <-p.lifetime.Done():
	case <-p.closed:
	}
	return nil, io.EOF
}

func (p *pipe) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if response, isResponse := message.(*jsonrpc.Response); isResponse {
		defer p.end(response.ID)
		if result, cancelled := p.outcome(response.ID); cancelled {
			return nil
		} else if err == nil {
			line, err = withResult(line, result)
		}
	}
	if err != nil {
		return err
	}
	return p.write(append(line, '\n'))
}

func (p *pipe) Close() error {
	p.close()
	return nil
}

func (p *pipe) SessionID() string { return "" }

// Bridge serves one client on stdio with the tools of another server. It answers the
// handshake and the listing itself, so the client can start while that server is away.
// Of config it needs the limits, the logger and the version.
func Bridge(ctx context.Context, config Config, to ops.Backend, in io.Reader, out io.Writer) error {
	return newServer(config, ops.ToolsOn(to)).servePipe(ctx, in, out, store.Caller{Vouched: true}, FolderKeys{})
}
