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
	refute  refutation
	rounds  []round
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
	narrow        // it conjectures in another order
	bare          // it knows no other property, as one may rewrite the goal into a harder one
	byLaws        // it keeps the library's dates and decimals folded, as their arithmetic can swamp the goal
	byCases       // it makes an outline, whose cases it proves one by one
)

// The paces: the whole of a brief search, and the passes of any other.
var (
	brief       = &pace{100, (*trial).testInputs, []round{{depth: 0, steps: 120_000}}}
	quick       = &pace{25, (*trial).testInputs, []round{{depth: 0, steps: 1_000_000, style: byLaws}, {depth: 0, steps: 4_000_000}, {depth: 0, steps: 500_000, style: bare}}}
	refuteSmall = &pace{10, solveAndFuzz(100_000, slices.Repeat([]int{0, 1, 2, 3, 4}, 4)...), nil}
	borrowing   = &pace{50, nil, []round{{depth: 0, steps: 4_000_000}, {depth: 1, steps: 4_000_000}, {depth: 2, steps: 8_000_000}}}
	moderate    = &pace{35, nil, []round{{depth: 1, steps: 2_000_000, style: byLaws}, {depth: 1, steps: 4_000_000}, {depth: 1, steps: 2_500_000, style: bare}}}
	outlining   = &pace{50, nil, []round{{steps: 12_000_000, style: byCases}}}
	refuteLarge = &pace{10, solveAndFuzz(4_000_000, 10, 24, 64), nil}
	thorough    = &pace{100, nil, []round{
		{depth: 0, steps: 2_000_000, explore: true}, {depth: 2, steps: 8_000_000},
		{depth: 2, steps: 6_000_000, style: narrow}, {depth: 2, steps: 5_000_000, style: bare},
		{depth: 3, steps: 20_000_000}, {depth: 3, steps: 20_000_000, style: narrow},
		{depth: 4, steps: 100_000_000}, {depth: 5, steps: 400_000_000},
	}}
)

// retryShares divide the steps of a pass that is made again for a new lemma. One that
// helps does so at once, and there may be many that do not.
var retryShares = map[*pace]int{quick: 20, moderate: 4}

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
	listed map[core.Hash][]*job

	mu      sync.Mutex
	found   proof.Memory
	serving map[core.Hash]Lemmas
}

func newRun(p *Prover, lib proof.Library, opts Options, report func(Result)) *run {
	return &run{Prover: p, lib: lib, opts: opts, report: report, listed: map[core.Hash][]*job{}, found: proof.Memory{},
		serving: map[core.Hash]Lemmas{}}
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
	for _, j := range r.jobs {
		if j.wanted && !j.done {
			r.report(Result{Hash: j.Hash, Prop: j.Index, Stuck: j.stuck, Reason: j.reason})
		}
	}
	return nil
}

// list makes a job of each unproven property of the targets and their lemmas and dependencies.
func (r *run) list(targets []core.Hash) error {
	roots, err := r.withLemmas(targets)
	if err != nil {
		return err
	}
	err = logic.Dependencies(r.src, roots, func(h core.Hash, def core.Def) error {
		f, ok := def.(*core.Func)
		for i := 0; ok && i < len(f.Props); i++ {
			recorded, err := r.lib.Proof(h, i)
			if err != nil {
				return err
			}
			if recorded == nil && f.Props[i].Kind() != core.Test {
				j := &job{Property: proof.Property{Hash: h, Index: i}, def: f, lemma: core.LemmaOf(f), tried: map[*pace]int{}}
				r.jobs, r.listed[h] = append(r.jobs, j), append(r.listed[h], j)
			}
		}
		return nil
	})
	for _, h := range targets {
		for _, j := range r.listed[h] {
			j.wanted = true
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
func (r *run) needed() (jobs []*job, err error) {
	var open []core.Hash
	for _, j := range r.jobs {
		if j.wanted && !j.done {
			open = append(open, j.Hash)
		}
	}
	if open, err = r.withLemmas(open); err != nil {
		return nil, err
	}
	reached := map[core.Hash]bool{}
	err = logic.Dependencies(r.src, open, func(h core.Hash, _ core.Def) error {
		reached[h] = true
		return nil
	})
	return rewrite.Filter(r.jobs, func(j *job) bool { return reached[j.Hash] && !j.done }), err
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
	if p == borrowing && lemmas == nil || p == outlining && !j.wanted || j.tried[p] == len(lemmas)+1 || retry && p.rounds == nil {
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
	if retry && retryShares[p] > 0 {
		allowed.steps = min(allowed.steps, share/retryShares[p])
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
// If await is not nil, it returns once a property is settled, or refuses it.
func (r *run) lemmas(j *job, p *pace, await func(proof.Property) bool) (lemmas []proof.Property, err error) {
	serving, err := r.standalone(j.Hash)
	if err != nil || p == borrowing && len(serving.Borrowed) == 0 {
		return nil, err
	}
	if p == borrowing {
		serving.Own = slices.Concat(serving.Own, serving.Borrowed)
	}
	var candidates []proof.Property
	err = logic.Dependencies(r.src, []core.Hash{j.Hash}, func(h core.Hash, def core.Def) error {
		f, ok := def.(*core.Func)
		for i := 0; ok && i < len(f.Props); i++ {
			candidates = append(candidates, proof.Property{Hash: h, Index: i})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, h := range serving.Own {
		candidates = append(candidates, proof.Property{Hash: h})
	}
	for _, c := range rewrite.Unique(candidates) {
		if await != nil && !await(c) {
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
