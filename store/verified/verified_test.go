package verified_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"oath/gitjournal"
	"oath/store/audit"
	. "oath/store/internal/storetest"
	"oath/store/internal/verify/proptest"
	"oath/store/ledger"
	"oath/store/verified"
	"oath/testdata/journaltest"
)

var author = Local("author")

func keyOf(b *Bench) string { return b.Audit(audit.Options{Quick: true}).FirstKey.String() }

func options(b *Bench) verified.Options {
	return verified.Options{Trust: keyOf(b), Home: b.T.TempDir()}
}

func open(t *testing.T, dir string, opts verified.Options) *verified.Store {
	t.Helper()
	s, err := verified.Open(t.Context(), dir, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func wantFault(t *testing.T, dir string, opts verified.Options, fault gitjournal.Fault) {
	t.Helper()
	s, err := verified.Open(t.Context(), dir, opts)
	failed, _ := errors.AsType[*verified.AuditError](err)
	if s != nil || failed == nil || !slices.ContainsFunc(failed.Findings, func(f gitjournal.Finding) bool { return f.Fault == fault }) {
		t.Errorf("want the fault %s, got %v", fault, err)
	}
}

func TestOpenRefusesWhatTheKeyDidNotSign(t *testing.T) {
	b, other := NewBench(t), NewBench(t)
	b.Put(author, Honest).Are(Accepted)
	other.Put(author, Honest).Are(Accepted)
	opts := options(b)
	wantFault(t, other.Dir, opts, gitjournal.FaultUntrusted)

	// A store may list any key. That it passed an audit under its own does not make it that key's.
	other.Check(other.Journal().AdmitKey(t.Context(), Must(hex.DecodeString(opts.Trust))))
	open(t, other.Dir, verified.Options{Trust: keyOf(other), Home: opts.Home})
	wantFault(t, other.Dir, opts, gitjournal.FaultUntrusted)

	edited := journaltest.Clone(t, b.Dir, "--mirror")
	open(t, edited, opts)
	journaltest.EditFile(t, edited, int(b.Head()), "extra", []byte("x"))
	if _, err := verified.Open(t.Context(), edited, opts); err == nil {
		t.Error("an edited clone opened")
	}
	_, err := verified.Open(t.Context(), b.Dir, verified.Options{Home: opts.Home})
	WantError(t, err, "Options.Trust")
}

func TestOpenRefusesARollback(t *testing.T) {
	b := NewBench(t)
	b.Put(author, Honest).Are(Accepted)
	old := journaltest.Clone(t, b.Dir)
	b.Put(author, Defn("g", "(+ x 3)", Grows)).Are(Accepted)
	opts := options(b)
	head := open(t, b.Dir, opts).Head()
	wantFault(t, old, opts, gitjournal.FaultRollback)
	wantFault(t, old, verified.Options{Trust: opts.Trust, Home: t.TempDir(), Head: head.Digest.String()}, gitjournal.FaultRollback)

	journaltest.Git(t, old, "fetch")
	WantEqual(t, "the head after a fetch", open(t, old, opts).Head(), head)
}

func TestOpenRefusesAFalseVerdictOfTheKeyHolder(t *testing.T) {
	b := NewBench(t)
	b.Put(author, Honest).Are(Accepted)
	opts := options(b)
	before := open(t, b.Dir, opts)
	event := b.Submission(author, Untrue)
	event.Verdicts.Props[0] = ledger.PropVerdict{Outcome: proptest.Passed, Passed: proptest.Cases, Scope: proptest.General}
	b.Forge(event)
	wantFault(t, b.Dir, opts, audit.FaultVerdict)

	var got int
	b.Check(Must(before.Lookup("g", verified.Tested)).Call(t.Context(), &got, 1))
	WantEqual(t, "g in the state that was audited", got, 3)
}

func TestLookupHoldsToTheGuarantee(t *testing.T) {
	NeedSolver(t)
	b := NewBench(t, Rule("owned", OwnedBy(Keyed(1))))
	b.Put(author, Defn("sure", "(+ x 1)", Grows)+Honest+Defn("bare", "x")+Defn("empty", "x", "(== (f x) (f x))")+Needle+
		Defn("user", "(if (needle x x) (+ x 1) (+ x 2))", Grows))
	blocked := b.Put(author, Defn("owned", "(+ x 7)", Grows)).Are(Blocked)
	b.Prove(author, "sure", "needle")
	s := open(t, b.Dir, options(b))
	WantEqual(t, "the guarantee", Must(s.Lookup("sure@1", verified.Tested)).Guarantee(), verified.Proven)
	for ref, why := range map[string]string{
		"bare": "asserted", "empty": "vacuous", "needle": "it is falsified", "user": "depends on needle", blocked.Hash.String(): "never held it",
	} {
		if _, err := s.Lookup(ref, verified.Tested); !errors.Is(err, verified.ErrRefused) || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: %v", ref, err)
		}
	}
	for require, why := range map[verified.Guarantee]string{verified.Proven: "proven is required", "": "needs the guarantee", ledger.Falsified: "tested or proven"} {
		_, err := s.Lookup("g", require)
		WantError(t, err, why)
	}
}

type line struct {
	UnitPrice *big.Rat
	N         uint8 `oath:"count"`
}

// echoes returns a function that gives back its argument, for each of some types.
func echoes(t *testing.T, types ...string) map[string]*verified.Function {
	b := NewBench(t)
	source := `(data List [a] (Nil) (Cons a (List a))) (data Str [] (SNil) (SCons Int Str)) (data Option [a] (None) (Some a))`
	for i, typ := range types {
		source += fmt.Sprintf("(defn e%d-of [] [(x %s)] %[2]s x (prop same [(x %[2]s)] (== (e%[1]d-of x) x)))", i, typ)
	}
	b.Put(author, source)
	s, all := Must(verified.Open(t.Context(), b.Dir, options(b))), map[string]*verified.Function{}
	for i, typ := range types {
		all[typ] = Must(s.Lookup(fmt.Sprintf("e%d-of", i), verified.Tested))
	}
	b.Check(s.Close())
	return all
}

func TestValuesCrossExactlyOrNotAtAll(t *testing.T) {
	const order, option = "(List {unit-price Rat count Int})", "(Option (List Str))"
	echo := echoes(t, "Int", "Float", "Str", order, option)
	huge := new(big.Int).Lsh(big.NewInt(1), 70)
	for typ, values := range map[string][]any{
		"Int": {int64(math.MinInt64), uint64(math.MaxUint64), huge}, "Float": {math.Inf(-1)}, "Str": {"", "é\x00\uFFFD😀", strings.Repeat("long", 9000)},
		order:  {[]line{{big.NewRat(1, 3), 255}}, []map[string]any{{"unit-price": big.NewRat(1, 3), "count": huge}}},
		option: {"None", verified.Data{Constructor: "Some", Fields: []any{[]any{"a"}}}},
	} {
		for _, value := range values {
			got := reflect.New(reflect.TypeOf(value))
			if err := echo[typ].Call(t.Context(), got.Interface(), value); err != nil || !reflect.DeepEqual(got.Elem().Interface(), value) {
				t.Errorf("%.60v came back as %.60v, %v", value, got.Elem(), err)
			}
		}
	}
	var cyclic any
	cyclic = &cyclic
	for _, c := range []struct {
		typ         string
		result, arg any
		want        string
	}{
		{"Int", new(int64), huge, "result: 1180591620717411303424 does not fit in int64"},
		{"Int", new(uint), -1, "does not fit in uint"},
		{"Int", new(int), 1.0, "x: Int needs an integer or a *big.Int, not float64"},
		{"Int", new(int), nil, "not <nil>"},
		{"Int", new(int), cyclic, "nested deeper"},
		{"Int", 0, 1, "needs a pointer"},
		{"Float", new(float32), 0.1, "needs a float64"},
		{"Str", new(string), "\xff", "not UTF-8"},
		{order, new([]line), []line{{big.NewRat(1, 1), 1}, {}}, "x[1].unit-price: Rat needs"},
		{order, new([]line), []map[string]any{{"unit-price": new(big.Rat), "count": 256}}, "result[0].count: 256 does not fit"},
		{order, new([]line), []map[string]any{{"unit-price": new(big.Rat), "count": 1, "more": 1}}, `no field "more"`},
		{order, new([]line), []struct{ Count int }{{}}, "x[0].unit-price: struct"},
		{option, new(any), "Some", "fields in Some must be 1"},
	} {
		WantError(t, echo[c.typ].Call(t.Context(), c.result, c.arg), c.want)
	}
}

func TestCallsFromManyGoroutinesUnderAContext(t *testing.T) {
	b := NewBench(t)
	b.Put(author, Defn("up", "(if (<= x 0) 0 (+ 1 (f (- x 1))))", "(if (< x 100) (<= x (f x)) true)")+
		Defn("slow", "(if (<= x 1000) x (+ (f (- x 1)) (f (- x 1))))", "(if (< x 100) (== x (f x)) true)"))
	s := open(t, b.Dir, options(b))
	up := Must(s.Lookup("up", verified.Tested))
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for _, n := range []int{caller, 100_000 + caller, 3} {
				var got int
				if err := up.Call(t.Context(), &got, n); err != nil || got != n {
					t.Errorf("up %d = %d, %v", n, got, err)
				}
			}
		})
	}
	callers.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := Must(s.Lookup("slow", verified.Tested)).Call(ctx, new(int), 2000); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestACallMustMeetThePrecondition(t *testing.T) {
	b := NewBench(t)
	b.Put(author, "(defn pred [] [(n Int)] Int (requires (> n 0)) (ensures (< -1 result n)) (- n 1))").Are(Accepted)
	pred, got := Must(open(t, b.Dir, options(b)).Lookup("pred", verified.Tested)), 0
	b.Check(pred.Call(t.Context(), &got, 3))
	WantEqual(t, "pred 3", got, 2)
	WantError(t, pred.Call(t.Context(), &got, 0), "breaks a precondition")
}

func TestLookupRefusesTheWorkOfACompromisedKey(t *testing.T) {
	b, thief := NewBench(t), Keyed(1)
	b.Put(thief, Defn("early", "(+ x 1)", Grows)).Are(Accepted)
	b.Put(thief, Defn("late", "(+ x 2)", Grows)).Are(Accepted)
	since := b.Head()
	b.Put(author, Defn("caller", "(late x)", Grows)).Are(Accepted)
	Must(b.As(author).MarkCompromised(t.Context(), thief.Signer.Key(), since))
	s := open(t, b.Dir, options(b))
	Must(s.Lookup("early", verified.Tested))
	for _, name := range []string{"late", "caller"} {
		if _, err := s.Lookup(name, verified.Tested); !errors.Is(err, verified.ErrRefused) || !strings.Contains(err.Error(), "compromised") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
