package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"oath/store/internal/eval"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
)

// outcome is what the prover made of one module.
type outcome struct {
	*module
	src     core.Source
	results map[proof.Property]search.Result
	proofs  proof.Memory
	took    time.Duration
}

func (b *bench) run(ctx context.Context, s suite) error {
	modules, err := b.load(s)
	if err != nil {
		return err
	}
	start := time.Now()
	outcomes := make([]*outcome, len(modules))
	workers, working := errgroup.WithContext(ctx)
	if workers.SetLimit(runtime.GOMAXPROCS(0)); slices.ContainsFunc(modules, hasSeveralProperties) {
		workers.SetLimit(1) // the prover itself will use every core
	}
	for i, m := range modules {
		workers.Go(func() (err error) {
			outcomes[i], err = b.prove(working, s, m)
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	proven := b.tally(s, outcomes, time.Since(start))
	if s.folder == hardFolder+"false" {
		if err := falsifyByTests(ctx, s, modules); err != nil {
			return err
		}
	}
	if s.folder == corpusFolder {
		reference, err := b.referenceProofs()
		if err != nil {
			return err
		}
		missed := slices.DeleteFunc(slices.Clone(reference), func(name string) bool { return slices.Contains(proven, name) })
		fmt.Printf("  of the reference's %d: %d\n", len(reference), len(reference)-len(missed))
	}
	if len(proven) == 0 {
		return nil
	}
	return b.replayAll(ctx, outcomes)
}

// falsifyByTests prints how many false properties the tests of a put find by themselves.
func falsifyByTests(ctx context.Context, s suite, modules []*module) error {
	found, missed := 0, []string{}
	for _, m := range modules {
		for _, d := range m.targets {
			f, ok := d.Def.(*core.Func)
			if !ok {
				continue
			}
			results, err := proptest.Run(ctx, eval.NewProgram(m.memory), f, m.memory.Label)
			if err != nil {
				return err
			}
			for i, r := range results {
				if r.Outcome == proptest.Falsified {
					found++
				} else if s.isFalse(m.name, d.Naming.Name+"."+d.Naming.Props[i]) {
					missed = append(missed, m.name)
				}
			}
		}
	}
	fmt.Printf("  put alone falsifies %d, and misses %d %v\n", found, len(missed), missed)
	return nil
}

func hasSeveralProperties(m *module) bool {
	count := 0
	for _, d := range m.targets {
		count += len(d.Naming.Props)
	}
	return count > 2
}

func (b *bench) prove(ctx context.Context, s suite, m *module) (*outcome, error) {
	o := &outcome{module: m, src: m.memory, results: map[proof.Property]search.Result{}, proofs: proof.Memory{}}
	var targets []core.Hash
	binders := map[core.Hash][][]string{}
	for _, d := range slices.Concat(m.targets, m.lemmas) {
		targets, binders[d.Hash] = append(targets, d.Hash), d.Naming.PropVars
	}
	opts := search.Options{Timeout: b.timeout, NoTesting: s.noTesting, ParamNames: func(h core.Hash, prop int) []string {
		if prop < len(binders[h]) {
			return binders[h][prop]
		}
		return nil
	}}
	label := m.memory.Label
	if b.permute {
		defs, err := permuted(m.memory, targets)
		if err != nil {
			return nil, err
		}
		o.src, opts.ParamNames = defs, nil
		label = func(h core.Hash) core.Label {
			return core.Label{Name: m.memory.Label(h).Name, Ctors: reversed(m.memory.Label(h).Ctors)}
		}
	}
	start := time.Now()
	err := search.NewProver(o.src, eval.NewProgram(o.src), b.pool, label).Prove(ctx, proof.Memory{}, targets, opts, func(r search.Result) {
		property := proof.Property{Hash: r.Hash, Index: r.Prop}
		if o.results[property] = r; r.Proof != nil {
			o.proofs[property] = r.Proof
		}
	})
	o.took = time.Since(start)
	if err != nil {
		err = fmt.Errorf("%s: %w", m.name, err)
	}
	return o, err
}

// tally prints a suite's figures, notes its faults and lists what was proven.
func (b *bench) tally(s suite, outcomes []*outcome, took time.Duration) (proven []string) {
	var truths, falsehoods, falsified int
	var notes []string
	for _, o := range outcomes {
		if b.verbose && o.took > time.Second {
			notes = append(notes, fmt.Sprintf("%s took %.1f s", o.name, o.took.Seconds()))
		}
		for _, d := range o.lemmas {
			if r, ok := o.results[proof.Property{Hash: d.Hash}]; ok && r.Outcome != search.Proven {
				notes = append(notes, fmt.Sprintf("%s: the lemma %s of %s\n%s", r.Outcome, d.Naming.Name, o.name, r.Stuck))
			}
		}
		for _, d := range o.targets {
			for i, prop := range d.Naming.Props {
				name, r := d.Naming.Name+"."+prop, o.results[proof.Property{Hash: d.Hash, Index: i}]
				isFalse := s.isFalse(o.name, name)
				if o.name == mislabelled {
					notes = append(notes, fmt.Sprintf("%s is filed as false but is true; it is %s", o.name, r.Outcome))
				}
				if isFalse {
					falsehoods++
				} else {
					truths++
				}
				switch {
				case r.Outcome != search.Unproven && isFalse == (r.Outcome == search.Proven):
					b.faults = append(b.faults, fmt.Errorf("%s: %s: %s is wrongly %s", s.name, o.name, name, r.Outcome))
				case r.Outcome == search.Falsified:
					falsified++
				case r.Outcome == search.Unproven && b.verbose:
					notes = append(notes, fmt.Sprintf("unproven: %s %s %s\n%s", o.name, name, r.Reason, r.Stuck))
				case r.Outcome == search.Unproven && !isFalse:
					notes = append(notes, fmt.Sprintf("unproven: %s %s", o.name, name))
				}
				if r.Outcome == search.Proven {
					proven = append(proven, name)
				}
			}
		}
	}
	fmt.Printf("%s: %d proven of %d true, %d falsified of %d false, in %.1f s\n", s.name, len(proven), truths, falsified, falsehoods, took.Seconds())
	for _, note := range notes {
		fmt.Println(" ", note)
	}
	return proven
}

func (b *bench) replayAll(ctx context.Context, outcomes []*outcome) error {
	if err := b.replay(ctx, smt.Z3, outcomes); err != nil || b.other == "" {
		return err
	}
	solver := smt.Z3
	if strings.HasPrefix(filepath.Base(b.other), smt.CVC5.String()) {
		solver = smt.CVC5
	}
	usual := os.Getenv(solver.Variable())
	return errors.Join(os.Setenv(solver.Variable(), b.other), b.replay(ctx, solver, outcomes), os.Setenv(solver.Variable(), usual))
}

// replay checks every proof from its JSON, one at a time, with a new solver.
func (b *bench) replay(ctx context.Context, solver smt.Solver, outcomes []*outcome) (err error) {
	pool, start, count, bytes := solver.NewPool(), time.Now(), 0, 0
	defer func() { err = errors.Join(err, pool.Close()) }()
	for _, o := range outcomes {
		stored := proof.Memory{}
		for property, p := range o.proofs {
			text, err := json.Marshal(p)
			if stored[property] = new(proof.Proof); errors.Join(err, json.Unmarshal(text, stored[property])) != nil {
				return fmt.Errorf("%s: a proof does not survive JSON", o.name)
			}
			count, bytes = count+1, bytes+len(text)
		}
		checker := proof.NewChecker(o.src, pool)
		for property, p := range stored {
			if err := checker.Check(ctx, stored, property.Hash, property.Index, p); err != nil {
				b.faults = append(b.faults, fmt.Errorf("%s: property %d of %s: %w", o.name, property.Index, o.memory.Label(property.Hash).Name, err))
			}
		}
	}
	version, err := pool.Version()
	fmt.Printf("  replay of %d proofs (%d KB) with %s %s: %.1f s\n", count, bytes/1000, solver, version, time.Since(start).Seconds())
	return err
}
