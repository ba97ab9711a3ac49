// Package proof decides whether a proof shows that a property holds.
package proof

import (
	"context"
	"errors"

	"oath/store/lang/core"
	"oath/store/verify/smt"
)

// ErrInvalid marks a proof that does not show its property.
var ErrInvalid = errors.New("invalid proof")

// Proof is the stored evidence for one property.
type Proof struct {
	Version int `json:"version"`
}

// Library holds recorded proofs.
type Library interface {
	// Proof returns the recorded proof of a property, or nil if there is none.
	Proof(h core.Hash, prop int) (*Proof, error)
}

// Checker replays proofs. It is safe for concurrent use.
type Checker struct{}

// NewChecker returns a checker for the definitions in src.
func NewChecker(src core.Source, pool *smt.Pool) *Checker { return &Checker{} }

// Check returns nil if p proves property prop of the function h.
func (c *Checker) Check(ctx context.Context, lib Library, h core.Hash, prop int, p *Proof) error {
	return ErrInvalid
}
