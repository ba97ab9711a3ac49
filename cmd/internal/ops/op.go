// Package ops writes each operation of the store once: its input, its call into
// package store, its text and its exit code. The command line runs an Op on a
// local store or sends it to a server, and the server offers each as an MCP tool,
// so all three give the same results.
package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
)

// Exit is a process's exit code.
type Exit int

// The exit codes.
const (
	Done      Exit = 0
	Failed    Exit = 1
	Falsified Exit = 2
	Blocked   Exit = 3
)

// Worse returns the code that stands for both: Failed wins, then Blocked.
func (e Exit) Worse(other Exit) Exit {
	if e == Failed || other == Failed {
		return Failed
	}
	return max(e, other)
}

// Effect is what an operation may do to the journal.
type Effect int

// The effects.
const (
	// Reads never commits.
	Reads Effect = iota
	// Learns records what it finds out, if the caller may write.
	Learns
	// Writes is refused to a caller who may only read, unless it is a dry run.
	Writes
)

// Env is where an operation runs, and for whom.
type Env struct {
	Store  *store.Store
	Caller store.Caller
	// RoleOf, if not nil, says what a key may write now.
	RoleOf func(principal.Key) principal.Role
	// Progress, if not nil, hears a line for each step of long work.
	Progress func(line string)
	// PageSize, if not 0, is the default length of a listing, and MaxPage the greatest.
	PageSize, MaxPage int
	// Workerless says that this is a server which runs no worker.
	Workerless bool
	// Unattended says that waiting for a pending entry means proving it.
	Unattended bool
}

func (e *Env) step(line string) {
	if e.Progress != nil {
		e.Progress(line)
	}
}

func (e *Env) session() *store.Session { return e.Store.As(e.Caller) }

// sessionOf takes the caller's word for who they are, but only where nobody
// was authenticated.
func (e *Env) sessionOf(author string) (_ *store.Session, err error) {
	caller := e.Caller
	if caller.Principal.Auth == principal.Local && author != "" {
		caller.Principal, err = principal.FromAuthor(author)
	}
	return e.Store.As(caller), err
}

func (e *Env) page(asked int) (int, error) {
	if asked < 0 {
		return 0, fmt.Errorf("the limit %d is negative", asked)
	}
	if asked == 0 {
		return e.PageSize, nil
	}
	if e.MaxPage > 0 {
		return min(asked, e.MaxPage), nil
	}
	return asked, nil
}

// Info describes an operation.
type Info struct {
	Name, Description string
	Effect            Effect
	// Slow says that it runs user code or the prover, and may take seconds.
	Slow bool
	// Searches says that it may keep every core busy with the prover.
	Searches bool
	// Unlisted operations serve programs, and would only distract a model.
	Unlisted bool
}

// Op is one operation. The JSON of In is the tool's arguments, and that of Out
// its structured result.
type Op[In, Out any] struct {
	Info
	run  func(context.Context, *Env, In) (Out, error)
	text func(Out) string
	// exit is nil for an operation that has no verdict.
	exit func(Out) Exit
	// sign, if not nil, adds the author's envelopes to a request for a server.
	sign func(context.Context, Backend, *In) error
	// attachment, if not nil, ends a tool's text with what the command line writes to a file.
	attachment func(Out) string
}

// Remote calls the tools of a server. It decodes the structured result into out.
type Remote interface {
	Call(ctx context.Context, tool string, in, out any) error
}

// Backend is a local store or a server: one of Env and Remote is set.
type Backend struct {
	Env    *Env
	Remote Remote
	// Signer, if not nil, signs the envelopes sent to Remote.
	Signer principal.Signer
}

// Call runs the operation. Some return the results so far along with an error.
func (op *Op[In, Out]) Call(ctx context.Context, b Backend, in In) (out Out, err error) {
	if b.Remote == nil {
		return op.run(ctx, b.Env, in)
	}
	if b.Signer != nil && op.sign != nil && !isDryRun(in) { // A dry run records nothing, so it needs no envelope.
		if err := op.sign(ctx, b, &in); err != nil {
			return out, err
		}
	}
	err = b.Remote.Call(ctx, op.Name, in, &out)
	unmarkDryRun(out)
	return out, err
}

// Text renders a result for a person or a model. It has no hidden characters.
func (op *Op[In, Out]) Text(out Out) string {
	return plaintext.Block(op.text(out)) + UnrecordedLine(out)
}

// Exit returns the exit code that a result stands for.
func (op *Op[In, Out]) Exit(out Out) Exit {
	if op.exit == nil {
		return Done
	}
	return op.exit(out)
}

// Encode returns the JSON of a result.
func Encode[T any](result T, opts ...json.Options) ([]byte, error) {
	return json.Marshal(result, append(opts, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
}

// Items is a result that is a list. The command line prints the bare array.
type Items[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the next page, if the list is paged and has one.
	Next string `json:"next_cursor,omitempty"`
	// Unrecorded says why what was found is not in the journal.
	Unrecorded string `json:"unrecorded,omitempty"`
}

func (l Items[T]) unrecorded() string { return l.Unrecorded }

// UnrecordedLine returns the line, or "", that says why a result is not in the journal.
func UnrecordedLine(result any) string {
	if list, isList := result.(interface{ unrecorded() string }); isList && list.unrecorded() != "" {
		return Unsure + " not recorded: " + plaintext.Line(list.unrecorded()) + "\n"
	}
	return ""
}

// Bare returns the list.
func (l Items[T]) Bare() any { return l.Items }

func items[T any](list []T, err error) (Items[T], error) { return Items[T]{Items: list}, err }

// reading makes the run function of an operation that only needs a view.
func reading[In, Out any](read func(context.Context, *store.View, In) (Out, error)) func(context.Context, *Env, In) (Out, error) {
	return func(ctx context.Context, env *Env, in In) (out Out, err error) {
		view, err := env.Store.View()
		if err != nil {
			return out, err
		}
		return read(ctx, view, in)
	}
}

// Duration reads an argument such as "10s". A bare number is seconds.
func Duration(text string, otherwise time.Duration) (time.Duration, error) {
	if text == "" {
		return otherwise, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%.40q is not a duration such as 500ms, 10s or 2m", text)
	}
	return d, nil
}
