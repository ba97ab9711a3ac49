package proof

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/smt"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
)

// ErrInvalid marks a proof that does not show its property.
var ErrInvalid = errors.New("invalid proof")

// ErrObsolete marks a proof that is Obsolete, or that cites one that is. Such a proof shows nothing.
// But it was valid under the rules of its time, so it is not ErrInvalid, which an audit reports as a
// false record.
var ErrObsolete = errors.New("the proof left nonlinear arithmetic to the solver, which can get it wrong")

// The limits of one check. They count work and not time, so that a proof gets the same result on every machine.
const (
	// Effort is the solver's allowance for all the lemmas.
	Effort = 100_000_000
	// Fuel is the allowance for computing the values of terms.
	Fuel = 10_000_000

	maxBytes  = 1 << 20
	maxLemmas = 200
	maxSteps  = 30_000_000
	memoSize  = 1 << 14

	hurriedEffort = Effort / 50
)

// Checker replays proofs. It is safe for concurrent use.
type Checker struct {
	// Hurried makes it try each proof briefly on a solver that has been used, before a
	// clean one. It is for proofs that are known to replay on a clean one, as an audit needs.
	Hurried bool

	src      core.Source
	pool     *smt.Pool
	total    *total.Analyzer
	accepted *lru.Cache[proofKey, bool]
}

// proofKey identifies one proof of one property.
type proofKey struct {
	Property
	digest [sha256.Size]byte
}

// NewChecker returns a checker for the definitions in src.
func NewChecker(src core.Source, pool *smt.Pool) *Checker {
	accepted, _ := lru.New[proofKey, bool](memoSize) // fails only for a size below one
	return &Checker{src: src, pool: pool, total: total.NewAnalyzer(src, pool), accepted: accepted}
}

// NewTheory returns an empty theory that reads definitions as c does.
func (c *Checker) NewTheory(ctx context.Context, maxSteps int) *logic.Theory {
	return logic.NewTheory(ctx, c.src, func(h core.Hash) (bool, error) { return c.total.Terminates(ctx, h) }, maxSteps)
}

// Check returns nil if p proves property prop of the function h. It replays the
// proofs that p cites too, unless it has accepted them before. An error that is
// neither ErrInvalid nor ErrObsolete, such as a missing solver, says nothing
// about p.
func (c *Checker) Check(ctx context.Context, lib Library, h core.Hash, prop int, p *Proof) error {
	return c.check(ctx, lib, Property{h, prop}, p, nil)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// check is Check for a proof that the proofs in waiting cite, directly or not. It uses them to refuse a cycle.
func (c *Checker) check(ctx context.Context, lib Library, goal Property, p *Proof, waiting []proofKey) error {
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	this := proofKey{goal, sha256.Sum256(encoded)}
	switch {
	case p == nil:
		return invalid("property %d of %s has no proof", goal.Index, goal.Hash.Short())
	case c.accepted.Contains(this):
		return nil
	case p.Version < 1 || p.Version > Version:
		return invalid("it is in format %d, and this program reads formats 1 to %d", p.Version, Version)
	case p.Obsolete():
		return ErrObsolete
	case p.nonlinear():
		return invalid(`format %d has no rule "nonlinear"`, p.Version)
	case len(encoded) > maxBytes || len(p.Lemmas) > maxLemmas:
		return invalid("it has more than %d bytes or %d lemmas", maxBytes, maxLemmas)
	case p.Evaluate && (p.Version < 2 || len(p.Lemmas) > 0 || len(waiting) > 0):
		return invalid("a proof by evaluation has no lemmas, cannot be cited, and needs format 2")
	case p.Evaluate:
		return c.evaluate(ctx, goal)
	case len(p.Lemmas) == 0 || p.Lemmas[len(p.Lemmas)-1].Cites != nil:
		return invalid("it does not end in a proof of the property")
	case slices.Contains(waiting, this):
		return invalid("property %d of %s rests on itself", goal.Index, goal.Hash.Short())
	}
	scope, err := c.scope(lib, goal, p)
	for i := 0; err == nil && i < len(p.Lemmas); i++ {
		if cited := p.Lemmas[i].Cites; cited != nil {
			err = c.checkCited(ctx, lib, scope, *cited, append(waiting, this))
		}
	}
	if err == nil {
		err = c.replay(ctx, scope, goal, p)
	}
	if err == nil {
		c.accepted.Add(this, true)
	}
	return err
}

// evaluate checks a proof by evaluation. It does not cache a success, since check would then let other
// proofs cite it.
func (c *Checker) evaluate(ctx context.Context, goal Property) error {
	holds, err := logic.Holds(ctx, c.src, goal.Hash, goal.Index, maxSteps, Fuel)
	if !holds && (err == nil || errors.Is(err, logic.ErrUnsupported) || errors.Is(err, logic.ErrLimit)) {
		return invalid("the property does not evaluate to true")
	}
	return err
}

// scope returns the definitions that p may mention: its function, the standalone lemmas that it cites,
// and all their dependencies.
func (c *Checker) scope(lib Library, goal Property, p *Proof) (core.Defs, error) {
	roots := []core.Hash{goal.Hash}
	for _, cited := range p.Cited() {
		// A cited hash that has no proof may not be stored at all. checkCited will refuse it.
		if known, err := lib.Proof(cited.Hash, cited.Index); err != nil {
			return nil, err
		} else if known == nil || p.Version < 2 {
			continue
		}
		if def, err := c.src.Def(cited.Hash); err != nil {
			return nil, err
		} else if core.LemmaOf(def) != nil {
			roots = append(roots, cited.Hash)
		}
	}
	scope := core.Defs{}
	return scope, logic.Dependencies(c.src, roots, func(h core.Hash, def core.Def) error {
		scope[h] = def
		return nil
	})
}

func (c *Checker) checkCited(ctx context.Context, lib Library, scope core.Defs, cited Property, waiting []proofKey) error {
	if f, ok := scope[cited.Hash].(*core.Func); !ok || cited.Index < 0 || cited.Index >= len(f.Props) {
		return invalid("it cites property %d of %s, which is none of its dependencies' properties, and no proven lemma", cited.Index, cited.Hash.Short())
	}
	p, err := lib.Proof(cited.Hash, cited.Index)
	if err != nil {
		return err
	}
	return c.check(ctx, lib, cited, p, waiting)
}

// replay checks p, assuming that the properties which it cites hold. p may mention only the definitions in scope.
func (c *Checker) replay(ctx context.Context, scope core.Defs, goal Property, p *Proof) error {
	var queries []smt.Query
	err := logic.Try(func() { queries = obligations(c.NewTheory(ctx, maxSteps), scope, goal, p) })
	if errors.Is(err, logic.ErrUnsupported) || errors.Is(err, logic.ErrLimit) {
		return invalid("%v", err)
	} else if err != nil {
		return err
	}
	if c.Hurried {
		if refuted, err := c.pool.RefuteAsItIs(ctx, hurriedEffort, queries...); err != nil || refuted == len(queries) {
			return err
		}
	}
	refuted, err := c.pool.Refute(ctx, Effort, queries...)
	if err == nil && refuted < len(queries) {
		return invalid("the solver does not confirm step %d of %d", refuted+1, len(queries))
	}
	return err
}

// obligations returns a query for each lemma that is not a citation: its facts, and the negation of
// its claim. The proof holds if all are unsatisfiable. The last claim is built here from the stored
// property, so a proof has no say in what it proves.
func obligations(th *logic.Theory, scope core.Defs, goal Property, p *Proof) (queries []smt.Query) {
	table := readTable(th, scope, p.Table)
	evaluator := th.NewEvaluator()
	evaluator.Fuel = Fuel
	var claims []*logic.Term
	written := 0
	for i, stored := range p.Lemmas {
		l := convert(stored, table.term)
		switch {
		case l.Cites != nil && len(stored.Types) > 0:
			l.Claim, _ = th.Instance(l.Cites.Hash, logic.Map(stored.Types, table.sortAt))
		case l.Cites != nil:
			l.Claim, _ = th.Property(l.Cites.Hash, l.Cites.Index)
		case i == len(p.Lemmas)-1:
			l.Claim, _ = th.Property(goal.Hash, goal.Index)
		case l.Claim == nil:
			logic.Must(invalid("lemma %d claims nothing", i))
		}
		if l.Cites == nil {
			facts := append(Facts(th, evaluator, l, claims), th.Not(l.Claim))
			query := th.Query(logic.Question{Facts: facts, OpaqueQuotients: l.Opaque})
			if written += len(query.Script); written > logic.MaxScript {
				logic.Must(fmt.Errorf("%w: its queries are too long", logic.ErrLimit))
			}
			queries = append(queries, query)
		}
		claims = append(claims, l.Claim)
	}
	return queries
}

// Facts builds the facts that l names, in the order of its fields, given the
// claims of the lemmas before it.
func Facts(th *logic.Theory, evaluator *logic.Evaluator, l Lemma[*logic.Term], earlier []*logic.Term) []*logic.Term {
	if slices.ContainsFunc(l.Measure, func(m *logic.Term) bool { return m.Sort != th.Int }) {
		logic.Must(invalid("a measure is not an integer"))
	}
	product := func(p [2]*logic.Term) *logic.Term { return th.Product(p[0], p[1]) }
	instance := func(u Use[*logic.Term]) *logic.Term {
		if u.Lemma < 0 || u.Lemma > len(earlier) {
			logic.Must(invalid("lemma %d uses lemma %d, which does not come before it", len(earlier), u.Lemma))
		}
		if u.Lemma < len(earlier) {
			return th.Subst(earlier[u.Lemma], u.Args)
		}
		there := logic.Map(l.Measure, func(m *logic.Term) *logic.Term { return th.Subst(m, u.Args) })
		return th.Implies(th.Below(there, l.Measure), th.Subst(l.Claim, u.Args))
	}
	return slices.Concat(logic.Map(l.Unfold, th.Unfold), logic.Map(l.Compute, evaluator.Compute),
		logic.Map(l.Products, product), logic.Map(l.Uses, instance))
}
