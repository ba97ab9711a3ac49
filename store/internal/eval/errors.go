package eval

import (
	"errors"
	"fmt"

	"oath/store/lang/core"
)

// Fault is a runtime error of the Oath program: it has no value at this input.
type Fault string

func (f Fault) Error() string { return string(f) }

// The faults.
const (
	ErrDivision      Fault = "division by zero"
	ErrModulo        Fault = "modulo by zero"
	ErrFloor         Fault = "floor of non-finite float"
	ErrToRat         Fault = "to-rat of non-finite float"
	ErrFunctionEqual Fault = "equality is not defined on function values"
	ErrPrecondition  Fault = "a call breaks a precondition"
	ErrByteRange     Fault = "byte list element out of range 0..255"
)

// PreconditionError is ErrPrecondition, with the function whose precondition failed.
// Its text names none, since verdicts record it and names move.
type PreconditionError struct{ Callee *core.Func }

func (e PreconditionError) Error() string { return ErrPrecondition.Error() }
func (e PreconditionError) Unwrap() error { return ErrPrecondition }

// NameCallee adds to a PreconditionError the name of its function, if label has one.
// It returns any other error as it is.
func NameCallee(err error, label core.Labeler) error {
	if broken, ok := errors.AsType[PreconditionError](err); ok {
		if name := label(core.HashOf(broken.Callee)).Name; name != "" {
			return fmt.Errorf("%w of %s", err, name)
		}
	}
	return err
}

// Limit is an error which says that evaluation was stopped. The program may still have a value.
type Limit string

func (l Limit) Error() string { return string(l) }

// The limits.
const (
	ErrFuel   Limit = "out of fuel (likely non-termination)"
	ErrDepth  Limit = "recursion too deep (likely non-termination)"
	ErrWork   Limit = "too much work on large numbers or large values"
	ErrNumber Limit = "a number grew beyond 1,048,576 bits"
	ErrStack  Limit = "the recursion is past the limit of 25 million nested calls or 8 GiB of stack"
)

// IsFault reports whether err is a Fault. An error of evaluation that is
// neither a Fault nor a Limit comes from the context or the Source.
func IsFault(err error) bool {
	_, ok := errors.AsType[Fault](err)
	return ok
}

// IsLimit reports whether err is a Limit.
func IsLimit(err error) bool {
	_, ok := errors.AsType[Limit](err)
	return ok
}
