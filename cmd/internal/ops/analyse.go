package ops

// The operations that run a definition's code or the prover.

import (
	"context"
	"slices"
	"sync"

	"oath/store"
	"oath/store/ledger"
)

// EvalInput is an expression.
type EvalInput struct {
	Expr string `json:"expr"`
}

// Eval evaluates an expression.
var Eval = &Op[EvalInput, *store.Value]{
	Info: Info{Name: "eval", Slow: true, Description: "Evaluate an Oath expression."},
	run: reading(func(ctx context.Context, v *store.View, in EvalInput) (*store.Value, error) {
		return v.Eval(ctx, in.Expr)
	}),
	text: func(v *store.Value) string { return v.Literal + " : " + v.Type + "\n" },
}

// Targets names functions.
type Targets struct {
	Name  string   `json:"name,omitempty"`
	Names []string `json:"names,omitempty"`
	All   bool     `json:"all,omitzero"`
}

func (t Targets) selection() store.Selection {
	if t.Name != "" {
		t.Names = append([]string{t.Name}, t.Names...)
	}
	return store.Selection{Refs: t.Names, All: t.All}
}

func falsifiedIf(falsified bool) Exit {
	if falsified {
		return Falsified
	}
	return Done
}

// learning runs work that records what it finds if it can, and says so if it cannot.
func learning[T any](env *Env, work func(*store.Session) ([]T, error)) (out Items[T], err error) {
	var once sync.Once
	caller := env.Caller
	caller.Unrecorded = func(cause error) { once.Do(func() { out.Unrecorded = cause.Error() }) }
	out.Items, err = work(env.Store.As(caller))
	return out, err
}

// Verify tests functions again.
var Verify = &Op[Targets, Items[store.Summary]]{
	Info: Info{Name: "verify", Effect: Learns, Slow: true, Description: "Run property tests again."},
	run: func(ctx context.Context, env *Env, in Targets) (Items[store.Summary], error) {
		return learning(env, func(s *store.Session) ([]store.Summary, error) { return s.Verify(ctx, in.selection()) })
	},
	text: summariesText,
	exit: func(out Items[store.Summary]) Exit {
		return falsifiedIf(slices.ContainsFunc(out.Items, func(s store.Summary) bool { return s.Level == ledger.Falsified }))
	},
}

// MutateInput names functions to score.
type MutateInput struct {
	Targets
	Timeout string `json:"timeout,omitempty" doc:"-"`
}

// DefaultEquivalence asks for one brief attempt, which shows most equivalences.
const DefaultEquivalence = store.BriefTimeout

// Mutate scores functions.
var Mutate = &Op[MutateInput, Items[store.Mutation]]{
	Info: Info{Name: "mutate", Effect: Learns, Slow: true, Description: "Show changes to a body that no property notices. Add properties to kill them."},
	run: func(ctx context.Context, env *Env, in MutateInput) (Items[store.Mutation], error) {
		timeout, err := Duration(in.Timeout, DefaultEquivalence)
		if err != nil {
			return Items[store.Mutation]{}, err
		}
		return learning(env, func(s *store.Session) ([]store.Mutation, error) { return s.Mutate(ctx, in.selection(), timeout) })
	},
	text: mutationsText,
}

// WaiveInput excuses a mutant.
type WaiveInput struct {
	Name   string `json:"name"`
	Mutant string `json:"mutant" doc:"its hash"`
	Reason string `json:"reason"`
	Author string `json:"author,omitempty"`
}

// Waive records a waiver.
var Waive = &Op[WaiveInput, *store.Waiver]{
	Info: Info{Name: "waive", Effect: Writes, Slow: true, Description: "Record that a surviving mutant equals the original."},
	run: func(ctx context.Context, env *Env, in WaiveInput) (*store.Waiver, error) {
		session, err := env.sessionOf(in.Author)
		if err != nil {
			return nil, err
		}
		return session.Waive(ctx, in.Name, in.Mutant, in.Reason)
	},
	text: waiverText,
}

// ProveInput names functions to prove.
type ProveInput struct {
	Targets
	Timeout string `json:"timeout,omitempty" doc:"per property, such as 1m"`
}

// Prove runs the prover.
var Prove = &Op[ProveInput, Items[store.Proofs]]{
	Info: Info{Name: "prove", Effect: Learns, Slow: true, Searches: true, Description: "Prove properties or find counterexamples. If stuck, put the lemma shown and retry."},
	run: func(ctx context.Context, env *Env, in ProveInput) (Items[store.Proofs], error) {
		timeout, err := Duration(in.Timeout, store.DefaultTimeout)
		if err != nil {
			return Items[store.Proofs]{}, err
		}
		return learning(env, func(s *store.Session) ([]store.Proofs, error) {
			return s.Prove(ctx, in.selection(), store.ProveOptions{Timeout: timeout, Progress: env.ProofProgress})
		})
	},
	text: proofsText,
	exit: func(out Items[store.Proofs]) Exit {
		return falsifiedIf(slices.ContainsFunc(out.Items, func(p store.Proofs) bool { return p.Level == ledger.Falsified }))
	},
}

// ProofProgress passes the end of one property's search on to Progress.
func (e *Env) ProofProgress(name string, outcome store.ProofOutcome) {
	e.step(name + " " + outcome.Name + ": " + string(outcome.Outcome))
}

// CrossInput names two functions.
type CrossInput struct {
	Name   string `json:"name"`
	NameB  string `json:"name_b"`
	Record bool   `json:"record,omitzero" doc:"journal the verdict"`
	Author string `json:"author,omitempty"`
}

// Cross runs two functions' properties against each other.
var Cross = &Op[CrossInput, *store.CrossCheck]{
	Info: Info{Name: "cross", Effect: Learns, Slow: true, Description: "Test each of two functions against the other's properties."},
	run: func(ctx context.Context, env *Env, in CrossInput) (*store.CrossCheck, error) {
		session, err := env.sessionOf(in.Author)
		if err != nil {
			return nil, err
		}
		return session.Cross(ctx, in.Name, in.NameB, in.Record)
	},
	text: crossText,
	exit: func(check *store.CrossCheck) Exit { return falsifiedIf(check.Verdict == ledger.Disagree) },
}
