package server

// What the server knows of a client: the form of its results, and which of
// its calls over HTTP are under way.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"oath/cmd/internal/api"
	"oath/policy/principal"
)

// agentClients are the first words of the names that agents' clients give in the handshake. Sent
// both forms of a result, several of them show the model the JSON, which is the longer, or both.
var agentClients = []string{"amp-mcp-client", "antigravity-client", "chatgpt", "claude-ai", "claude-code", "cline", "codex",
	"continue-cli", "copilot-cli", "cursor-vscode", "gemini-cli", "github-copilot", "goose", "jetbrains", "kilo-code", "opencode",
	"q-dev-cli", "roo-code", "visual-studio-code", "windsurf", "xcode-copilot", "zed"}

// formFor returns the form of results for a client that gave its name. Any other
// client may be a program that needs the JSON, or an agent that shows only the text.
func (s *Server) formFor(client api.ClientInfo) api.Form {
	name := strings.ReplaceAll(strings.ToLower(client.Name), " ", "-") + "-"
	if s.config.TextResults || slices.ContainsFunc(agentClients, func(start string) bool { return strings.HasPrefix(name, start+"-") }) {
		return api.TextOnly
	}
	return ""
}

// formOfCall returns the form of one call's result, given the form that the handshake settled.
func (s *Server) formOfCall(meta api.Meta, settled api.Form) api.Form {
	if meta.Protocol != "" {
		settled = s.formFor(meta.Client)
	}
	return cmp.Or(meta.Form, settled)
}

// Over HTTP the handshake ends with a session id, which the client repeats in each request.
// No server keeps it or requires it. It only says which form results take, and keeps
// apart the calls of clients that share a token.
const (
	sessionHeader = "Mcp-Session-Id"
	textSession   = "text-"
)

func (s *Server) newSessionID(client api.ClientInfo) string {
	if s.formFor(client) == api.TextOnly {
		return textSession + rand.Text()
	}
	return rand.Text()
}

func formOfSession(id string) api.Form {
	if strings.HasPrefix(id, textSession) {
		return api.TextOnly
	}
	return ""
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
// Callers with neither credentials nor a session may be strangers behind one proxy.
func (o *openCalls) cancel(key callKey) {
	if key.principal == (principal.Principal{}) && key.session == "" {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if stops := o.stops[key]; len(stops) == 1 {
		(*stops[0])(errCancelled)
	}
}
