package search

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestAllTheTriesOfAPropertyFitInTheTimeout(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	paces := []*pace{quick, refuteSmall, borrowing, moderate, outlining, refuteLarge, thorough}
	for range 200 {
		j := &job{}
		r := &run{opts: Options{Timeout: time.Duration(1+random.IntN(100)) * time.Second}, jobs: []*job{j, {}}}
		var total time.Duration
		for lemmas := range 30 {
			allowed, spent := r.allowance(j, paces[random.IntN(len(paces))], random.IntN(2) == 0, lemmas)
			if allowed.time > 0 {
				taken := time.Duration(random.Int64N(int64(allowed.time))) + 1
				spent.time, total = spent.time+taken, total+taken
			}
		}
		if total > r.opts.Timeout || j.borrowed.time > r.opts.Timeout/4 {
			t.Fatalf("with a timeout of %v the tries took %v, and %v of it with others' lemmas", r.opts.Timeout, total, j.borrowed.time)
		}
	}
}
