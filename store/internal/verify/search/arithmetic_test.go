package search_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/eval"
	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/induct"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

func TestProvesClaimsAboutPolynomials(t *testing.T) {
	m := provertest.Load(t, provertest.Read(t, "testdata/algebra.oath"))
	expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Proven)
}

// quantity is an expression, and its value at the witness.
type quantity struct {
	text  string
	value *big.Rat
	rat   bool
}

func (q quantity) String() string { return q.text + " = " + q.value.RatString() }

func constant(value *big.Rat, rat bool) quantity {
	if rat {
		return quantity{value.String(), value, rat}
	}
	return quantity{value.RatString(), value, rat}
}

// combine applies an operator. It adds in place of dividing by zero.
func combine(op string, a, b quantity) quantity {
	value := new(big.Rat)
	switch {
	case op == "-":
		value.Sub(a.value, b.value)
	case op == "*":
		value.Mul(a.value, b.value)
	case op == "+" || b.value.Sign() == 0:
		op = "+"
		value.Add(a.value, b.value)
	case a.rat:
		op = "/"
		value.Quo(a.value, b.value)
	case op == "/":
		value.SetInt(new(big.Int).Quo(a.value.Num(), b.value.Num()))
	default:
		value.SetInt(new(big.Int).Rem(a.value.Num(), b.value.Num()))
	}
	return quantity{fmt.Sprintf("(%s %s %s)", op, a.text, b.text), value, a.rat}
}

// witness gives values to variables, and writes conditions that hold there.
type witness struct {
	*rand.Rand
	vars       []quantity
	conditions []string
	linear     bool
}

func (w *witness) declare(value *big.Rat, rat bool) quantity {
	w.vars = append(w.vars, quantity{fmt.Sprint("x", len(w.vars)), value, rat})
	return w.vars[len(w.vars)-1]
}

func (w *witness) number(rat bool) *big.Rat {
	limit := []int64{3, 12, 1000}[w.IntN(3)]
	if rat && w.IntN(2) == 0 {
		return big.NewRat(w.Int64N(2*limit+1)-limit, 1+w.Int64N(limit))
	}
	return big.NewRat(w.Int64N(2*limit+1)-limit, 1)
}

func (w *witness) expression(rat bool, depth int) quantity {
	if depth == 0 {
		switch v := w.vars[w.IntN(len(w.vars))]; {
		case v.rat == rat:
			return v
		case rat:
			return quantity{"(to-rat " + v.text + ")", v.value, true}
		default:
			return floor(v)
		}
	}
	if !rat && w.IntN(8) == 0 {
		return floor(w.expression(true, depth))
	}
	op := []string{"+", "-", "-", "*", "*", "*", "/", "%"}[w.IntN(8)]
	a, b := w.expression(rat, depth-1), w.expression(rat, w.IntN(depth))
	if w.linear && op != "+" && op != "-" || w.IntN(6) == 0 {
		b = constant(w.number(rat), rat)
	}
	if (op == "/" || op == "%") && b.value.Sign() != 0 {
		w.conditions = append(w.conditions, fmt.Sprintf("(not (== %s %s))", b.text, constant(new(big.Rat), rat).text))
	}
	return combine(op, a, b)
}

func floor(q quantity) quantity {
	return quantity{"(floor " + q.text + ")", new(big.Rat).SetInt(new(big.Int).Div(q.value.Num(), q.value.Denom())), false}
}

// bound adds a condition that q is its value, or that it is this close to it.
func (w *witness) bound(q quantity, slack int64) {
	limit := constant(new(big.Rat).Add(q.value, big.NewRat(slack, 1)), q.rat).text
	format := "(== %s %s)"
	if slack > 0 {
		format = "(< %s %s)"
	} else if slack < 0 {
		format = "(< %[2]s %[1]s)"
	}
	w.conditions = append(w.conditions, fmt.Sprintf(format, q.text, limit))
}

// scatter bounds random expressions, of one sort or of both.
func (w *witness) scatter() {
	sorts := [][]bool{{false}, {true}, {false, true}}[w.IntN(3)]
	for range 2 + w.IntN(3) {
		rat := sorts[w.IntN(len(sorts))]
		w.declare(w.number(rat), rat)
	}
	for range 2 + w.IntN(3) {
		w.bound(w.expression(sorts[w.IntN(len(sorts))], 1+w.IntN(2)), []int64{0, 0, 1, -1}[w.IntN(4)])
	}
}

// mirror gives two differences of squares one value, at opposite points. Some z3s
// conclude that the points are the same.
func (w *witness) mirror(rat bool, m, b, v *big.Rat) {
	mass, to, speed, from := w.declare(m, rat), w.declare(b, rat), w.declare(v, rat), w.declare(new(big.Rat).Neg(b), rat)
	w.bound(combine("-", combine("*", speed, speed), combine("*", to, to)), 0)
	w.bound(combine("-", combine("*", speed, speed), combine("*", from, from)), 0)
	w.conditions = append(w.conditions, fmt.Sprintf("(< %s %s)", constant(new(big.Rat), rat).text, mass.text))
	w.bound(combine("-", combine("*", mass, to), combine("*", mass, from)), 0)
}

// falseClaim returns the witness for this seed. The first two are known to fool
// the nonlinear arithmetic of z3 4.8.12 and 4.15.3.
func falseClaim(seed uint64) *witness {
	w := &witness{Rand: rand.New(rand.NewPCG(seed, 1)), linear: seed%4 == 2}
	switch {
	case seed == 0:
		w.mirror(true, big.NewRat(1, 1008), big.NewRat(504, 1), big.NewRat(505, 1))
	case seed == 1:
		w.mirror(true, big.NewRat(1, 1010), big.NewRat(-505, 1), big.NewRat(504, 1))
		w.bound(w.vars[2], -5504)
		c := w.conditions
		w.conditions = []string{c[2], c[0], c[3], c[1], c[4]}
	case seed%8 == 3:
		rat, b := w.IntN(4) > 0, 1+w.Int64N(1000)
		m := big.NewRat(1, 2*b)
		if !rat {
			m.Inv(m)
		}
		w.mirror(rat, m, big.NewRat(b*(1-2*w.Int64N(2)), 1), big.NewRat(b+1-2*w.Int64N(2), 1))
		w.bound(w.vars[w.IntN(4)], -1-w.Int64N(5000))
		w.Shuffle(len(w.conditions), func(i, j int) { w.conditions[i], w.conditions[j] = w.conditions[j], w.conditions[i] })
	default:
		w.scatter()
	}
	return w
}

// source returns a function whose property says that nothing meets the conditions.
func (w *witness) source() string {
	binders := logic.Map(w.vars, func(v quantity) string {
		return fmt.Sprintf("(%s %s)", v.text, map[bool]string{false: "Int", true: "Rat"}[v.rat])
	})
	claim := "false"
	for _, condition := range slices.Backward(w.conditions) {
		claim = fmt.Sprintf("(if %s %s true)", condition, claim)
	}
	return fmt.Sprintf("(defn f [] [] Int 0 (prop never [%s] %s))", strings.Join(binders, " "), claim)
}

// claims reports whether the search, without testing anything, takes the
// property for proven, or the checker accepts a proof that multiplies its
// comparisons and variables at random. Neither looks at the clock.
func (w *witness) claims(t *testing.T, pool *smt.Pool, steps int) (m *provertest.Module, proven bool) {
	m = provertest.Load(t, w.source())
	checker, goal := proof.NewChecker(m, pool), m.Property("f.never")
	th := checker.NewTheory(t.Context(), math.MaxInt)
	var speculative proof.Lemma[*logic.Term]
	provertest.Must(t, logic.Try(func() {
		claim, vars := th.Property(goal.Hash, goal.Index)
		generator := conjecture.New(rewrite.NewRules(th, proof.Fuel), claim)
		generator.NoTesting = true
		lease := pool.Lease()
		defer lease.Close()
		session := induct.NewSession(t.Context(), lease, generator)
		session.MaxEffort = steps / 4
		proven = session.ProveWithin(claim, vars, 0, steps) != nil
		factors := slices.Clone(vars)
		for _, c := range logic.Subterms(claim) {
			if (c.Op == logic.Le || c.Op == logic.Eq) && c.Args[0].Sort.Numeric() {
				factors = append(factors, th.Sub(c.Args[0], c.Args[1]))
			}
		}
		for range w.IntN(6) {
			if a, b := factors[w.IntN(len(factors))], factors[w.IntN(len(factors))]; a.Sort == b.Sort {
				speculative.Products = append(speculative.Products, [2]*logic.Term{a, b})
			}
		}
	}))
	err := checker.Check(t.Context(), proof.Memory{}, goal.Hash, goal.Index, proof.Write([]proof.Lemma[*logic.Term]{speculative}))
	if !errors.Is(err, proof.ErrInvalid) {
		provertest.Must(t, err)
	}
	return m, proven || err == nil
}

func TestNoFalseArithmeticIsProven(t *testing.T) {
	pool, count, controls := provertest.Pool(t), uint64(80), 0
	if os.Getenv("OATH_SOAK") != "" {
		count = 2000
	}
	for seed := range count {
		w := falseClaim(seed)
		m, proven := w.claims(t, pool, 200_000)
		if proven {
			t.Errorf("seed %d: proven, yet false at %v:\n%s", seed, w.vars, w.source())
		}
		args := logic.Map(w.vars, func(v quantity) core.Term {
			arg, _, err := syntax.Expr(m, constant(v.value, v.rat).text)
			provertest.Must(t, err)
			return arg
		})
		if outcome, err := proptest.Check(t.Context(), eval.NewProgram(m), m.Func("f"), 0, args); outcome != proptest.Falsified {
			t.Fatalf("seed %d: the claim is %v (%v) at %v:\n%s", seed, outcome, err, w.vars, w.source())
		}
		// As a control, the same means must prove a true claim that differs little.
		if seed%10 == 0 {
			last := len(w.conditions) - 1
			w.conditions[last] = "(not " + w.conditions[last] + ")"
			for _, v := range w.vars {
				w.bound(v, 0)
			}
			if _, proven := w.claims(t, pool, 4_000_000); !proven {
				t.Errorf("seed %d: true, yet not proven:\n%s", seed, w.source())
			}
			controls++
		}
	}
	version, err := pool.Version()
	provertest.Must(t, err)
	t.Logf("z3 %s: tried %d false claims and %d true ones", version, count, controls)
}
