package proptest

import (
	"fmt"
	"slices"

	"oath/store/lang/core"
)

// Outcome is what testing says of a property.
type Outcome uint8

// The outcomes. The zero value claims nothing.
const (
	// Indeterminate: no input failed, but some could not be built or finished.
	Indeterminate Outcome = iota
	// Passed: true in every standard case, and no other input failed.
	Passed
	// Falsified: false, or a runtime error, at some input.
	Falsified
)

var outcomeNames = [...]string{"indeterminate", "passed", "falsified"}

func (o Outcome) String() string { return outcomeNames[o] }

// MarshalText implements encoding.TextMarshaler.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *Outcome) UnmarshalText(text []byte) error {
	i := slices.Index(outcomeNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("%.40q is not a test outcome: want one of %v", text, outcomeNames)
	}
	*o = Outcome(i)
	return nil
}

// ErrorMark starts the runtime error at the end of a Counterexample.
const ErrorMark = "  (runtime error: "

// Result is the verdict on one property. It depends on the definition alone,
// except that Counterexample and Witness use the constructor names in force.
type Result struct {
	Kind    core.PropKind `json:"kind,omitempty"`
	Outcome Outcome       `json:"outcome"`
	// Passed counts the standard cases before the first that did not pass.
	Passed int `json:"passed"`
	// Counterexample is the input that failed or did not finish, as found and
	// in the standard form, which ends with the runtime error if there is one.
	Counterexample string `json:"counterexample,omitempty"`
	// Witness is such an input as source, one literal per binder. If the
	// property is falsified it is shrunk, and fails in the same way. It is left
	// out if it is over 32 KiB, which is also where Counterexample is cut.
	Witness []string `json:"witness,omitempty"`
	// Found and Shrunk are those two inputs with no names in them: the canonical bytes of a
	// constant for each binder. They are set only for a small input that has a datatype.
	Found  [][]byte `json:"-"`
	Shrunk [][]byte `json:"-"`
	// Error is the runtime error, or the reason for Indeterminate.
	Error string `json:"error,omitempty"`
	// SecondPass says that the failing input is not a standard case.
	SecondPass bool `json:"second_pass,omitempty"`
	// RareGuard says that the property passed, but that its guard let only
	// GuardHeld inputs through to its claim, besides trivial ones.
	RareGuard bool `json:"rare_guard,omitempty"`
	GuardHeld int  `json:"guard_held,omitempty"`
	// Scope is set by Run, unless the property is falsified or of the kind core.Returns.
	Scope Scope `json:"scope,omitempty"`
}

// Scope says how much a property says of its function.
type Scope string

// The scopes. The zero value says that the scope was not measured.
const (
	// General: it constrains the result at many arguments, which vary with its variables.
	General Scope = "general"
	// Example: it constrains the result at a few arguments only.
	Example Scope = "example"
	// Lemma: it does not mention the function.
	Lemma Scope = "lemma"
	// Vacuous: no input was found that meets its premises and at which another
	// result of the function would make it false.
	Vacuous Scope = "vacuous"
)
