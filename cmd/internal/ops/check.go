package ops

// The operations that run a definition's code or the prover.

import (
	"context"
	"slices"

	"oath/store"
	"oath/store/ledger"
)

// EvalInput is an expression.
type EvalInput struct {
	Expr string `json:"expr" jsonschema:"an Oath expression, such as (reverse (list 1 2 3))"`
}

// Eval evaluates an expression.
var Eval = &Op[EvalInput, *store.Value]{
	Info: Info{Name: "eval", Slow: true, Description: "Typecheck and evaluate an expression, which may use any bound name."},
	run: reading(func(ctx context.Context, v *store.View, in EvalInput) (*store.Value, error) {
		return v.Eval(ctx, in.Expr)
	}),
	text: func(v *store.Value) string { return v.Value + " : " + v.Type + "\n" },
}

// Targets names functions.
type Targets struct {
	Name  string   `json:"name,omitempty" jsonschema:"a function, by name or hash"`
	Names []string `json:"names,omitempty" jsonschema:"several functions"`
	All   bool     `json:"all,omitzero" jsonschema:"every bound function that has properties"`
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

// Verify tests functions again.
var Verify = &Op[Targets, Items[store.Summary]]{
	Info: Info{Name: "verify", Effect: Learns, Slow: true, Description: "Run a function's property tests and analyses again."},
	run: func(ctx context.Context, env *Env, in Targets) (Items[store.Summary], error) {
		return items(env.session().Verify(ctx, in.selection()))
	},
	text: summariesText,
	exit: func(out Items[store.Summary]) Exit {
		return falsifiedIf(slices.ContainsFunc(out.Items, func(s store.Summary) bool { return s.Level == ledger.Falsified }))
	},
}

// MutateInput names functions to score.
type MutateInput struct {
	Targets
	Timeout string `json:"timeout,omitempty" jsonschema:"the prover's time for each survivor, such as 2s; 0 for no search"`
}

// DefaultEquivalence asks for one brief attempt, which shows most equivalences.
const DefaultEquivalence = store.BriefTimeout

// Mutate scores functions.
var Mutate = &Op[MutateInput, Items[store.Mutation]]{
	Info: Info{Name: "mutate", Effect: Learns, Slow: true, Description: "Measure how strong a function's properties are: make small changes to its body, " +
		"and see which no property notices. Each survivor is shown as a diff. Add a property that kills it, unless it is marked refuted or equivalent."},
	run: func(ctx context.Context, env *Env, in MutateInput) (Items[store.Mutation], error) {
		timeout, err := Duration(in.Timeout, DefaultEquivalence)
		if err != nil {
			return Items[store.Mutation]{}, err
		}
		return items(env.session().Mutate(ctx, in.selection(), timeout))
	},
	text: mutationsText,
}

// WaiveInput excuses a mutant.
type WaiveInput struct {
	Name   string `json:"name" jsonschema:"the name that the waiver is for"`
	Mutant string `json:"mutant" jsonschema:"the survivor's hash, or a prefix of it, from mutate"`
	Reason string `json:"reason" jsonschema:"why no property could tell the mutant from the original"`
	Author string `json:"author,omitempty" jsonschema:"who you are; only a local store takes your word for it"`
}

// Waive records a waiver.
var Waive = &Op[WaiveInput, *store.Waiver]{
	Info: Info{Name: "waive", Effect: Writes, Slow: true, Description: "Record that a surviving mutant is equivalent to the original, " +
		"so that it counts towards min_mutation_score. It may be a mutant of the bound version or of the one last blocked, which you then put again."},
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
	Timeout string `json:"timeout,omitempty" jsonschema:"the limit for each property, such as 1m (the default)"`
}

// Prove runs the prover.
var Prove = &Op[ProveInput, Items[store.Proofs]]{
	Info: Info{Name: "prove", Effect: Learns, Slow: true, Searches: true, Description: "Try to prove a function's properties for all inputs, or find a counterexample. " +
		"An unproven property shows the subgoal where the search stuck, as a lemma: put it, or a more general one, and prove again."},
	run: func(ctx context.Context, env *Env, in ProveInput) (Items[store.Proofs], error) {
		timeout, err := Duration(in.Timeout, store.DefaultTimeout)
		if err != nil {
			return Items[store.Proofs]{}, err
		}
		return items(env.session().Prove(ctx, in.selection(), store.ProveOptions{Timeout: timeout, Progress: env.ProofProgress}))
	},
	text: proofsText,
	exit: func(out Items[store.Proofs]) Exit {
		return falsifiedIf(slices.ContainsFunc(out.Items, func(p store.Proofs) bool { return p.Level == ledger.Falsified }))
	},
}

// ProofProgress passes the end of one property's search on to Progress.
func (e *Env) ProofProgress(name string, outcome store.ProofOutcome) {
	if e.Progress != nil {
		e.Progress(name + " " + outcome.Name + ": " + string(outcome.Outcome))
	}
}

// CrossInput names two functions.
type CrossInput struct {
	Name   string `json:"name" jsonschema:"one function"`
	NameB  string `json:"name_b" jsonschema:"another with the same signature, written independently"`
	Record bool   `json:"record,omitzero" jsonschema:"journal the verdict"`
	Author string `json:"author,omitempty" jsonschema:"who you are; only a local store takes your word for it"`
}

// Cross runs two functions' properties against each other.
var Cross = &Op[CrossInput, *store.CrossCheck]{
	Info: Info{Name: "cross", Effect: Learns, Slow: true, Description: "Run each of two functions' properties against the other's body, " +
		"to catch a spec that is tight around the wrong function."},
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
