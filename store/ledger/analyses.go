package ledger

// The analyses are in internal packages. This file exports the types of their results that records hold.

import (
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/total"
)

// Termination says why a function always returns. Its zero value says that this is not known.
type Termination = total.Verdict

// The reasons that a function returns.
const (
	Nonrecursive = total.Nonrecursive
	Structural   = total.Structural
	Measure      = total.Measure
)

// Scope says how much a property says of its function.
type Scope = proptest.Scope

// The scopes.
const (
	ScopeGeneral = proptest.General
	ScopeExample = proptest.Example
	ScopeLemma   = proptest.Lemma
	ScopeVacuous = proptest.Vacuous
)
