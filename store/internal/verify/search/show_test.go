package search

import (
	"strings"
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
)

func TestASubgoalHasTheNamesThatUnfoldingTookAway(t *testing.T) {
	const text = `
		(defn add [] [(a Int) (b Int)] Int (+ a b))
		(defn both [] [] (List Int) (list 1 2))
		(defn doubled [] [(xs (List Int))] (List Int) (map (fn [x] (* 2 x)) xs)
		  (prop claim [(n Int) (xs (List Int))] (== (length (map (add n) (append (doubled xs) both))) n)))`
	m := provertest.Load(t, provertest.Lists, text)
	r := newRun(NewProver(m, nil, provertest.Pool(t), m.Label), proof.Memory{}, Options{}, nil)
	trial := r.newTrial(&job{Property: proof.Property{Hash: m.Named("doubled").Hash}}, caseSteps)
	defer trial.lease.Close()
	trial.start(t.Context())
	trial.offerDefinedness(trial.Session)
	unfolded, _ := trial.NewContext().Simplify(trial.Not(trial.claim))
	trial.Stuck = []*logic.Term{unfolded}
	shown := trial.show(trial.Session)
	if !strings.Contains(shown, "(append (doubled v) both)") || strings.Contains(shown, "fn") {
		t.Errorf("it is shown as %s", shown)
	}
	provertest.Load(t, provertest.Lists, text, shown)
}
