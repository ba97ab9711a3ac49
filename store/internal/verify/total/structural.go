package total

import (
	"slices"

	"oath/store/lang/core"
)

// origin says that a variable is a parameter, or a part that a match took out of one. The zero origin
// says neither.
type origin struct {
	param int // counted from 1
	part  bool
}

// site holds the origin of each argument of one self-call.
type site []origin

// sites lists every mention of the function in its own body.
type sites struct {
	src   core.Source
	found []site
}

func selfCalls(src core.Source, f *core.Func) ([]site, error) {
	params, _ := f.Params()
	_, body := f.Precondition()
	env := make([]origin, len(params))
	for i := range env {
		env[i].param = i + 1
	}
	s := &sites{src: src}
	err := s.walk(body, env)
	return s.found, err
}

func originOf(t core.Term, env []origin) origin {
	if v, ok := t.(*core.Var); ok {
		return env[len(env)-1-v.Index]
	}
	return origin{}
}

func (s *sites) walk(t core.Term, env []origin) error {
	switch t := t.(type) {
	case *core.Self:
		s.found = append(s.found, nil)
	case *core.App:
		head, args := core.Spine(t)
		if _, ok := head.(*core.Self); !ok {
			return s.walkAll(append(args, head), env)
		}
		call := make(site, len(args))
		for i, arg := range args {
			call[i] = originOf(arg, env)
		}
		s.found = append(s.found, call)
		return s.walkAll(args, env)
	case *core.Lam:
		return s.walk(t.Body, append(env, origin{}))
	case *core.Let:
		if err := s.walk(t.Bound, env); err != nil {
			return err
		}
		return s.walk(t.Body, append(env, origin{}))
	case *core.Match:
		return s.walkMatch(t, env)
	}
	return s.walkAll(core.Children(t), env)
}

func (s *sites) walkAll(terms []core.Term, env []origin) error {
	for _, t := range terms {
		if err := s.walk(t, env); err != nil {
			return err
		}
	}
	return nil
}

func (s *sites) walkMatch(m *core.Match, env []origin) error {
	data, err := core.Load[*core.Data](s.src, m.Data)
	if err != nil {
		return err
	}
	field := []origin{{originOf(m.Scrutinee, env).param, true}}
	for i, arm := range m.Arms {
		if err := s.walk(arm, append(env, slices.Repeat(field, len(data.Ctors[i]))...)); err != nil {
			return err
		}
	}
	return s.walk(m.Scrutinee, env)
}

// descends reports whether the calls are lexicographically smaller for some order of the parameters.
// It picks the next parameter greedily. That is safe, because a parameter that could come next still
// can after other calls have been removed.
func descends(calls []site, params int) bool {
	for progress := true; progress && len(calls) > 0; {
		progress = false
		for i := range params {
			unrelated := func(c site) bool { return i >= len(c) || c[i].param != i+1 }
			smaller := func(c site) bool { return c[i].part }
			if !slices.ContainsFunc(calls, unrelated) && slices.ContainsFunc(calls, smaller) {
				calls, progress = slices.DeleteFunc(slices.Clone(calls), smaller), true
			}
		}
	}
	return len(calls) == 0
}
