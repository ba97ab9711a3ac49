package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/ledger"
)

// The model knows a function as one of these bodies under one of these laws.
var (
	modelBodies = []string{"(+ x 1)", "(+ 1 x)", "(+ x 2)"}
	modelLaws   = []string{grows, "(<= x (f x))", "(== (f x) (+ x 1))"}
	modelNames  = []string{"a", "b"}
)

type modelFunc struct{ body, law int }

func (f modelFunc) isFalse() bool { return f == modelFunc{2, 2} }

func (f modelFunc) source(name string) string {
	return defn(name, modelBodies[f.body], modelLaws[f.law])
}

type modelProposal struct {
	law int
	by  principal.Principal
}

type modelName struct {
	versions          []modelFunc
	owner, spec, body principal.Principal
	proposals         []modelProposal
	rules             policy.Rules
}

type modelPending struct {
	name     string
	f        modelFunc
	by       principal.Principal
	revision int
}

// model is the rules of names and lineage, written as plainly as possible.
type model struct {
	names  map[string]*modelName
	proven map[modelFunc]bool
	queue  []modelPending
}

func (n *modelName) propose(law int, by principal.Principal) {
	mine := slices.IndexFunc(n.proposals, func(p modelProposal) bool { return p.by.Party() == by.Party() })
	if mine >= 0 && n.proposals[mine].law == law {
		n.proposals[mine].by = by
		return
	} else if mine >= 0 {
		n.proposals = slices.Delete(n.proposals, mine, mine+1)
	}
	n.proposals = append(n.proposals, modelProposal{law, by})
}

func (m *model) put(name string, f modelFunc, by principal.Principal) ledger.Status {
	n, held := m.names[name], modelFunc{-1, -1}
	if len(n.versions) > 0 {
		held = n.versions[len(n.versions)-1]
	}
	spec, body := by, by
	if held.body == f.body {
		body = n.body
	}
	if held.law == f.law {
		spec = n.spec
	} else if i := slices.IndexFunc(n.proposals, func(p modelProposal) bool { return p.law == f.law }); i >= 0 {
		spec = n.proposals[i].by
	}
	switch r := n.rules; {
	case !r.OwnerPubkey.IsZero() && by != principal.FromKey(r.OwnerPubkey),
		r.OwnerPubkey.IsZero() && r.TrustOnFirstPublish && len(n.versions) > 0 && by.Party() != n.owner.Party(),
		r.RequireSeparation && spec.Party() == body.Party(),
		(r.ForbidFalsified || r.RequireProven) && f.isFalse():
		return blocked
	case r.RequireProven && !m.proven[f]:
		m.queue = append(m.queue, modelPending{name, f, by, len(n.versions)})
		return pending
	}
	if len(n.versions) == 0 {
		n.owner = by
	}
	if held.law != f.law {
		n.proposals = nil
	}
	if held != f {
		n.versions = append(n.versions, f)
	}
	if n.spec, n.body = spec, body; f.isFalse() {
		return falsified
	}
	return accepted
}

func (m *model) work() (settled []ledger.Status) {
	for _, put := range m.queue {
		status := blocked
		if len(m.names[put.name].versions) == put.revision {
			m.proven[put.f] = true
			status = m.put(put.name, put.f, put.by)
		}
		settled = append(settled, status)
	}
	m.queue = nil
	return settled
}

func (m *model) changePolicy(b *bench, random *rand.Rand) {
	var rules []string
	for _, name := range modelNames {
		r := policy.Rules{RequireSeparation: random.IntN(2) == 0, ForbidFalsified: random.IntN(3) == 0,
			RequireProven: random.IntN(3) == 0, TrustOnFirstPublish: random.IntN(5) == 0}
		fields := []string{fmt.Sprintf("%q: %t, %q: %t, %q: %t, %q: %t", policy.RequireSeparation, r.RequireSeparation,
			policy.ForbidFalsified, r.ForbidFalsified, policy.RequireProven, r.RequireProven, policy.TrustOnFirstPublish, r.TrustOnFirstPublish)}
		if random.IntN(6) == 0 {
			r.OwnerPubkey, fields = keyed(1).Signer.Key(), append(fields, ownedBy(keyed(1)))
		}
		m.names[name].rules, rules = r, append(rules, rule(name, fields...))
	}
	b.setRules(rules...)
}

// step does one random thing to both the store and the model.
func (m *model) step(b *bench, random *rand.Rand, by Caller) {
	name, f := modelNames[random.IntN(len(modelNames))], modelFunc{random.IntN(len(modelBodies)), random.IntN(len(modelLaws))}
	n, session, ctx := m.names[name], b.As(by), b.t.Context()
	switch roll := random.IntN(20); {
	case roll < 2:
		m.changePolicy(b, random)
	case roll < 4 && len(m.queue) > 0:
		b.work().are(m.work()...)
	case roll < 8:
		b.propose(by, defn(name, "", modelLaws[f.law]))
		n.propose(f.law, by.Principal)
	case roll < 10 && len(n.versions) > 0:
		f.law = n.versions[len(n.versions)-1].law
		b.outcomes(session.Implement(ctx, Submission{Source: defn(name, modelBodies[f.body])}, "")).are(m.put(name, f, by.Principal))
	case roll < 12 && len(n.versions) > 0:
		revision := random.IntN(len(n.versions))
		b.outcomes(session.Revert(ctx, name, fmt.Sprint(revision+1), PutOptions{})).are(m.put(name, n.versions[revision], by.Principal))
	case roll < 13 && len(n.versions) > 0:
		must(session.Mutate(ctx, Selection{Refs: []string{name}}, 0))
	case roll < 14:
		b.put(by, defn(name, "true")).are(rejected)
	default:
		b.put(by, f.source(name)).are(m.put(name, f, by.Principal))
	}
}

func (m *model) compare(b *bench) {
	for name, n := range m.names {
		record := must(b.view().state.Name(name))
		hash, revision := record.Head()
		wantEqual(b.t, name+": revision and proposals", [2]int{int(revision), len(record.Proposals)}, [2]int{len(n.versions), len(n.proposals)})
		if revision == 0 || b.t.Failed() {
			continue
		}
		wantEqual(b.t, name+": hash", hash, must(withBody.only(b.view(), "", n.versions[revision-1].source(name))).Hash)
		wantEqual(b.t, name+": owner, spec and body", [3]principal.Principal{record.Binding.Owner, record.Binding.Spec.By, record.Binding.Body.By},
			[3]principal.Principal{n.owner, n.spec, n.body})
		signed := n.spec.Auth == principal.ByKey && n.body.Auth == principal.ByKey && n.spec != n.body
		wantEqual(b.t, name+": distinct keys", b.explain(name).Provenance.Authorship == DistinctKeys, signed)
	}
	wantEqual(b.t, "pending entries", len(must(b.view().queued())), len(m.queue))
}

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	needSolver(t)
	t.Parallel()
	seeds := 4
	if os.Getenv("OATH_SOAK") != "" {
		seeds = 100
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			b, random := newBench(t), rand.New(rand.NewPCG(uint64(seed), 0))
			m := &model{names: map[string]*modelName{"a": {}, "b": {}}, proven: map[modelFunc]bool{}}
			callers := []Caller{keyed(1), keyed(2), b.delegate(keyed(1), "*"), token("bot"), local("person")}
			m.changePolicy(b, random)
			for i := 0; i < 80 && !t.Failed(); i++ {
				m.step(b, random, callers[random.IntN(len(callers))])
				m.compare(b)
			}
		})
	}
}
