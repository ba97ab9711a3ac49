package ops

// An operation as an MCP tool.

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/cmd/internal/api"
	"oath/policy/plaintext"
	"oath/store"
	"oath/store/ledger"
)

// Tool is an Op whose input and output are JSON.
type Tool interface {
	About() Info
	Arguments() []Argument
	// Invoke may return the results so far along with an error.
	Invoke(ctx context.Context, env *Env, arguments []byte, form api.Form) (Result, error)
}

// Tools returns every operation.
func Tools() []Tool {
	return []Tool{
		Guide, Put, Prelude, Propose, Implement, Withdraw, Update, Outcome, Get, List, Context, Explain, Log, Diff, Dependents,
		Eval, Call, Verify, Mutate, Waive, Prove, Cross, Find, FindSpec, FindImplies, Revert, Export, Import,
		Head, Object, PutObject, Revoke, About, Lookup, CheckPolicy, NextJob, SubmitEvidence,
		Rename, Unbind, Deprecate, Review, Approve, Refuse, NameSuccessor, MarkCompromised,
		PlanUpdate, PutFolder, Check, Sources,
	}
}

// Result is what a tool found.
type Result struct {
	// Text and JSON are both empty if there is no result.
	Text string
	JSON jsontext.Value
	// Ignored names the arguments that the tool does not have.
	Ignored []string
	DryRun  bool
}

// About implements Tool.
func (op *Op[In, Out]) About() Info { return op.Info }

// Arguments implements Tool.
func (op *Op[In, Out]) Arguments() []Argument { return argumentsOf(reflect.TypeFor[In]()) }

// Invoke implements Tool.
func (op *Op[In, Out]) Invoke(ctx context.Context, env *Env, arguments []byte, form api.Form) (result Result, err error) {
	var in In
	if result.Ignored, err = decodeArguments(op, arguments, &in); err != nil {
		return result, err
	}
	out, err := op.run(ctx, env, in)
	if err != nil && reflect.ValueOf(&out).Elem().IsZero() {
		return result, err
	}
	if form != api.JSONOnly {
		if result.Text = op.Text(out); op.attachment != nil {
			result.Text += op.attachment(out)
		}
	}
	if form == api.TextOnly {
		return result, err
	}
	if isDryRun(in) {
		markDryRun(out)
		_, saysSo := any(out).(*store.Update)
		result.DryRun = !saysSo
	}
	encoded, encodeErr := Encode(out)
	result.JSON = encoded
	return result, cmp.Or(err, encodeErr)
}

// Answer returns the result, and the error that ended the call if there is one, as MCP sends them.
// Many clients show a model only the text or only the JSON, so each of the two says everything.
func (r Result) Answer(failure error) *api.Result {
	answer := &api.Result{Structured: r.JSON, IsError: failure != nil}
	remarks := struct {
		Error   string   `json:"error,omitempty"`
		DryRun  bool     `json:"dry_run,omitzero"`
		Ignored []string `json:"ignored_arguments,omitempty"`
	}{DryRun: r.DryRun, Ignored: r.Ignored}
	say := func(text string) { answer.Content = append(answer.Content, api.Text{Type: "text", Text: text}) }
	if failure != nil {
		remarks.Error = plaintext.Block(failure.Error())
		say(api.ErrorPrefix + remarks.Error)
	}
	if r.Text != "" || failure == nil {
		say(r.Text)
	}
	if len(r.Ignored) > 0 {
		say("ignored arguments that this tool does not have: " + plaintext.Line(strings.Join(r.Ignored, ", ")) + "\n")
	}
	if r.JSON.Kind() == '{' && (failure != nil || r.DryRun || len(r.Ignored) > 0) {
		first, _ := Encode(remarks) // Strings and a boolean always encode.
		answer.Structured = joinObjects(first, r.JSON)
	}
	return answer
}

// joinObjects takes two JSON objects with no space in them, of which the first is not empty.
func joinObjects(first, second []byte) []byte {
	if string(second) == "{}" {
		return first
	}
	return slices.Concat(first[:len(first)-1], []byte(","), second[1:])
}

// forwarder is a Tool that can be run on a server.
type forwarder interface{ forwardedTo(Backend) Tool }

// ToolsOn returns tools that call a server as the command line does, envelopes and all.
// It leaves out the writes that are for people and workers, so that an agent which is
// lent a key cannot, say, mark that key compromised.
func ToolsOn(b Backend) (tools []Tool) {
	for _, tool := range Tools() {
		if forwarded := tool.(forwarder).forwardedTo(b); forwarded != nil {
			tools = append(tools, forwarded)
		}
	}
	return tools
}

func (op *Op[In, Out]) forwardedTo(b Backend) Tool {
	if op.Unlisted && op.Effect == Writes && op.sign == nil {
		return nil
	}
	return &Op[In, Out]{Info: op.Info, text: op.text, attachment: op.attachment,
		run: func(ctx context.Context, _ *Env, in In) (Out, error) { return op.Call(ctx, b, in) }}
}

// isDryRun reports whether an operation's input asks for a dry run.
func isDryRun(in any) bool {
	submission, submits := in.(interface{ isDryRun() bool })
	return submits && submission.isDryRun()
}

func (o PutOptions) isDryRun() bool { return o.DryRun }

// In a tool's JSON, a dry run has these in place of the statuses that say a name has moved.
const (
	wouldAccept = "would_accept"
	wouldMove   = "would_move"
)

// markDryRun gives a result those statuses.
func markDryRun(out any) {
	replaceStatuses(out, ledger.StatusAccepted, wouldAccept, store.UpdateMoved, wouldMove)
}

// unmarkDryRun makes a server's result read as a local store's does.
func unmarkDryRun(out any) {
	replaceStatuses(out, wouldAccept, ledger.StatusAccepted, wouldMove, store.UpdateMoved)
}

func replaceStatuses(out any, from, to ledger.Status, updateFrom, updateTo store.UpdateStatus) {
	var reports []store.Report
	switch out := out.(type) {
	case Reports:
		reports = out.Items
	case FolderResult:
		reports = out.Items
	case *store.Update:
		if out == nil {
			return
		}
		if reports = out.Items; out.Status == updateFrom {
			out.Status = updateTo
		}
	}
	for i := range reports {
		if reports[i].Status == from {
			reports[i].Status = to
		}
	}
}
