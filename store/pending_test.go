package store_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"oath/store"
	"oath/store/worker"

	. "oath/store/internal/storetest"
	"oath/store/ledger"
)

func plus(n int) string { return Defn("g", fmt.Sprintf("(+ x %d)", n), Grows) }

func guest(seed byte) store.Caller {
	caller := Keyed(seed)
	caller.Guest = true
	return caller
}

func outcomesOf(b *Bench, puts []store.Report) string {
	var outcomes []string
	for _, put := range puts {
		outcome := Must(b.Now().Outcome(put.Seq))
		outcomes = append(outcomes, fmt.Sprint(outcome.Status, outcome.Grounds))
	}
	return strings.Join(outcomes, " ")
}

func TestPendingPutsEndAlikeInAnyOrder(t *testing.T) {
	t.Parallel()
	type put struct {
		by     store.Caller
		source string
	}
	author, stranger := Keyed(1), guest(2)
	commented := strings.Replace(plus(1), "\n", " ; now with a comment\n", 1)
	for name, c := range map[string]struct {
		puts   []put
		want   string
		winner int
	}{
		"a retry":                  {[]put{{author, plus(1)}, {author, commented}}, "accepted[] accepted[]", 1},
		"a retry and a correction": {[]put{{author, plus(1)}, {author, plus(1)}, {author, plus(2)}}, "blocked[superseded] blocked[superseded] accepted[]", 2},
		"a correction taken back":  {[]put{{author, plus(1)}, {author, plus(2)}, {author, plus(1)}}, "accepted[] blocked[superseded] accepted[]", 2},
		"a false correction":       {[]put{{author, plus(1)}, {author, Untrue}}, "accepted[] blocked[require_proven]", 0},
		"a stranger's copy":        {[]put{{author, plus(1)}, {stranger, plus(1)}}, "accepted[] blocked[trust_on_first_publish]", 0},
		"a rival in between":       {[]put{{author, plus(1)}, {Keyed(2), plus(2)}, {author, plus(3)}}, "blocked[superseded] blocked[stale] accepted[]", 2},
	} {
		for _, order := range []string{"oldest first", "newest first", "at once"} {
			t.Run(name+", "+order, func(t *testing.T) {
				t.Parallel()
				b := ProvenBench(t, "g")
				var puts []store.Report
				for _, p := range c.puts {
					puts = append(puts, b.Outcomes(b.As(p.by).Put(t.Context(), store.Submission{Source: p.source})).Reports[0])
				}
				queue := Must(b.Tip().Queue())
				finish := func(seq uint64) {
					b.Prove(Local("worker"), Must(b.Tip().At(seq)).Object.String())
					Must(worker.Submit(t.Context(), b.Store, Local("worker"), seq, nil, nil))
				}
				var workers sync.WaitGroup
				for i, shuffled := range rand.New(rand.NewPCG(1, 2)).Perm(len(queue)) {
					switch order {
					case "newest first":
						finish(queue[len(queue)-1-i])
					case "at once":
						workers.Go(func() { finish(queue[shuffled]) })
					}
				}
				workers.Wait()
				b.Settle()

				WantEqual(t, "the outcomes", outcomesOf(b, puts), c.want)
				WantEqual(t, "the source", Must(b.Tip().BoundSource("g")).Text, strings.TrimSpace(c.puts[c.winner].source))
				WantEqual(t, "the body's tier", b.Explain("g").Provenance.BodyLineage.Tier, store.TierKeySigned)
				record := Must(b.Tip().Name("g"))
				WantEqual(t, "the first binder", record.FirstBinder(), author.Principal)
				WantEqual(t, "revisions and authors waiting", [2]int{int(record.Binding.Revision), len(record.Waiting)}, [2]int{1, 0})
			})
		}
	}
}

func TestPuttingTheHolderAgainWithdrawsAPendingPut(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "g")
	held := b.Put(Local("a"), plus(1)).Are(Pending)
	b.Settle().Are(Accepted)
	b.Put(Local("a"), plus(2)).Are(Pending)
	again := b.Put(Local("a"), plus(1)).Are(Accepted)
	if report := b.Settle().BlockedBy(ledger.Superseded); !strings.Contains(report.Error, fmt.Sprint("entry ", again.Seq)) {
		t.Errorf("the block does not name the later put: %s", report.Error)
	}
	WantEqual(t, "the holder", b.Holds("g"), held.Hash)
}

func TestGuestCannotPassAPendingPut(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "g")
	b.Put(guest(2), Defn("elsewhere", "(+ x 2)", Grows)).Are(Accepted)
	b.Prove(guest(2), "elsewhere")
	put := b.Put(guest(1), plus(1)).Are(Pending)
	b.Put(guest(2), plus(2)).BlockedBy(ledger.Contested)
	b.Put(guest(2), "(data g [] (G))").BlockedBy(ledger.Contested)
	b.Settle().Are(Accepted)
	WantEqual(t, "the holder", b.Holds("g"), put.Hash)
}

func TestAPutGetsItsTurnWhenTheOneAheadFails(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "*")
	b.Put(Local("a"), Needle).Are(Pending)
	second := b.Put(Local("b"), Defn("needle", "(+ x 1)", Grows)).Are(Pending)
	b.Check(worker.Run(t.Context(), b.Store, worker.Options{ProveOptions: Patient, Once: true, Only: []uint64{second.Seq}}))
	WantEqual(t, "the holder", b.Holds("needle"), second.Hash)
}
