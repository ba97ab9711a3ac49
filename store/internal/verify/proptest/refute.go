package proptest

import (
	"context"
	"encoding/binary"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// refuteBudget bounds the cost of Refute.
const refuteBudget = Budget / 64

// Refute gives a mutant the whole search that a function gets, and returns a shrunk
// input at which a property fails, as Check takes it. If it finds none, prop is -1.
func Refute(ctx context.Context, p *eval.Program, f *core.Func, seed core.Hash) (prop int, args []core.Term, err error) {
	s := newSuite(p, f.Props, seed, f, nil)
	s.mostEdges = 64 // A function has up to hundreds of survivors, and a table has an edge for each row.
	for i := range f.Props {
		if args, _, err = s.refute(ctx, i, int64(refuteBudget/len(f.Props))); args != nil || err != nil {
			return i, args, err
		}
	}
	return -1, nil, nil
}

// Seek searches one property for about this much work, in the units of eval.Machine.Cost, and
// returns what that cost. Its inputs differ from those of Run, and with the work.
func Seek(ctx context.Context, p *eval.Program, f *core.Func, seed core.Hash, prop int, work int64) (args []core.Term, cost int64, err error) {
	binary.BigEndian.PutUint64(seed[:], binary.BigEndian.Uint64(seed[:])+uint64(work))
	s := newSuite(p, f.Props, seed, f, nil)
	s.guidedWork = work * 3 / 4
	return s.refute(ctx, prop, work)
}

func (s *suite) refute(ctx context.Context, prop int, work int64) (args []core.Term, cost int64, err error) {
	t := s.open(ctx, prop, func(more int64) bool {
		cost += more
		return cost <= work
	})
	defer t.close()
	args = t.refute()
	return args, cost, t.err
}

// refute returns nil if it finds no failing input.
func (t *tester) refute() []core.Term {
	var input []eval.Value
	var v verdict
	for c := mutantCases; c < mutantCases+t.distinctCases(Cases-mutantCases) && v.outcome != Falsified; c++ {
		var err error
		if input, err = t.standardInput(c); err != nil {
			break
		}
		if v = t.try(input, mutantFuel); v.outcome == Indeterminate {
			break
		}
	}
	if v.outcome != Falsified && !t.stopped && len(t.prop.Binders) > 0 {
		input, v = t.secondPass(0)
	}
	if v.outcome != Falsified {
		return nil
	}
	args := []core.Term{}
	for i, value := range t.shrink(input, v) {
		term, err := eval.Term(value, t.prop.Binders[i], t.program)
		if err != nil {
			return nil // An input that cannot be written down cannot be recorded.
		}
		args = append(args, term)
	}
	return args
}
