package smt

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
)

// Solver is a program that answers queries. The zero Solver is z3.
type Solver uint8

// The solvers. CVC5 only says whether a query is Sat or Unsat, which is enough to
// replay a proof and not to search for one.
const (
	Z3 Solver = iota
	CVC5
)

// ErrNoSolver means that z3 is needed and is not installed.
var ErrNoSolver = errors.New("the z3 solver was not found: install it " +
	"(apt install z3, brew install z3, or https://github.com/Z3Prover/z3/releases) and put it on PATH or name it in OATH_Z3")

// ErrNoCVC5 means that cvc5 was asked for and is not installed.
var ErrNoCVC5 = errors.New("the cvc5 solver was not found: install it " +
	"(apt install cvc5, or https://github.com/cvc5/cvc5/releases) and put it on PATH or name it in OATH_CVC5")

type program struct {
	name, variable string
	args           []string
	missing        error
}

var programs = []program{
	Z3:   {"z3", "OATH_Z3", []string{"-smt2", "-in", "unsat_core=true", "-memory:1024"}, ErrNoSolver},
	CVC5: {"cvc5", "OATH_CVC5", []string{"--lang=smt2"}, ErrNoCVC5},
}

// ParseSolver returns the solver with this name.
func ParseSolver(name string) (Solver, error) {
	i := slices.IndexFunc(programs, func(p program) bool { return p.name == name })
	if i < 0 {
		return Z3, fmt.Errorf("no solver is called %.40q: choose %s or %s", name, Z3, CVC5)
	}
	return Solver(i), nil
}

func (s Solver) String() string { return programs[s].name }

// Variable is the environment variable that names the solver's program.
func (s Solver) Variable() string { return programs[s].variable }

// Path returns where the solver is, or ErrNoSolver or ErrNoCVC5.
func (s Solver) Path() (string, error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv(s.Variable()), s.String()))
	if err != nil {
		return "", fmt.Errorf("%w (%w)", programs[s].missing, err)
	}
	return path, nil
}

// Version starts the solver to see that it answers, and returns its version number.
func (s Solver) Version() (string, error) {
	pool := s.NewPool()
	version, err := pool.Version()
	return version, errors.Join(err, pool.Close())
}
