package store

// Definitions from elsewhere come as bytes, names and claims. Only the bytes are
// believed: they pass the gate, and earn every verdict again.

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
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
	if _, err := in.stage.admit(def); err != nil {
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

// adopt gives the candidates those proofs that replay. One that does not, or
// that cannot for want of a solver, is left behind: its property is merely tested.
func (r *run) adopt(ctx context.Context, offered []Evidence) error {
	lib := r.view.library()
	if err := lib.offer(offered); err != nil {
		return err
	}
	proofs := map[core.Hash]map[int][]byte{}
	for _, evidence := range offered {
		if _, submitted := r.named[evidence.Hash]; !submitted || evidence.Proof == nil {
			continue
		}
		encoded, err := r.session.store.replay(ctx, lib, evidence.Hash, evidence.Prop)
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
	for _, c := range r.candidates {
		if c.readable != nil {
			c.proofs = proofs[c.Hash]
		}
	}
	return nil
}
