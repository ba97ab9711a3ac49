package sample

import (
	"cmp"
	"maps"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	stepsPerTry    = 60 // on average, where calls are costly
	enlargements   = 50
	envTries       = 100
	repairsPerFact = 5
	smallTries     = 500 // after which Model goes on to long lists and large numbers
)

// Env returns a small value for each of vars and of the facts' variables, or nil if it finds
// none that meet the facts.
func (s *Sampler) Env(facts, vars []*logic.Term) Env {
	vars = rewrite.Vars(slices.Concat(vars, facts)...)
	for range envTries {
		env := s.fill(nil, vars, stockSize)
		if !slices.ContainsFunc(facts, func(fact *logic.Term) bool { return s.Eval(fact, env) != s.True }) {
			return env
		}
	}
	if env := s.Model(facts, envTries); env != nil {
		return s.fill(env, vars, stockSize)
	}
	return nil
}

// fill returns values for vars: those that known has, and small ones for the rest.
func (s *Sampler) fill(known Env, vars []*logic.Term, among int) Env {
	env := Env{}
	for _, v := range vars {
		env[v] = cmp.Or(known[v], s.pick(v.Sort, among))
	}
	return env
}

// Model looks for values that make all facts true, and returns nil if it finds none. Few
// random values meet several conditions at once, so it repairs the ones it has, a variable
// at a time. Half of its fresh starts are near one of the examples, if there are any.
func (s *Sampler) Model(facts []*logic.Term, tries int, examples ...Env) Env {
	var env Env
	var broken []*logic.Term
	vars, period := rewrite.Vars(facts...), 2+repairsPerFact*max(len(facts)-1, 0)
	for try, end := 0, s.Steps+tries*stepsPerTry; try < tries && s.Steps < end && (try == 0 || len(vars) > 0); try++ {
		var next Env
		among, restart := []int{tinyStock, stockSize}[try/period%2], try%period == 0
		switch {
		case !restart:
			next = s.repair(broken[s.Random.IntN(len(broken))], env, vars, among, try > smallTries)
		case len(examples) > 0 && s.Random.IntN(2) == 0:
			next = s.fill(examples[s.Random.IntN(len(examples))], vars, among)
		default:
			next = s.fill(nil, vars, among)
		}
		var now []*logic.Term
		for i := 0; i < len(facts) && (restart || len(now) <= len(broken)); i++ {
			if s.Eval(facts[i], next) != s.True {
				now = append(now, facts[i])
			}
		}
		if len(now) == 0 {
			return next
		} else if restart || len(now) <= len(broken) {
			env, broken = next, now
		}
	}
	return nil
}

// Enlarge returns env with changes to its data that give the value of t more different parts, and keep a premise true.
func (s *Sampler) Enlarge(t, premise *logic.Term, env Env) Env {
	data, best := rewrite.Filter(rewrite.Vars(t), func(v *logic.Term) bool { return v.Sort.Recursive() }), 0
	for try := 0; try < enlargements && len(data) > 0; try++ {
		next, v := maps.Clone(env), data[s.Random.IntN(len(data))]
		if next[v] = s.mutate(env[v], nil, false); try < enlargements/5 {
			next[v] = s.Value(v.Sort, 8)
		}
		if value := s.Eval(t, next); value != nil && len(logic.Subterms(value)) >= best && s.Eval(premise, next) == s.True {
			env, best = next, len(logic.Subterms(value))
		}
	}
	return env
}

// repair changes one variable of a fact that env makes false.
func (s *Sampler) repair(fact *logic.Term, env Env, all []*logic.Term, among int, large bool) Env {
	if s.parts[fact] == nil {
		s.parts[fact], s.sides[fact] = logic.Subterms(fact), rewrite.Sides(s.Theory, fact)
	}
	vars := rewrite.Filter(s.parts[fact], rewrite.IsVar)
	if len(vars) == 0 {
		return env
	}
	env = maps.Clone(env)
	parts := func() []*logic.Term {
		return logic.Subterms(logic.Map(all, func(v *logic.Term) *logic.Term { return env[v] })...)
	}
	v := vars[s.Random.IntN(len(vars))]
	for _, side := range s.sides[fact] {
		if side[0] == v && s.Random.IntN(2) == 0 { // few values meet an equation by chance
			env[v] = cmp.Or(s.Eval(side[1], env), env[v])
			return env
		}
	}
	value := s.pick(v.Sort, among)
	switch way := s.Random.IntN(4); {
	case way == 0:
		value = s.alike(value, parts())
	case way == 1:
		if other := s.Eval(s.alike(v, s.parts[fact]), env); other != nil && other.Size < 40 {
			value = other
		}
	case way == 2:
		value = s.mutate(env[v], parts(), large)
	case large:
		value = s.mutate(s.Value(v.Sort, s.Random.IntN(16)), parts(), large)
	}
	env[v] = value
	return env
}

// mutate changes one part of a value, each being about as likely, perhaps to one of the others.
func (s *Sampler) mutate(value *logic.Term, others []*logic.Term, large bool) *logic.Term {
	at := s.Random.IntN(value.Size)
	for i, arg := range value.Args {
		if at -= arg.Size; at < 0 {
			return rewrite.WithArg(s.Theory, value, i, s.mutate(arg, others, large))
		}
	}
	switch sort, way := value.Sort, s.Random.IntN(6); {
	case way == 0:
		return s.alike(value, s.literals)
	case way <= 2:
		return s.alike(value, others)
	case sort.Numeric() && large && way > 3:
		return s.Small(sort, s.Random.Int64N(4<<s.Random.IntN(24))*[]int64{1, 1, -1}[s.Random.IntN(3)])
	case sort.Numeric() && way == 3:
		return s.Add(value, s.Small(sort, s.Random.Int64N(5)-2))
	case sort.Recursive() && way <= 4: // it grows by a constructor
		return s.Rebuild(s.Value(sort, 1), func(field *logic.Term) *logic.Term { return s.alike(field, []*logic.Term{value}) })
	}
	return s.Value(value.Sort, s.Random.IntN(3))
}

// alike returns one of the values that has the sort of t, or else t.
func (s *Sampler) alike(t *logic.Term, values []*logic.Term) *logic.Term {
	if values = rewrite.OfSort(t.Sort, values); len(values) > 0 {
		return values[s.Random.IntN(len(values))]
	}
	return t
}
