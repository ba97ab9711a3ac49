package search

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"oath/store/internal/contain"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/lang/core"
)

// pace is how hard a pass tries each property.
type pace struct {
	percent int // of the work for the property that it may take
	// again, if not zero, divides that when the pass is made again for a new lemma. One that
	// helps does so at once, and there may be many that do not.
	again     int
	shapes    []int // the sizes of data in which the solver seeks a counterexample
	testSteps int   // for tests that seek one
	rounds    []round
}

// round is one pursuit of a property.
type round struct {
	depth   int  // to which conjectured lemmas may nest
	steps   int  // of work
	explore bool // it first proves the laws of each function on its own
	style   style
}

// style is a way to search. Each keeps its lemmas apart, so that one which leads
// the search astray does not spoil every round.
type style uint8

const (
	usual   style = iota
	bare          // it knows no other property, as one may rewrite the goal into a harder one
	byLaws        // it keeps the library's dates and decimals folded, as their arithmetic can swamp the goal
	byCases       // it makes an outline, whose cases it proves one by one
)

// The paces: the whole of a brief search, and the passes of any other.
var (
	brief       = &pace{percent: 100, testSteps: 4000, rounds: []round{{steps: 120_000}}}
	quick       = &pace{percent: 25, again: 20, testSteps: 4000, rounds: []round{{steps: 1_000_000, style: byLaws}, {steps: 4_000_000}, {steps: 500_000, style: bare}}}
	refuteSmall = &pace{percent: 10, shapes: slices.Repeat([]int{0, 1, 2, 3, 4}, 4), testSteps: 100_000}
	borrowing   = &pace{percent: 50, rounds: []round{{steps: 4_000_000}, {depth: 1, steps: 4_000_000}, {depth: 2, steps: 8_000_000}}}
	moderate    = &pace{percent: 35, again: 4, rounds: []round{
		{depth: 1, steps: 2_000_000, style: byLaws}, {depth: 1, steps: 4_000_000}, {depth: 1, steps: 2_500_000, style: bare},
	}}
	outlining   = &pace{percent: 50, rounds: []round{{steps: 12_000_000, style: byCases}}}
	refuteLarge = &pace{percent: 10, shapes: []int{10, 24, 64}, testSteps: 4_000_000}
	thorough    = &pace{percent: 100, rounds: []round{
		{steps: 2_000_000, explore: true}, {depth: 2, steps: 10_000_000}, {depth: 2, steps: 6_000_000, style: bare},
		{depth: 3, steps: 20_000_000}, {depth: 4, steps: 100_000_000}, {depth: 5, steps: 400_000_000},
	}}
)

// budget is an amount of search. Steps are shared out among the passes, and time
// is only a ceiling.
type budget struct {
	steps int
	time  time.Duration
}

// job is one property to try.
type job struct {
	proof.Property
	def    *core.Func
	lemma  *core.Lemma // if def is one
	wanted bool        // it belongs to a target
	done   bool
	spent  budget
	// The steps taken with others' lemmas, and on outlines, are on top of the work for a property.
	borrowed, outlined budget
	stuck, reason      string
	// standalone counts the proven standalone lemmas at the last try.
	standalone int
	tried      map[*pace]int // how many lemmas there were at the last try, plus one
}

// run is one call of Prove. It is a Library of the proofs known so far.
type run struct {
	*Prover
	lib    proof.Library
	opts   Options
	report func(Result)
	jobs   []*job // dependencies first

	mu      sync.Mutex
	found   proof.Memory
	serving map[core.Hash]Lemmas
}

func newRun(p *Prover, lib proof.Library, opts Options, report func(Result)) *run {
	return &run{Prover: p, lib: lib, opts: opts, report: report, found: proof.Memory{}, serving: map[core.Hash]Lemmas{}}
}

// Proof implements proof.Library.
func (r *run) Proof(h core.Hash, prop int) (*proof.Proof, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.found[proof.Property{Hash: h, Index: prop}]; p != nil {
		return p, nil
	}
	return r.lib.Proof(h, prop)
}

// all makes passes of growing effort, so that easy properties are proven early
// and serve as lemmas for the hard ones, in whatever order they were written.
func (r *run) all(ctx context.Context, targets []core.Hash) error {
	if err := r.list(targets); err != nil {
		return err
	}
	first, paces := quick, []*pace{quick, refuteSmall, borrowing, moderate, outlining, refuteLarge, thorough}
	if r.opts.brief {
		first, paces = brief, nil
	}
	if err := r.pass(ctx, rewrite.Filter(r.jobs, func(j *job) bool { return j.wanted || j.lemma != nil }), first); err != nil {
		return err
	}
	// After any progress it starts again with the least effort.
	for i := 0; i < len(paces); i++ {
		proven := len(r.found)
		jobs, err := r.needed()
		if err == nil {
			err = r.pass(ctx, jobs, paces[i])
		}
		if err != nil {
			return err
		} else if len(r.found) > proven {
			i = -1
		}
	}
	open, err := r.needed()
	for _, j := range open {
		if j.wanted || j.lemma != nil {
			r.report(Result{Hash: j.Hash, Prop: j.Index, Stuck: j.stuck, Reason: j.reason})
		}
	}
	return err
}

// properties lists those of the roots and of all that they depend on, dependencies first.
func (r *run) properties(roots []core.Hash) (all []proof.Property, err error) {
	err = logic.Dependencies(r.src, roots, func(h core.Hash, def core.Def) error {
		f, ok := def.(*core.Func)
		for i := 0; ok && i < len(f.Props); i++ {
			all = append(all, proof.Property{Hash: h, Index: i})
		}
		return nil
	})
	return all, err
}

// withLemmas lists the properties that the proofs of the functions may need, their own among them.
func (r *run) withLemmas(functions []core.Hash) ([]proof.Property, error) {
	var roots []core.Hash
	for _, h := range functions {
		lemmas, err := r.standalone(h)
		if err != nil {
			return nil, err
		}
		roots = append(roots, lemmas.Own...)
	}
	return r.properties(append(roots, functions...))
}

// list makes a job of each unproven property of the targets and their lemmas and dependencies.
func (r *run) list(targets []core.Hash) error {
	wanted := map[core.Hash]bool{}
	for _, h := range targets {
		wanted[h] = true
	}
	properties, err := r.withLemmas(targets)
	for _, p := range properties {
		f, err := core.Load[*core.Func](r.src, p.Hash)
		if err != nil {
			return err
		}
		if recorded, err := r.lib.Proof(p.Hash, p.Index); err != nil {
			return err
		} else if recorded == nil && f.Props[p.Index].Kind() != core.Test {
			r.jobs = append(r.jobs, &job{Property: p, def: f, lemma: core.LemmaOf(f), wanted: wanted[p.Hash], tried: map[*pace]int{}})
		}
	}
	if slices.ContainsFunc(r.jobs, func(j *job) bool { return j.lemma != nil }) {
		// A lemma is listed after the functions that it is about, and is there for their properties.
		last := func(j *job) bool { return j.wanted && j.lemma == nil }
		r.jobs = append(rewrite.Filter(r.jobs, func(j *job) bool { return !last(j) }), rewrite.Filter(r.jobs, last)...)
	}
	return err
}

// needed lists the open jobs that are wanted, or that a wanted one could use.
func (r *run) needed() ([]*job, error) {
	open := rewrite.Filter(r.jobs, func(j *job) bool { return j.wanted && !j.done })
	properties, err := r.withLemmas(logic.Map(open, func(j *job) core.Hash { return j.Hash }))
	reached := map[proof.Property]bool{}
	for _, p := range properties {
		reached[p] = true
	}
	return rewrite.Filter(r.jobs, func(j *job) bool { return reached[j.Property] && !j.done }), err
}

// pass tries the jobs side by side. Each waits for the earlier ones that could be its
// lemmas, and takes no lemma from the rest, so what is proven does not depend on which
// of them ends first. The one just before it counts among the rest unless it is a
// standalone lemma, so that even a chain of jobs keeps two cores busy.
func (r *run) pass(ctx context.Context, jobs []*job, p *pace) error {
	workers, ctx := errgroup.WithContext(ctx)
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	workers.SetLimit(jobsPerCore * cap(cores))
	position, ended := map[proof.Property]int{}, make([]chan struct{}, len(jobs))
	for i, j := range jobs {
		position[j.Property], ended[i] = i, make(chan struct{})
	}
	for i, j := range jobs {
		await := func(lemma proof.Property) bool {
			at, inPass := position[lemma]
			if inPass && (at >= i || at == i-1 && jobs[at].lemma == nil) {
				return false
			} else if inPass {
				<-ended[at]
			}
			return true
		}
		workers.Go(func() error {
			defer close(ended[i])
			return contain.Run(func() error {
				lemmas, err := r.lemmas(j, p, await)
				if err != nil {
					return err
				}
				cores <- struct{}{}
				defer func() { <-cores }()
				return r.work(ctx, j, p, lemmas)
			})
		})
	}
	return workers.Wait()
}

// jobsPerCore is how many jobs may have started, most of them to wait for another.
const jobsPerCore = 16

// work tries a job, unless it has been tried at this pace with the same lemmas.
func (r *run) work(ctx context.Context, j *job, p *pace, lemmas []proof.Property) error {
	retry := j.tried[p] > 0
	if p == borrowing && lemmas == nil || p == outlining && !j.wanted && j.lemma == nil || j.tried[p] == len(lemmas)+1 || retry && p.rounds == nil {
		return nil
	}
	j.tried[p] = len(lemmas) + 1
	allowed, spent := r.allowance(j, p, retry, len(rewrite.Filter(lemmas, r.isLemma)))
	if allowed.steps <= 0 || allowed.time <= 0 {
		return nil
	}
	start := time.Now()
	result, steps, err := r.try(ctx, j, lemmas, p, allowed)
	spent.steps, spent.time = spent.steps+steps, spent.time+time.Since(start)
	if err == nil && result.Outcome == Unproven && !retry && (p == quick || p == brief) && len(j.def.Props[j.Index].Binders) == 0 {
		evaluated := &proof.Proof{Version: proof.Version, Evaluate: true}
		if err = r.check(ctx, j, evaluated); err == nil {
			result = Result{Hash: j.Hash, Prop: j.Index, Outcome: Proven, Proof: evaluated}
		} else if errors.Is(err, proof.ErrInvalid) {
			err = nil
		}
	}
	if p != borrowing {
		j.stuck, j.reason = cmp.Or(result.Stuck, j.stuck), cmp.Or(result.Reason, j.reason)
	}
	if j.done = err == nil && result.Outcome != Unproven; j.done {
		r.mu.Lock()
		defer r.mu.Unlock()
		if result.Outcome == Proven {
			r.found[j.Property] = result.Proof
		}
		r.report(result)
	}
	return err
}

// allowance returns what one try may take, and the part of the job's spending that it counts towards.
// All the tries of a job together take no longer than the timeout.
func (r *run) allowance(j *job, p *pace, retry bool, standalone int) (allowed budget, spent *budget) {
	work, timeout := r.opts.work(), r.opts.Timeout
	share := work / 100 * p.percent
	allowed = budget{min(share, work-j.spent.steps), timeout - j.spent.time - j.borrowed.time - j.outlined.time}
	if !retry && len(r.jobs) > 1 { // A tenth is kept for when a lemma is proven later.
		allowed = budget{min(share, work-j.spent.steps-work/10), allowed.time - timeout/10}
	}
	if retry && p.again > 0 {
		allowed.steps = min(allowed.steps, share/p.again)
	}
	if apart := map[*pace]*budget{borrowing: &j.borrowed, outlining: &j.outlined}[p]; apart != nil {
		return budget{share - apart.steps, min(allowed.time, timeout/4-apart.time)}, apart
	}
	if p == quick && standalone > j.standalone { // The author may have written the new lemma for this very goal.
		j.standalone, allowed.steps = standalone, share
	} else if p == quick && retry { // This is enough for instances of the new lemma, even if all work is spent.
		allowed.steps = max(allowed.steps, share/50)
	}
	return allowed, &j.spent
}

func (r *run) isLemma(p proof.Property) bool {
	def, _ := r.src.Def(p.Hash) // What cannot be loaded fails when it is used.
	return core.LemmaOf(def) != nil
}

// lemmas lists the proven properties of j's function and of its dependencies, and
// its proven standalone lemmas. A pass that would borrow none gets none at all.
// await returns once a property is settled, or refuses it.
func (r *run) lemmas(j *job, p *pace, await func(proof.Property) bool) (lemmas []proof.Property, err error) {
	serving, err := r.standalone(j.Hash)
	if err != nil || p == borrowing && len(serving.Borrowed) == 0 {
		return nil, err
	}
	if p == borrowing {
		serving.Own = slices.Concat(serving.Own, serving.Borrowed)
	}
	candidates, err := r.properties([]core.Hash{j.Hash})
	if err != nil {
		return nil, err
	}
	for _, h := range serving.Own {
		candidates = append(candidates, proof.Property{Hash: h})
	}
	for _, c := range rewrite.Unique(candidates) {
		if !await(c) {
			continue
		}
		recorded, err := r.Proof(c.Hash, c.Index)
		if err != nil {
			return nil, err
		}
		if recorded != nil && !recorded.Evaluate {
			lemmas = append(lemmas, c)
		}
	}
	return lemmas, nil
}
