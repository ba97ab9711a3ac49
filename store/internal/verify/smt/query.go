package smt

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// hangTimeout is how long Ask or Refute may take before the solver counts as hung.
// Effort ends a query far sooner, except where z3 forgets to count its work.
const hangTimeout = 10 * time.Minute

// effortEndedLate is what z3 says in place of "unknown" if the effort runs out
// as a strategy is finishing.
const effortEndedLate = `(error "tactic failed: max. resource limit exceeded")`

// errHung means that the solver gave no answer. It says nothing of the query.
var errHung = errors.New("the solver did not answer within " + hangTimeout.String())

// ErrMemory means that the solver gave up a query for lack of memory.
var ErrMemory = errors.New("the solver reached its limit of memory")

// ErrCrashed means that z3 ended while it worked on a query, as some versions do on floats.
var ErrCrashed = errors.New("it crashed")

// Query is a set of assertions.
type Query struct {
	Script string // declarations and assertions
	// Optional is the number of facts that the solver may leave unused. For each, a Bool constant named by
	// Switch is declared and assumed true, and Answer.Needed says which of them an Unsat depends on.
	Optional int
	Show     []string // constants of sort Bool, Int or Real
	Effort   int      // in z3's units of work, of which it does a few million a second
	// Hard asks for the solver's strategies for floats and nonlinear arithmetic.
	Hard bool
	// Nonlinear lets Ask take a script with any arithmetic. The answer is then
	// never Unsat, and its values are only a guess.
	Nonlinear bool
}

// Switch names the i-th optional constant of a query.
func Switch(i int) string { return "on" + strconv.Itoa(i) }

// Status says whether assertions can all hold.
type Status uint8

// The answers.
const (
	Unknown Status = iota
	Sat
	Unsat
)

// Answer is the solver's reply to a query.
type Answer struct {
	Status Status
	Work   int        // that it took, in the units of Effort
	Needed []int      // if Unsat: optional constants that are enough for it
	Values []*big.Rat // if Sat: of each constant to show; true is 1; nil if not rational
}

// Ask answers q on a solver that is not reset first. That is fast, but whether the solver gives up may
// depend on its earlier queries.
func (p *Pool) Ask(ctx context.Context, q Query) (answer Answer, err error) {
	if err := q.admit(); err != nil {
		return Answer{}, err
	}
	err = p.with(ctx, withWatchdog(func(z *process) error {
		answer, err = z.check(q)
		return err
	}))
	return answer, err
}

// admit refuses a script that is not linear, unless the query says that it need not be.
func (q Query) admit() error {
	if q.Nonlinear {
		return nil
	}
	return linear(q.Script)
}

// Refute asks the queries in order, and returns how many were Unsat before the first that was not.
// They share the given effort, and their own Effort is ignored. The solver is reset first, so the same
// queries always get the same answers.
func (p *Pool) Refute(ctx context.Context, effort int, queries ...Query) (refuted int, err error) {
	return p.refute(ctx, "(reset)", effort, queries)
}

// RefuteAsItIs is Refute without cleaning the solver, which takes longer than most
// queries do. Unsat is as sure, but earlier queries may sway whether it gives up.
func (p *Pool) RefuteAsItIs(ctx context.Context, effort int, queries ...Query) (refuted int, err error) {
	return p.refute(ctx, "", effort, queries)
}

func (p *Pool) refute(ctx context.Context, first string, effort int, queries []Query) (refuted int, err error) {
	for _, q := range queries {
		if err := linear(q.Script); err != nil {
			return 0, err
		}
	}
	err = p.with(ctx, withWatchdog(func(z *process) error {
		if _, err := z.ask(first); err != nil {
			return err
		}
		for _, q := range queries {
			q.Effort = max(effort, 1) // zero would mean no limit
			answer, err := z.check(q)
			if err != nil || answer.Status != Unsat {
				return err
			}
			refuted, effort = refuted+1, effort-answer.Work
		}
		return nil
	}))
	return refuted, err
}

// withWatchdog returns use with a watchdog that ends a hung solver.
func withWatchdog(use func(*process) error) func(*process) error {
	return func(z *process) error {
		watchdog := time.AfterFunc(hangTimeout, z.kill)
		err := use(z)
		if !watchdog.Stop() {
			return errHung
		}
		return err
	}
}

func (z *process) check(q Query) (Answer, error) {
	if z.solver == CVC5 {
		return z.checkCVC5(q)
	}
	var declarations, switches strings.Builder
	for i := range q.Optional {
		fmt.Fprintf(&declarations, "(declare-const %s Bool)", Switch(i))
		switches.WriteString(" " + Switch(i))
	}
	check := "(check-sat-assuming (" + switches.String() + "))"
	if q.Hard && q.Optional == 0 {
		check = "(check-sat-using (then simplify propagate-values solve-eqs default))"
	}
	// The limit is lifted after the check, as it would also stop the next push.
	reply, err := z.ask(fmt.Sprintf("(push)%s%s\n(get-info :rlimit)(set-option :rlimit %d)%s(set-option :rlimit 0)(get-info :rlimit)",
		&declarations, q.Script, q.Effort, check))
	if err != nil {
		return Answer{}, err
	}
	reply = strings.Replace(reply, effortEndedLate, "unknown", 1)
	var before, after uint64
	var status string
	if _, err := fmt.Sscanf(strings.Join(strings.Fields(reply), " ")+"$", "(:rlimit %d) %s (:rlimit %d)$", &before, &status, &after); err != nil {
		status = reply
	}
	answer, err := z.details(q, status)
	if q.Nonlinear && answer.Status == Unsat {
		answer = Answer{}
	}
	// In some versions the count wraps around.
	answer.Work, z.pending = int(uint32(after-before)), "(pop)"
	return answer, err
}

// details turns the status into an Answer, and asks for the unsat core or the values. Any other text
// than a status means that z3 complained, and is an error.
func (z *process) details(q Query, status string) (answer Answer, err error) {
	switch {
	case status == "unsat" && q.Optional > 0:
		answer.Status = Unsat
		answer.Needed, err = z.core()
	case status == "unsat":
		answer.Status = Unsat
	case status == "sat":
		answer.Status = Sat
		answer.Values, err = z.values(q.Show)
	case status != "unknown":
		err = fmt.Errorf("z3 refused a query: %.300q", status)
	}
	return answer, err
}

func (z *process) core() (needed []int, err error) {
	reply, err := z.ask("(get-unsat-core)")
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(strings.Trim(reply, "()")) {
		i, err := strconv.Atoi(strings.TrimPrefix(name, "on"))
		if err != nil {
			return nil, fmt.Errorf("z3 gave no core: %.300q", reply)
		}
		needed = append(needed, i)
	}
	return needed, nil
}

func (z *process) values(names []string) (values []*big.Rat, err error) {
	for _, name := range names {
		reply, err := z.ask("(eval " + name + " :completion true)")
		if err != nil {
			return nil, err
		}
		values = append(values, parseValue(reply))
	}
	return values, nil
}

// parseValue reads true, false, 3, (- 3.0), (- (/ 1.0 3.0)) and the like.
func parseValue(text string) *big.Rat {
	words := strings.Fields(strings.NewReplacer("(", "", ")", "", "-", "", "/", "", ".0", "", "true", "1", "false", "0").Replace(text))
	value, ok := new(big.Rat).SetString(strings.Join(words, "/"))
	if !ok {
		return nil
	}
	if strings.Contains(text, "-") {
		value.Neg(value)
	}
	return value
}
