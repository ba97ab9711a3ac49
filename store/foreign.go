package store

// Definitions from elsewhere come as bytes, names and claims. Only the bytes are
// believed: they pass the gate, and earn every verdict again.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
	"oath/store/verify/proof"
	"oath/store/verify/smt"
)

// Naming is what an author called the parts of an object. Any may be missing.
type Naming struct {
	Name     string   `json:"name,omitempty"`
	TypeVars []string `json:"tyvar_names,omitempty"`
	Ctors    []string `json:"ctor_names,omitempty"`
	Props    []string `json:"prop_names,omitempty"`
	Params   []string `json:"param_names,omitempty"`

	PropVars   [][]string       `json:"prop_var_names,omitempty"`
	Locals     []syntax.Local   `json:"local_names,omitempty"`
	PropLocals [][]syntax.Local `json:"prop_local_names,omitempty"`
}

func namingOf(n syntax.Naming) Naming {
	return Naming{n.Name, n.TypeVars, n.Ctors, n.Props, n.Params, n.PropVars, n.Locals, n.PropLocals}
}

func (n Naming) syntax() syntax.Naming {
	return syntax.Naming{
		Name: n.Name, TypeVars: n.TypeVars, Ctors: n.Ctors, Props: n.Props, Params: n.Params,
		PropVars: n.PropVars, Locals: n.Locals, PropLocals: n.PropLocals,
	}
}

// foreign is a set of objects from elsewhere, not yet typechecked.
type foreign struct {
	defs    core.Defs
	namings map[core.Hash]Naming
	proofs  []Evidence
}

func newForeign() *foreign { return &foreign{defs: core.Defs{}, namings: map[core.Hash]Naming{}} }

// addObject takes the bytes of the file <hash>.bin.
func (f *foreign) addObject(file string, data []byte) error {
	h, err := core.ParseHash(strings.TrimSuffix(file, ".bin"))
	if err != nil {
		return fmt.Errorf("objects/%.80s: %w", file, err)
	}
	if sha256.Sum256(data) != h {
		return fmt.Errorf("objects/%s is damaged: its bytes have another hash", file)
	}
	if f.defs[h], err = core.Decode(data); err != nil {
		return fmt.Errorf("objects/%s: %w", file, err)
	}
	return nil
}

// intake makes a run's candidates out of foreign objects.
type intake struct {
	*run
	from *foreign
	// taken holds the names that a candidate is for.
	taken map[string]bool
}

// submit adds a candidate for h, after one for each dependency that the store
// lacks. All are copies of template.
func (in *intake) submit(h core.Hash, naming Naming, template candidate) error {
	def, err := in.from.defs.Def(h)
	if err != nil {
		return err
	}
	in.taken[naming.Name] = true
	for _, dep := range core.Deps(def) {
		if err := in.supply(dep, template); err != nil {
			return err
		}
	}
	if err := in.stage.admit(def); err != nil {
		return err
	}
	template.kind = ledger.KindPut
	template.readable, err = in.printed(def, naming.syntax())
	in.candidates = append(in.candidates, &template)
	return err
}

// supply submits a dependency unless it is there. It never moves a name that the
// caller did not ask for: if the dependency's own is in use, it gets another.
func (in *intake) supply(h core.Hash, template candidate) error {
	if _, submitted := in.named[h]; submitted {
		return nil
	}
	naming := in.from.namings[h]
	name, err := in.view.state.Name(naming.Name)
	if err != nil {
		return err
	}
	stored, err := in.view.state.Has(h)
	free := name.Binding == nil && !in.taken[naming.Name] && syntax.ValidName(naming.Name) == nil
	if err != nil || stored && !free {
		return err
	}
	if !free {
		if naming.Name += "-" + h.Short(); syntax.ValidName(naming.Name) != nil {
			naming.Name = "imported-" + h.Short()
		}
	}
	return in.submit(h, naming, template)
}

// adopt takes those offered proofs that replay. One that does not, or that cannot
// for want of a solver, is left behind: its property is merely tested.
func (r *run) adopt(ctx context.Context, offered []Evidence) error {
	lib, stored := r.view.library(), map[core.Hash]*ledger.Object{}
	var wanted []Evidence
	for _, evidence := range offered {
		record, err := r.view.state.Object(evidence.Hash)
		known, knownErr := r.view.state.Proof(evidence.Hash, evidence.Prop)
		if err := errors.Join(err, knownErr); err != nil {
			return err
		}
		_, submitted := r.named[evidence.Hash]
		if record != nil && record.Verdicts != nil {
			stored[evidence.Hash] = record
		} else if !submitted {
			continue
		}
		if evidence.Proof != nil && known == nil {
			wanted = append(wanted, evidence)
		}
	}
	if err := lib.offer(wanted); err != nil {
		return err
	}
	replay, proofs := r.session.store.replayer(lib), map[core.Hash]map[int][]byte{}
	for _, evidence := range wanted {
		encoded, err := replay(ctx, evidence)
		if errors.Is(err, proof.ErrInvalid) || errors.Is(err, smt.ErrNoSolver) {
			continue
		} else if err != nil {
			return err
		}
		if proofs[evidence.Hash] == nil {
			proofs[evidence.Hash] = map[int][]byte{}
		}
		proofs[evidence.Hash][evidence.Prop] = append(encoded, '\n')
	}
	r.distribute(proofs, stored)
	return nil
}

// distribute gives each candidate its proofs. Those of objects that are stored
// already get entries of their own, first and oldest first, as others cite them.
func (r *run) distribute(proofs map[core.Hash]map[int][]byte, stored map[core.Hash]*ledger.Object) {
	for _, c := range r.candidates {
		if c.readable != nil {
			c.proofs = proofs[c.Hash]
		}
	}
	var lemmas []*candidate
	for _, h := range slices.SortedFunc(maps.Keys(stored), func(a, b core.Hash) int { return cmp.Compare(stored[a].Seq, stored[b].Seq) }) {
		if proofs[h] != nil {
			lemmas = append(lemmas, &candidate{other: &ledger.Event{Proofs: proofs[h],
				Entry: ledger.Entry{Kind: ledger.KindVerdict, Name: stored[h].Name, Object: h, Note: "Proofs that came with other definitions."}}})
		}
	}
	r.candidates = append(lemmas, r.candidates...)
}
