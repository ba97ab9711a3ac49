package induct

import (
	"oath/store/internal/verify/search/conjecture"
)

// Explore proves the basic laws of the goal's functions, whether or not a stuck
// case asks for them, from the simplest function up.
func (s *Session) Explore(steps int) {
	defer s.enterLemma()()
	s.Within(steps, func() {
		for _, f := range s.generator.Functions() {
			for learnt := -1; learnt != len(s.learnt); {
				learnt = len(s.learnt)
				for _, pattern := range s.generator.PatternsOf(f) {
					s.Tolerate(func() { s.establish(s.lawsOf(pattern)) })
				}
			}
		}
	})
}

// lawsOf returns no laws for a pattern that the known ones rewrite.
func (s *Session) lawsOf(pattern *term) []conjecture.Conjecture {
	normal, _ := s.NewContext().Simplify(pattern)
	if permuted := normal.Head == pattern.Head && normal.Size == pattern.Size; !permuted {
		return nil
	}
	return s.generator.Laws(pattern)
}

// LearnBasicLaws proves the laws that few proofs go without.
func (s *Session) LearnBasicLaws() {
	defer s.enterLemma()()
	s.establish(s.generator.BasicLaws())
	// A function that changes data has many cases, so its laws get more steps.
	defer s.allowing(3)()
	s.tryWithin(s.Left()/2, func() {
		for _, pattern := range s.generator.Updates() {
			if !s.OutOfSteps() {
				s.establish(s.generator.UpdateLaws(pattern))
			}
		}
	})
}

// establish learns each law that is new and has an easy proof.
func (s *Session) establish(laws []conjecture.Conjecture) {
	for _, law := range laws {
		if s.prepare(&lemma{Claim: law.Claim, Vars: law.Vars}) != nil && s.Prove(law.Claim, law.Vars, 0) != nil {
			s.Learn(s.Proven[law.Claim])
		}
	}
}

// LearnDefinedness tries to show that the goal's functions are always defined, which most are.
func (s *Session) LearnDefinedness() {
	defer s.enterLemma()()
	for _, f := range s.generator.Functions() {
		vars := s.Vars(f.Params)
		if defined := s.Defined(f, vars...); defined != s.True && !s.generator.Possible(conjecture.Goal{Denied: []*term{s.Not(defined)}}) {
			if l := s.Prove(defined, vars, 0); l != nil {
				s.Adopt(l)
			}
		}
	}
}
