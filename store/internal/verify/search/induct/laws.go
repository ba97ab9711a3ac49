package induct

import (
	"oath/store/internal/verify/search/conjecture"
)

// Explore proves the basic laws of the goal's functions, whether or not a stuck
// case asks for them, from the simplest function up.
func (s *Session) Explore(steps int) {
	s.Within(steps, func() {
		for _, f := range s.generator.Functions() {
			for learnt := -1; learnt != s.learnt; {
				learnt = s.learnt
				for _, pattern := range s.generator.PatternsOf(f) {
					s.Tolerate(func() { s.explore(pattern) })
				}
			}
		}
	})
}

func (s *Session) explore(pattern *term) {
	defer s.enterLemma()()
	for _, law := range s.lawsOf(pattern) {
		s.establish(law)
	}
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
	for _, law := range s.generator.BasicLaws() {
		s.establish(law)
	}
	// A function that changes data has many cases, so its laws get more steps.
	defer s.allowing(3)()
	s.tryWithin(s.Left()/2, func() {
		for law := range s.generator.UpdateLaws() {
			if s.establish(law); s.OutOfSteps() {
				break
			}
		}
	})
}

// establish learns a law if it is new and has an easy proof.
func (s *Session) establish(law conjecture.Conjecture) {
	if s.proven[law.Claim] == nil && s.prepare(&lemma{Claim: law.Claim, Vars: law.Vars}) != nil {
		if l := s.Prove(law.Claim, law.Vars, 0); l != nil {
			s.Learn(l)
		}
	}
}
