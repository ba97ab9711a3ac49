package server

// What the server knows of a client: whether a model reads its results, and which of
// its calls over HTTP are under way.

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/policy/principal"
)

// agentClients start the names that agents' clients give in the handshake. Sent both forms
// of a result, several of them show the model the JSON, which is the longer, or both.
var agentClients = []string{"claude-code", "claude-ai", "codex-mcp-client", "copilot-cli", "cursor-vscode", "gemini-cli",
	"github-copilot", "visual studio code"}

// readerOf says who reads the results of a client that gave its name. Any other
// client may be a program that needs the JSON.
func (s *Server) readerOf(client api.ClientInfo) ops.Reader {
	name := strings.ToLower(client.Name)
	if s.config.TextResults || slices.ContainsFunc(agentClients, func(start string) bool { return strings.HasPrefix(name, start) }) {
		return ops.Model
	}
	return ops.AnyReader
}

// Over HTTP the handshake ends with a session id, which the client repeats in each request.
// No server keeps it or requires it. It only says who reads the results, and keeps
// apart the calls of clients that share a token.
const (
	sessionHeader = "Mcp-Session-Id"
	modelSession  = "text-"
)

func (s *Server) newSessionID(client api.ClientInfo) string {
	if s.readerOf(client) == ops.Model {
		return modelSession + rand.Text()
	}
	return rand.Text()
}

// readerOver says who reads the result of a request over HTTP.
func (s *Server) readerOver(header http.Header, request api.Request) ops.Reader {
	switch meta := request.Params.Meta; {
	case meta.Protocol != "":
		return s.readerOf(meta.Client)
	case strings.HasPrefix(header.Get(sessionHeader), modelSession):
		return ops.Model
	case header.Get("Accept") == "" && strings.HasPrefix(header.Get("User-Agent"), "Go-http-client/"):
		return ops.CommandLine // This is how --remote calls. An MCP client must send Accept.
	}
	return ops.AnyReader
}

var errCancelled = errors.New("the call was cancelled; what it recorded so far is kept")

// callKey is what a cancellation must share with the call that it ends.
type callKey struct {
	account   account
	principal principal.Principal
	session   string
	id        jsonrpc.ID
}

// openCalls are the calls over HTTP that have no answer yet.
type openCalls struct {
	mu    sync.Mutex
	stops map[callKey][]*context.CancelCauseFunc
}

// add returns a context that cancel can end, until remove is called.
func (o *openCalls) add(ctx context.Context, key callKey) (_ context.Context, remove func()) {
	ctx, stop := context.WithCancelCause(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stops == nil {
		o.stops = map[callKey][]*context.CancelCauseFunc{}
	}
	o.stops[key] = append(o.stops[key], &stop)
	return ctx, func() {
		stop(nil)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.stops[key] = slices.DeleteFunc(o.stops[key], func(other *context.CancelCauseFunc) bool { return other == &stop })
		if len(o.stops[key]) == 0 {
			delete(o.stops, key)
		}
	}
}

// cancel ends the call that has the key. Scripts with no session may use one id for
// several calls at once. Then it ends none, since it cannot tell which is meant.
func (o *openCalls) cancel(key callKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if stops := o.stops[key]; len(stops) == 1 {
		(*stops[0])(errCancelled)
	}
}
