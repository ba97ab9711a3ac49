package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"oath/store"
	"oath/store/ledger"
)

const (
	maxSpec = `(defn max2 [] [(a Int) (b Int)] Int (prop at-least-a [(a Int) (b Int)] (<= a (max2 a b))))`
	maxBody = `(defn max2 [] [(a Int) (b Int)] Int (if (< a b) b a) (prop at-least-a [(a Int) (b Int)] (<= a (max2 a b))))`
	half    = `(defn half [] [(x Int)] Int (/ x 2) (prop doubles-back [(x Int)] (== (* 2 (half x)) x)))`
)

// teamStore has a name at each level but proven, and one in each listing.
func teamStore(t *testing.T) *fixture {
	f, agent := newFixture(t), local("build-agent")
	f.setPolicy(`{"rules": [{"names": ["max2"], "require_authorship_separation": true},
		{"names": ["billing/*"], "require_proven": true}]}`)
	f.put(agent, ledger.StatusAccepted, `(data Light [] (Red) (Green)) (defn stop [] [] Light (Red))`)
	f.put(agent, ledger.StatusFalsified, half)
	f.put(agent, ledger.StatusBlocked, strings.ReplaceAll(half, "half", "billing/split"))
	f.put(agent, ledger.StatusPending, `(defn billing/keep [] [(x Int)] Int x (prop same [(x Int)] (== (billing/keep x) x)))`)
	f.put(agent, ledger.StatusRejected, `(defn broken [] [] Int true)`)
	must(f.store.As(keyHolder(1)).Propose(t.Context(), store.Submission{Source: maxSpec + strings.ReplaceAll(maxSpec, "max2", "larger")}))
	f.put(keyHolder(2), ledger.StatusAccepted, maxBody)
	return f
}

func TestOverview(t *testing.T) {
	f := teamStore(t)
	f.get("/").says("4 bound names, by guarantee.", "Blocked billing/splitblocked require_proven", "x = 1", "Waiting for proof billing/keep", "Proposed specs larger")
	for level, want := range map[string]string{"tested": "max2", "asserted": "stop", "falsified": "half", "datatype": "Light"} {
		page := f.get("/?level=" + level).says(level + "1")
		for _, name := range []string{"max2", "stop", "half", "Light"} {
			if listed := page.link(name) != ""; listed != (name == want) {
				t.Errorf("level %s lists %s: %v", level, name, listed)
			}
		}
	}
	f.get("/?q=+MAX").says("max2").lacks("half", "billing/split")
	f.get("/?q=nothing").says("No bound name matches")
	f.get("/?shelf=pending").says("billing/keep").lacks("billing/split")
	newFixture(t).get("/").says("No name is bound yet")
}

func TestDefinitionClaimsWhatExplainDoes(t *testing.T) {
	f := teamStore(t)
	view := must(f.store.View())
	for _, name := range []string{"max2", "half", "stop", "Light"} {
		f.get(nameLink(name)).says(must(view.Explain(name)).Limitations...)
	}
	f.get(nameLink("max2")).says("Two keys", "require_authorship_separation", "200 generated cases", "Not measured",
		"Established the spec. Signed by this key", "Established the body. Signed by this key")
	f.get(nameLink("half")).says("Counterexample x = 1", "build-agent self-reported",
		"Evidence unknown: that entry holds no signature by its author").lacks("Signed by", "unsigned")
	f.get(nameLink("Light")).says("Established the body").lacks("Established the spec")
	f.get(nameLink("larger")).says("unbound", "Proposed spec", "at-least-a").lacks("Established")
	attempt := f.get(nameLink("billing/keep")).says("unbound", "awaits proof").link("last submission")
	f.get(attempt).says("does not hold this version", "(defn billing/keep").lacks("Established")
}

func TestSurvivorsAndWaivers(t *testing.T) {
	f := teamStore(t)
	survivors := must(f.store.As(local("lead")).Mutate(t.Context(), store.Selection{Refs: []string{"max2"}}, 0))[0].Survivors
	mutant := survivors[0].Hash
	must(f.store.As(keyHolder(2)).Waive(t.Context(), "max2", mutant.String(), "my own word"))
	f.get(nameLink("max2")).says(mutant.Short(), survivors[0].Description, "my own word", "this waiver does not count").lacks("waived")
	must(f.store.As(keyHolder(1)).Waive(t.Context(), "max2", mutant.String(), "ties are equal"))
	f.get(nameLink("max2")).says("ties are equal", "1 more waived")
}

func TestSourceLinksToThePinnedVersion(t *testing.T) {
	f, agent := newFixture(t), local("agent")
	f.put(agent, ledger.StatusAccepted, `(data Light [] (Red) (Green)) (defn rate [] [] Int 5) (defn fee [] [] Int 1)
		(defn price [] [(light Light)] Int (match light ((Red) (rate)) ((Green) (let (fee Int (fee)) fee))))`)
	f.put(agent, ledger.StatusAccepted, `(defn rate [] [] Int 7)`)
	page := f.get(nameLink("price")).says("It pins a version of rate", "the name has moved on")
	f.get(page.link("rate")).says("Int 5", "does not hold this version any more")
	if got := page.link("Red"); got != nameLink("Light") {
		t.Errorf("a constructor links to %q", got)
	}
	if got := page.link("fee"); got != "" {
		t.Errorf("a word that is also a variable links to %q", got)
	}
}

func TestPagingMissesNothing(t *testing.T) {
	f := newFixture(t)
	const names, revisions = namesPerPage + 5, entriesPerPage + 5
	var source strings.Builder
	for i := range names {
		fmt.Fprintf(&source, "(defn f%03d [] [] Int 0)", i)
	}
	for i := range revisions {
		fmt.Fprintf(&source, "(defn busy [] [] Int %d)", i)
	}
	f.put(local("agent"), ledger.StatusAccepted, source.String())
	for _, c := range []struct {
		start, next, item string
		want              int
	}{
		{"/", "Next page", "/definition?name=f", names},
		{"/?level=asserted&q=f", "Next page", "/definition?name=f", names},
		{"/journal", "Older", "/journal/", 1 + names + revisions},
		{"/journal?name=busy", "Older", "/journal/", revisions},
	} {
		var found []string
		pages := 0
		for target := c.start; target != ""; pages++ {
			page := f.get(target)
			page.html, _, _ = strings.Cut(page.html, "<footer>")
			for _, a := range page.anchors() {
				if strings.HasPrefix(a.target, c.item) {
					found = append(found, a.target)
				}
			}
			target = page.link(c.next)
		}
		slices.Sort(found)
		if pages < 2 || len(found) != c.want || len(slices.Compact(found)) != c.want {
			t.Errorf("%s: %d items on %d pages, want %d different ones", c.start, len(found), pages, c.want)
		}
	}
	// However long ago the spec was established, the timeline reaches it.
	f.get(nameLink("busy")).says(fmt.Sprintf("Entry %d put", names+1), "Established the spec")
}

func TestEveryLinkWorksAndNothingIsWritten(t *testing.T) {
	f := teamStore(t)
	before := must(f.store.View()).Checkpoint()
	if pages := f.crawl(); uint64(len(pages)) < before.Seq {
		t.Errorf("links reach %d pages of a store with %d entries", len(pages), before.Seq)
	}
	if after := must(f.store.View()).Checkpoint(); after != before {
		t.Errorf("reading moved the journal from %v to %v", before, after)
	}
}

func TestStatusesAndHeaders(t *testing.T) {
	f := newFixture(t)
	for request, want := range map[string]int{
		"HEAD /":                   http.StatusOK,
		"GET /static/style.css":    http.StatusOK,
		"GET /journal?before=0":    http.StatusOK,
		"GET /journal?before=99":   http.StatusOK,
		"POST /":                   http.StatusMethodNotAllowed,
		"DELETE /journal/0":        http.StatusMethodNotAllowed,
		"GET /templates/":          http.StatusNotFound,
		"GET /static/":             http.StatusNotFound,
		"GET /definition":          http.StatusNotFound,
		"GET /definition?name=zip": http.StatusNotFound,
		"GET /journal/1":           http.StatusNotFound,
		"GET /journal/-1":          http.StatusBadRequest,
		"GET /journal?before=x":    http.StatusBadRequest,
		"GET /?level=great":        http.StatusBadRequest,
		"GET /?shelf=top":          http.StatusBadRequest,
	} {
		method, target, _ := strings.Cut(request, " ")
		response := f.request(method, target)
		if response.Code != want {
			t.Errorf("%s: status %d, want %d", request, response.Code, want)
		}
		if policy := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: content policy %q", request, policy)
		}
	}
}

func TestEmptyPromisesAreShown(t *testing.T) {
	f := newFixture(t)
	f.put(local("agent"), ledger.StatusAccepted, `(defn hollow [] [(x Int)] Int x (prop same [(x Int)] (== (hollow x) (hollow x))))
		(defn sample [] [(x Int)] Int x (prop one [] (== (sample 1) 1)))
		(defn partly [] [(x Int)] Int x (prop keeps [(x Int)] (== (partly x) x)) (prop never [(x Int)] (if (< x x) (== (partly x) 0) true)))`)
	f.get(nameLink("hollow")).says("no property constrains the result", "it promises nothing")
	f.get(nameLink("sample")).says("Examples only").lacks("generated cases")
	f.get(nameLink("partly")).says("1 of 2 vacuous")
	f.get("/?level=tested").says("partly", "1 vacuous").lacks("hollow", "sample")
	f.get("/?level=vacuous").says("hollow").lacks("partly", "sample")
}
