package smt

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const (
	// cvc5Memory is in bytes. cvc5 has no option that limits its memory.
	cvc5Memory = 2 << 30
	// cvc5Logic has functions, datatypes, floats and linear arithmetic, so cvc5
	// refuses a query that multiplies two unknowns.
	cvc5Logic = "QF_UFFPDTLIRA"
)

var cvc5Work = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"resource::resourceUnitsUsed" (\d+)`) })

// checkCVC5 resets the solver for each query, since cvc5 takes a limit of work
// only before its first assertion. Its units of work are about as large as z3's.
func (z *process) checkCVC5(q Query) (answer Answer, err error) {
	if q.Optional > 0 || len(q.Show) > 0 {
		return answer, errors.New("cvc5 only replays proofs, and cannot search for them")
	}
	status, err := z.ask(fmt.Sprintf("(reset)(set-option :rlimit-per %d)(set-logic %s)%s\n(check-sat)", q.Effort, cvc5Logic, q.Script))
	switch {
	case err != nil:
		return answer, err
	case status == "unsat":
		answer.Status = Unsat
	case status == "sat":
		answer.Status = Sat
	case status != "unknown" && !strings.HasPrefix(status, "unknown ("): // a reason may follow
		return answer, fmt.Errorf("cvc5 refused a query: %.300q", status)
	}
	statistics, err := z.ask("(get-info :all-statistics)")
	if err != nil {
		return Answer{}, err
	}
	work := cvc5Work().FindStringSubmatch(statistics)
	if work == nil {
		return Answer{}, fmt.Errorf("cvc5 did not say how much work it did: %.300q", statistics)
	}
	answer.Work, err = strconv.Atoi(work[1])
	return answer, err
}
