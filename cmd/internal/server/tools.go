package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
)

type toolsByName map[string]ops.Tool

func newToolsByName(all []ops.Tool) toolsByName {
	tools := toolsByName{}
	for _, op := range all {
		tools[op.About().Name] = op
	}
	return tools
}

// find reports an unknown tool as a fault in the protocol, as MCP requires.
func (tools toolsByName) find(name string) (ops.Tool, error) {
	if found, exists := tools[name]; exists {
		return found, nil
	}
	name = fmt.Sprintf("%.80s", name)
	message := fmt.Sprintf("unknown tool %q", name)
	if near := plaintext.Nearest(name, slices.Sorted(maps.Keys(tools))); near != "" {
		message += "; did you mean " + near + "?"
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
}

// caller is who makes a tool call, and where it runs.
type caller struct {
	sender
	env  *ops.Env
	form api.Form
	// overLimit, if not nil, hears that a call did nothing and should come back later.
	overLimit func(error)
}

// call runs a tool under the limits. It may return the results so far along with an error.
func (s *Server) call(ctx context.Context, by caller, t ops.Tool, arguments []byte) (out ops.Result, err error) {
	started, info := time.Now(), t.About()
	limit := s.config.Limits.CallTime
	if !by.Vouched {
		limit = min(limit, s.config.Limits.GuestCallTime)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeLimitError(limit))
	defer cancel()

	err = s.running.run(ctx, by.sender, laneOf(info, arguments), func(ctx context.Context) (err error) {
		defer s.recoverCall(info.Name, &err)
		out, err = t.Invoke(ctx, by.env, arguments, by.form)
		return withCause(ctx, err)
	})

	took := time.Since(started)
	s.metrics.calls.add(info.Name, took)
	if s.config.Logger.Enabled(ctx, slog.LevelDebug) {
		// Neither arguments nor errors, which quote them: they are the caller's text.
		s.config.Logger.Debug("call", "tool", info.Name, "principal", by.Principal.Name, "auth", by.Principal.Auth, "failed", err != nil, "took", took)
	}
	if err != nil {
		s.metrics.failures.add(info.Name, 0)
	}
	return out, err
}

// withCause says why ctx ended, if that is what err is about.
func withCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, ctx.Err()) {
		return cause
	}
	return err
}

type timeLimitError time.Duration

func (e timeLimitError) Error() string {
	return fmt.Sprintf("the call reached the server's time limit of %v; what it recorded so far is kept", time.Duration(e))
}

// recoverCall, when deferred, turns a panic into the error of one call.
func (s *Server) recoverCall(tool string, err *error) {
	if value := recover(); value != nil {
		s.config.Logger.Error("a tool panicked", "tool", tool, "panic", value, "stack", string(debug.Stack()))
		*err = fmt.Errorf("%s met a fault in the server, whose log has the details", tool)
	}
}
