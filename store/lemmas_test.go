package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"oath/policy"
	"oath/store"
	"oath/store/audit"
	"oath/store/worker"

	. "oath/store/internal/storetest"
	"oath/store/ledger"
)

// The prover finds no measure for walk.
const (
	walk = `(defn walk [] [(a Int) (b Int)] Int
  (cond ((|| (<= a 0) (<= b 0)) (if (<= a 0) a b))
        ((< a b) (walk (+ a 1) (- b 3)))
        (else (walk (- a 1) (+ b 2))))
  (prop lands [(a Int) (b Int)] (<= (walk a b) 0)))
`
	returnsLemma = `(defn weight [] [(a Int) (b Int)] Int (+ (* 5 a) (* 2 b)))
(lemma walk-returns [(a Int) (b Int)] (returns (walk a b)) (decreases (weight a b)))
`
)

func wantCleanAudit(t *testing.T, b *Bench) {
	t.Helper()
	WantEqual(t, "the findings", fmt.Sprint(b.Audit(audit.Options{}).Findings), "[]")
}

func TestALemmaServesLaterProofsAndTravelsWithThem(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b, author := NewBench(t), Token("author")
	b.Put(author, walk+`(defn twice [] [(n Int)] Int (walk (walk n n) n))`)
	before := b.Holds("walk")
	b.Put(author, returnsLemma).Are(Accepted, Accepted)
	WantEqual(t, "the level", b.Prove(Token("reader"), "walk", "twice")[0].Level, ledger.Proven)
	WantEqual(t, "the hash", b.Holds("walk"), before)
	b.Put(author, `(defn later [] [(n Int)] Int (twice n))`).Are(Accepted)
	for _, name := range []string{"walk", "twice", "later"} {
		WantEqual(t, "the termination of "+name, b.Tip().Verdicts(b.Holds(name)).Termination.Total(), true)
	}
	if proof := Must(b.Tip().Proof(before, 0)); !strings.Contains(string(proof), b.Holds("walk-returns").String()) {
		t.Errorf("the proof does not cite the lemma: %s", proof)
	}
	wantCleanAudit(t, b)

	other := NewBench(t)
	other.Outcomes(other.As(author).Import(t.Context(), Must(b.Now().Export("walk")).Data, "", store.PutOptions{}))
	WantEqual(t, "the imported level", other.Tip().Verdicts(before).Level(), ledger.Proven)
	if source := Must(other.Tip().BoundSource("walk-returns")).Text; !strings.Contains(source, "(decreases (weight a b))") {
		t.Errorf("the lemma came as %s", source)
	}
	wantCleanAudit(t, other)
}

func TestAStrangersLemmaServesOnlyOnceItIsProven(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b, author, stranger := NewBench(t), Token("author"), Token("stranger")
	b.Put(author, walk)
	b.Put(stranger, returnsLemma)
	Must(b.As(author).Prove(t.Context(), store.Selection{Refs: []string{"walk"}}, store.ProveOptions{Timeout: 200 * time.Millisecond}))
	WantEqual(t, "the lemma's level", b.Tip().Verdicts(b.Holds("walk-returns")).Level(), ledger.Tested)
	b.Prove(stranger, "walk-returns")
	WantEqual(t, "the level", b.Prove(author, "walk")[0].Level, ledger.Proven)
	wantCleanAudit(t, b)
}

func TestAStrangerCannotPushOthersLemmasOutOfTheIndex(t *testing.T) {
	t.Parallel()
	for status, b := range map[ledger.Status]*Bench{Accepted: NewBench(t), Pending: ProvenBench(t, "f")} {
		f := b.Put(Token("author"), Defn("f", "(+ x 1)", "(< x (f x))")).Are(status).Hash
		b.Put(Token("author"), fmt.Sprintf("(lemma first [(x Int)] (< x (f#%s x)))", f)).Are(Accepted)
		for key := range byte(4) {
			var flood strings.Builder
			for i := range 66 {
				fmt.Fprintf(&flood, "(lemma noise-%d-%d [] (< 0 (f#%s %d)))\n", key, i, f, 100*int(key)+i)
			}
			b.Put(Keyed(key), flood.String())
		}
		b.Put(Token("author"), fmt.Sprintf("(lemma last [(x Int)] (<= x (f#%s x)))", f)).Are(Accepted)
		listed := Must(b.Tip().Lemmas(f))
		WantEqual(t, "the index", fmt.Sprint(len(listed), " ", listed[0].Name, " ", listed[len(listed)-1].Name), "257 first last")
	}
}

func TestALaterLemmaUnblocksAPendingPut(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	for _, remote := range []bool{false, true} {
		b, author := ProvenBench(t, "walk"), Token("author")
		pending := b.Put(author, walk).Are(Pending)
		// The name holds nothing yet, so the lemma gives the hash.
		b.Put(author, strings.Replace(returnsLemma, "(walk a b)", "(walk#"+pending.Hash.String()+" a b)", 1)).Are(Accepted, Accepted)
		if remote {
			prover := Token("worker")
			job := Must(worker.NextJob(b.Store, prover, 0, Patient.Timeout))
			evidence := Must(worker.Attempt(t.Context(), job, Patient.Timeout))
			WantEqual(t, "the outcome", Must(worker.Submit(t.Context(), b.Store, prover, job.Seq, evidence, nil)).Status, Accepted)
		} else {
			b.Settle().Are(Accepted)
		}
		wantCleanAudit(t, b)
	}
}

func TestAnAuditRefusesTerminationThatNoLemmaShows(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b, author := NewBench(t), Token("author")
	const endless = `(defn down [] [(n Int)] Int (if (== n 0) 0 (down (- n 1))))`
	b.Put(author, endless+`(lemma at-three [] (returns (down 3)))`)
	WantEqual(t, "the lemma's level", b.Prove(author, "at-three")[0].Level, ledger.Proven)
	WantEqual(t, "total", b.Tip().Verdicts(b.Holds("down")).Termination.Total(), false)
	event := b.Submission(author, endless)
	event.Verdicts.Termination, event.Verdicts.Returns = ledger.Measure, b.Holds("at-three")
	b.Forge(event)
	if found := fmt.Sprint(b.Audit(audit.Options{}).Findings); !strings.Contains(found, "recorded as terminating") {
		t.Errorf("the audit found %s", found)
	}
}

func TestALemmaNeedsNoScoreUnlessItReplacesAFunction(t *testing.T) {
	t.Parallel()
	b, author := NewBench(t), Token("author")
	b.Put(author, Defn("f", "(+ x 1)")+Defn("g", "x"))
	b.SetRules(Rule("*", `"min_mutation_score": 0.9`))
	b.Put(author, `(lemma grows [(x Int)] (< x (f x)))`).Are(Accepted)
	b.Put(author, `(lemma g [(x Int)] (< x (f x)))`).BlockedBy(policy.MinMutationScore)
	wantCleanAudit(t, b)
}

// pasteBack puts the subgoal of each property of a module that a short search leaves unproven.
func pasteBack(t *testing.T, b *Bench, module string, timeout time.Duration) (pasted int) {
	t.Helper()
	author, functions := Token("author"), []string(nil)
	for _, report := range Must(b.As(author).Put(t.Context(), store.Submission{Source: module})) {
		if len(report.Props) > 0 {
			functions = append(functions, report.Name)
		}
	}
	for _, proofs := range Must(b.As(author).Prove(t.Context(), store.Selection{Refs: functions}, store.ProveOptions{Timeout: timeout})) {
		for _, prop := range proofs.Props {
			if prop.Outcome != store.Unproven {
				continue
			}
			t.Log(prop.Stuck)
			reports, err := b.As(author).Put(t.Context(), store.Submission{Source: prop.Stuck})
			if pasted++; err != nil || reports[0].Status != Accepted || len(prop.Stuck) > 2000 {
				t.Errorf("%s of %s is stuck at\n%s\nwhich is put as %+v, %v", prop.Name, proofs.Name, prop.Stuck, reports, err)
			}
		}
	}
	return pasted
}

func TestASubgoalCanBePutEvenIfTheSearchCannotStart(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	const module = `(data Nest [a] (Flat a) (Deep (Nest (Nest a))))
(defn depth [a] [(n (Nest a))] Int (match n ((Flat _) 0) ((Deep inner) (+ 1 (depth inner))))
  (prop counts [(x Int)] (== (depth (Flat x)) 0)))`
	WantEqual(t, "the subgoals", pasteBack(t, NewBench(t), module, 300*time.Millisecond), 1)
}

func TestASubgoalOfATruePropertyIsTrue(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b := NewBench(t)
	// No square is 2, which the prover cannot show, so it is stuck at whether the call returns.
	const module = `(data Chain [] (End) (Link Chain))
(defn walk [] [(c Chain) (k Int)] Int
  (match c ((End) 0) ((Link rest) (let [(unused (/ 1 (- (* k k) 2)))] (walk rest (- k 1)))))
  (prop zero [(c Chain)] (== (walk c -100) 0)))`
	WantEqual(t, "the subgoals", pasteBack(t, b, module, 2*time.Second), 1)
	WantEqual(t, "the subgoal's level", Must(b.Tip().Record(b.Holds("walk-zero-step"))).Verdicts.Level(), ledger.Tested)
}

func TestAContractHasASubgoalEvenIfTheSearchCannotStart(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	const module = `(data Nest [a] (Flat a) (Deep (Nest (Nest a))))
(defn depth [a] [(n (Nest a))] Int (match n ((Flat _) 0) ((Deep inner) (+ 1 (depth inner)))))
(defn share [a] [(x a) (cents Int) (people Int)] Int
  (requires (>= cents 0)) (ensures (<= result cents)) (requires (> people 0))
  (+ (depth (Flat x)) (/ cents people)))`
	WantEqual(t, "the subgoals", pasteBack(t, NewBench(t), module, 300*time.Millisecond), 2)
}

func TestEverySubgoalOfTheHardModulesCanBePut(t *testing.T) {
	NeedSolver(t)
	modules, _ := filepath.Glob(filepath.Join(os.Getenv("OATH_SUITES"), "cases", "hard", "true", "*.oath"))
	if len(modules) == 0 || os.Getenv("OATH_SOAK") == "" {
		t.Skip("it needs OATH_SOAK=1, and cases/hard/true in OATH_SUITES")
	}
	for _, path := range modules {
		t.Run(filepath.Base(path), func(t *testing.T) {
			b := NewBench(t)
			putLibrary(t, b.As(Token("author")))
			pasteBack(t, b, string(Must(os.ReadFile(path))), 2*time.Second)
		})
	}
}

func TestTheLemmasOfTheManualProveTheirModules(t *testing.T) {
	NeedSolver(t)
	if os.Getenv("OATH_SOAK") == "" {
		t.Skip("it needs OATH_SOAK=1")
	}
	for _, lemmas := range Must(filepath.Glob("../docs/examples/*-lemmas.oath")) {
		b, author := NewBench(t), Token("author")
		putLibrary(t, b.As(author))
		var names []string
		for _, file := range []string{strings.Replace(lemmas, "-lemmas", "", 1), lemmas} {
			text := string(Must(os.ReadFile(file)))
			b.Put(author, text)
			for _, match := range regexp.MustCompile(`(?m)^\((?:defn|lemma) (\S+)`).FindAllStringSubmatch(text, -1) {
				names = append(names, match[1])
			}
		}
		for _, proofs := range Must(b.As(author).Prove(t.Context(), store.Selection{Refs: names}, store.ProveOptions{Timeout: 10 * time.Minute})) {
			for _, prop := range proofs.Props {
				WantEqual(t, proofs.Name+"."+prop.Name, prop.Outcome, ledger.Proven)
			}
		}
		wantCleanAudit(t, b)
	}
}

func putLibrary(t *testing.T, s *store.Session) {
	t.Helper()
	if _, _, err := s.PutLibrary(t.Context(), store.PutOptions{}); err != nil {
		t.Fatal(err)
	}
}

func TestNoEndlessFunctionIsTotalByALemma(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b, author := NewBench(t), Token("author")
	b.Put(author, `(defn endless [] [(n Int)] Int (if (<= n 0) 0 (+ 1 (endless n))))
(data Box [] (Box (-> Int Int)))
(defn bare [] [] (-> Int Int) endless)
(defn boxed [] [] Box (Box endless))
(defn zero [] [] Int (endless 0))
(defn safe [] [(n Int)] Int (if (<= n 0) (endless n) 0))
(lemma bare-returns [] (returns bare))
(lemma boxed-returns [] (returns boxed))
(lemma zero-returns [] (returns zero))
(lemma safe-returns [(n Int)] (returns (safe n)))`)
	for _, proofs := range b.Prove(author, "bare-returns", "boxed-returns", "zero-returns", "safe-returns") {
		WantEqual(t, "the level of "+proofs.Name, proofs.Level, ledger.Proven)
	}
	b.Put(author, `(defn spins [] [(n Int)] Int (if (> n 0) (spins (+ n (safe n))) 0))
(defn ends [] [(n Int)] Int (if (> n 0) (ends (- n (+ 1 (safe n)))) 0))`)
	for name, total := range map[string]bool{"bare": false, "boxed": false, "spins": false, "zero": true, "safe": true, "ends": true} {
		WantEqual(t, "whether "+name+" is total", b.Tip().Verdicts(b.Holds(name)).Termination.Total(), total)
	}
	wantCleanAudit(t, b)
}

func TestAProofCannotCiteOneThatWasMeanwhileRecordedAsAnEvaluation(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b, author := ProvenBench(t, "g"), Token("author")
	b.Put(author, Defn("f", "(+ x 1)")+`(lemma at-one [] (== (f 1) 2))`)
	pending, lemma := b.Put(author, Defn("g", "(+ x 2)", "(< x (g x))")).Are(Pending), b.Holds("at-one")
	evaluation := ledger.Evidence{Hash: lemma, Proof: []byte(`{"version":2,"lemmas":[],"evaluate":true}`)}
	Must(worker.Submit(t.Context(), b.Store, Keyed(1), pending.Seq, []ledger.Evidence{evaluation}, nil))
	event := b.Submission(author, Defn("h", "(+ x 3)", "(< x (h x))"))
	event.Proofs = map[int][]byte{0: fmt.Appendf(nil, `{"version":2,"lemmas":[{"cites":{"hash":"%s","index":0}},{}]}`, lemma)}
	event.Seq = b.Head() + 1
	_, err := ledger.Apply(b.Tip().State, nil, event)
	WantError(t, err, "proven by evaluation")
}

func TestALemmaThatAFunctionReturnsMayAssumeOnlyItsPrecondition(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b, author := NewBench(t), Token("author")
	b.Put(author, `(defn walk [] [(a Int) (b Int)] Int (requires (>= a 0)) (requires (>= b -2))
  (cond ((|| (<= a 0) (<= b 0)) (if (<= a 0) a b))
        ((< a b) (walk (+ a 1) (- b 3)))
        (else (walk (- a 1) (+ b 2))))
  (ensures (<= result 0)))
(lemma walk-returns [(a Int) (b Int)] (implies (&& (>= a 0) (>= b -2)) (returns (walk a b))) (decreases (+ (* 5 a) (* 2 b))))
(defn down [] [(n Int)] Int (if (== n 0) 0 (down (- n 1))))
(lemma down-returns [(n Int)] (implies (>= n 0) (returns (down n))) (decreases n))
(defn odd [] [(n Int)] Int (requires (!= n 7)) (if (== n 9) (odd n) 0))
(lemma odd-returns [(n Int)] (implies (< n 7) (returns (odd n))))`)
	for _, proofs := range b.Prove(author, "walk", "down-returns", "odd-returns") {
		WantEqual(t, "the level of "+proofs.Name, proofs.Level, ledger.Proven)
	}
	for name, total := range map[string]bool{"walk": true, "down": false, "odd": false} {
		WantEqual(t, "whether "+name+" is total", b.Tip().Verdicts(b.Holds(name)).Termination.Total(), total)
	}
	wantCleanAudit(t, b)
}

func TestTheAuthorOfADependencyCannotCrowdOutALemma(t *testing.T) {
	t.Parallel()
	b, author, other := ProvenBench(t, "user"), Token("author"), Token("other")
	b.Put(other, Defn("one", "(+ x 1)")+Defn("two", "(+ x 2)"))
	b.Put(author, Defn("user", "(one (two x))", "(< x (user x))")+`(lemma needed [(x Int)] (< x (one x)))`).Are(Pending, Accepted)
	var flood strings.Builder
	for i := range 64 {
		fmt.Fprintf(&flood, "(lemma one-%d [] (< 0 (one %[1]d)))\n(lemma two-%[1]d [] (< 0 (two %[1]d)))\n", i)
	}
	b.Put(other, flood.String())
	WantEqual(t, "the oldest lemma that serves", Must(worker.NextJob(b.Store, author, 0, time.Second)).Lemmas.Own[0], b.Holds("needed"))
}
