package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
)

// tool is an operation and the schema of its arguments. That is worked out on
// first use, which keeps it out of the server's start.
type tool struct {
	ops.Tool
	schema func() (*jsonschema.Schema, error)
}

type toolbox map[string]tool

func newToolbox(all []ops.Tool) toolbox {
	tools := toolbox{}
	for _, op := range all {
		tools[op.About().Name] = tool{op, sync.OnceValues(func() (*jsonschema.Schema, error) {
			schema, err := jsonschema.ForType(op.Input(), &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
				reflect.TypeFor[jsontext.Value](): {Description: "any JSON value"}}})
			if err == nil {
				simplify(schema)
			}
			return schema, err
		})}
	}
	return tools
}

// simplify keeps to what every model's tool calling accepts: one type for each
// value, and a list of properties for each object.
func simplify(schema *jsonschema.Schema) {
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	if schema.Type == "object" && schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	if schema.Items != nil {
		simplify(schema.Items)
	}
	for _, property := range schema.Properties {
		simplify(property)
	}
}

func (tools toolbox) find(name string) (tool, error) {
	if found, exists := tools[name]; exists {
		return found, nil
	}
	name = fmt.Sprintf("%.80s", name)
	if near := plaintext.Nearest(name, slices.Sorted(maps.Keys(tools))); near != "" {
		return tool{}, fmt.Errorf("unknown tool %q; did you mean %s?", name, near)
	}
	return tool{}, fmt.Errorf("unknown tool %q", name)
}

// presence decodes any JSON value to whether it is not null.
type presence bool

func (p *presence) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*p = decoder.PeekKind() != 'n'
	return decoder.SkipValue()
}

// checkRequired reports a missing argument. It leaves other faults to the
// operation, which knows the types and suggests a name for one that is misspelt.
func (t tool) checkRequired(arguments []byte) error {
	schema, err := t.schema()
	if err != nil || len(schema.Required) == 0 {
		return err
	}
	var given map[string]presence
	if len(arguments) > 0 && json.Unmarshal(arguments, &given) != nil {
		return nil
	}
	for name := range given {
		if schema.Properties[name] == nil {
			return nil
		}
	}
	for _, name := range schema.Required {
		if !given[name] {
			return fmt.Errorf("%s needs the argument %q (%s)", t.About().Name, name, schema.Properties[name].Description)
		}
	}
	return nil
}

// caller is who makes a tool call, and where it runs.
type caller struct {
	visitor
	env *ops.Env
	// overLimit, if not nil, hears that a call did nothing and should come back later.
	overLimit func(error)
}

// call runs a tool under the limits. The result says what went wrong, if
// anything; the error is the same, for a transport that can say more.
func (s *Server) call(ctx context.Context, by caller, name string, arguments []byte) (*api.Result, error) {
	t, err := s.tools.find(name)
	if err != nil {
		return resultOf(ops.Result{}, err), err
	}
	started, info := time.Now(), t.About()
	limit := s.config.Limits.CallTime
	if !by.Vouched {
		limit = min(limit, s.config.Limits.GuestCallTime)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeLimitError(limit))
	defer cancel()

	var out ops.Result
	err = s.running.run(ctx, by.visitor, laneOf(info, arguments), func(ctx context.Context) (err error) {
		defer s.survive(info.Name, &err)
		if err = t.checkRequired(arguments); err == nil {
			out, err = t.Invoke(ctx, by.env, arguments)
		}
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
	return resultOf(out, err), err
}

// resultOf puts the error, if any, before the results so far.
func resultOf(out ops.Result, err error) *api.Result {
	result := &api.Result{Structured: out.JSON, IsError: err != nil}
	if err != nil {
		result.Content = append(result.Content, api.Text{Type: "text", Text: api.ErrorPrefix + plaintext.Block(err.Error())})
	}
	if out.JSON != nil {
		result.Content = append(result.Content, api.Text{Type: "text", Text: out.Text})
	}
	return result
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

// survive, when deferred, turns a panic into the error of one call.
func (s *Server) survive(tool string, err *error) {
	if value := recover(); value != nil {
		s.config.Logger.Error("a tool panicked", "tool", tool, "panic", value, "stack", string(debug.Stack()))
		*err = fmt.Errorf("%s met a fault in the server, whose log has the details", tool)
	}
}
