// Package verified loads functions from a clone of a store at run time, and calls
// them with Go values.
//
// Call [Open] with the store's public key, [Store.Lookup] with the guarantee that you
// need, and then [Function.Call] from any number of goroutines.
//
// Nothing here returns what it has not verified. Open makes a full audit: it checks
// that the trusted key signed the history, that no earlier Open has seen a longer or
// another one, and that each entry follows from those before it. It runs the recorded
// tests and proofs again, with z3, so that not even the holder of the key can make a
// verdict up. Lookup then reads only the state that was audited.
//
// # Values
//
//	Int       any integer type, or *big.Int
//	Rat       *big.Rat
//	Float     float64
//	Bool      bool
//	Str       string
//	List      a slice
//	record    a struct, or a map from strings
//	datatype  Data; a string for a constructor with no fields; if it has only one
//	          constructor, a struct with those fields in order
//	function  as an argument, a func that returns a value, or a value and an error; what
//	          was verified holds if it always returns the same for the same arguments
//	variable  any value with no func or channel in it, which is passed through
//
// A struct's field DaysLate stands for days-late, and the tag `oath:"name"` for any
// name. A result that is stored in an any has the last type of each number's row, and
// is otherwise a []any, a map[string]any or a Data. A value that does not fit is an
// error that says where it is.
package verified

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store/audit"
	"oath/store/internal/boundary"
	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Guarantee is how far a function can be trusted.
type Guarantee = ledger.Level

// The guarantees that Lookup can require.
const (
	// Tested: every property passes its tests, and one of them is general.
	Tested = ledger.Tested
	// Proven: every property but the tests is proven, and one of those is general.
	Proven = ledger.Proven
)

// ErrRefused matches, under errors.Is, the error with which Lookup refuses a function.
var ErrRefused = defs.ErrBelowFloor

// Data is a value of a datatype: the name of a Constructor, and its Fields.
type Data = boundary.Constructed

// Options say which store a clone must be.
type Options struct {
	// Trust is the store's public key, in hex or as the path of a file. It is required.
	Trust string
	// Head, if set, is the digest or commit id of an entry that the history must hold.
	// It shows a rollback on a machine that has not opened the store before.
	Head string
	// Home is a folder that can be written, in which Open remembers how far it has audited.
	// The default is that of the oath command.
	Home string
}

// AuditError says why a clone cannot be trusted.
type AuditError struct{ Findings []gitjournal.Finding }

func (e *AuditError) Error() string {
	return fmt.Sprintf("the store fails its audit: %v (finding 1 of %d)", e.Findings[0], len(e.Findings))
}

// Store is an audited state of a store. It never changes: to take in new entries,
// pull the clone and Open it again. It is safe for concurrent use.
type Store struct {
	journal *gitjournal.Journal
	defs    *defs.Reader
}

// Open audits the store or clone in dir, leaving out the entries that an earlier full
// audit has covered. If the audit has findings, the error is an *AuditError.
func Open(ctx context.Context, dir string, opts Options) (*Store, error) {
	if opts.Trust == "" {
		return nil, errors.New("verified.Open needs the store's public key in Options.Trust")
	}
	key, err := principal.LoadKey(opts.Trust)
	if err != nil {
		return nil, fmt.Errorf("the trusted key: %w", err)
	}
	report, err := audit.Folder(ctx, dir, audit.Request{Trust: []ed25519.PublicKey{key[:]}, Head: opts.Head, Home: opts.Home, OnlyNew: true})
	if err != nil {
		return nil, err
	} else if len(report.Findings) > 0 {
		return nil, &AuditError{report.Findings}
	}
	journal, err := gitjournal.Open(dir, gitjournal.Options{Ref: report.Ref})
	if err != nil {
		return nil, err
	}
	state, err := history.Reaching(journal, report.Head)
	if err != nil {
		return nil, errors.Join(err, journal.Close())
	}
	cache := defs.NewCache(journal, history.Snapshot.SomeNames)
	cache.Reach(state)
	return &Store{journal, cache.In(state)}, nil
}

// Head identifies the store and its last audited entry.
func (s *Store) Head() gitjournal.Checkpoint { return s.defs.State.Checkpoint() }

// Close releases the clone. The functions that were looked up go on working.
func (s *Store) Close() error { return s.journal.Close() }

// Lookup returns the function that a name, NAME@REVISION or a hash refers to. It refuses a function
// that is below the required guarantee, or that the policy blocked. It also refuses one if it, or
// anything that it depends on, is falsified or was written in part by a key that is marked
// compromised.
func (s *Store) Lookup(ref string, require Guarantee) (*Function, error) {
	if require == "" {
		return nil, errors.New("verified.Lookup needs the guarantee Tested or Proven")
	}
	state := s.defs.State
	name, err := state.Name(ref)
	if err != nil {
		return nil, err
	}
	ver, err := state.Resolve(name)
	if err != nil {
		return nil, err
	} else if ver == nil {
		return nil, fmt.Errorf("no definition is named %.140q", ref)
	}
	closure, err := s.defs.Shippable(ver, require)
	if err != nil {
		return nil, err
	}
	text, err := s.defs.Read(ver)
	if err != nil {
		return nil, err
	}
	f, err := boundary.New(eval.NewProgram(closure), ver.Name.Name, text)
	if err != nil {
		return nil, err
	}
	return &Function{f, ver.Hash, ver.Record.Verdicts.Level()}, nil
}

// Function is a verified function. It is safe for concurrent use.
type Function struct {
	boundary  *boundary.Function
	hash      core.Hash
	guarantee Guarantee
}

// Hash identifies the function's code and properties.
func (f *Function) Hash() core.Hash { return f.hash }

// Guarantee is Tested or Proven.
func (f *Function) Guarantee() Guarantee { return f.guarantee }

// Call applies f to one argument for each parameter, and stores what it returns in
// the variable that result points to, which an error leaves as it was. It stops when
// ctx ends. Under a deadline a number may have at most 1,048,576 bits, as one step
// of arithmetic cannot be interrupted.
func (f *Function) Call(ctx context.Context, result any, args ...any) error {
	return f.boundary.CallGo(ctx, result, args)
}
