package web

import (
	"net/http"
	"strings"
	"testing"

	"oath/store/ledger"
)

func TestALinkByHashKeepsItsName(t *testing.T) {
	f := newFixture(t)
	f.put(local("ann"), ledger.StatusAccepted, `(defn tax [] [] Int 5)`)
	f.put(local("bob"), ledger.StatusAccepted, `(defn vat [] [] Int 5) (defn price [] [] Int (+ 1 (vat)))`)
	f.put(local("cy"), ledger.StatusAccepted, `(defn vat [] [] Int 7)`)
	h := must(must(f.store.View()).Explain("tax")).Hash
	for _, target := range []string{f.get(nameLink("price")).link("vat"), f.get(nameLink("vat")).link(h.Short()[:8]), f.get("/journal/2").link(h.Short())} {
		f.get(target).says("(defn vat [] [] Int 5)", "vat does not hold this version any more", "bob").lacks("(defn tax", "ann self-reported")
	}
}

func TestCallersAndStalePins(t *testing.T) {
	f, agent := newFixture(t), local("agent")
	f.put(agent, ledger.StatusAccepted, `(defn rate [] [] Int 5) (defn old-price [] [] Int (+ 1 (rate)))`)
	f.put(agent, ledger.StatusAccepted, `(defn rate [] [] Int 7) (defn new-price [] [] Int (+ 2 (rate)))`)
	f.get(nameLink("rate")).says("Used by", "old-price stale", "new-price").lacks("new-price stale")
	f.get(nameLink("rate@1")).says("old-price").lacks("new-price")
	f.get(nameLink("new-price")).lacks("Stale pins", "Used by")
	f.get(f.get(nameLink("old-price")).says("Stale pins").link("what changed")).says("Body changed", "− 5)", "+ 7)")
	f.get(f.get("/").link("Names with stale pins")).says("old-price", "rate").lacks("new-price")
	f.crawl()
}

func TestCompareKeepsSpecAndBodyApart(t *testing.T) {
	f := newFixture(t)
	f.put(local("ann"), ledger.StatusAccepted, maxBody)
	f.put(local("bob"), ledger.StatusAccepted, strings.Replace(maxBody, "(< a b)", "(<= a b)", 1))
	f.put(local("cy"), ledger.StatusAccepted, strings.NewReplacer("max2", "larger", "(<= a (", "(<= b (").Replace(maxBody))
	f.get(f.get(nameLink("max2")).link("compare")).says("Spec unchanged", "Body changed", "Body by ann", "Body by bob")
	f.get(link("/compare", "from", "max2")).says("Revision 1", "Revision 2", "Body changed")
	f.get(link("/compare", "from", "max2@1", "to", "larger")).says("Spec changed", "Body only names differ")
	f.get("/compare").lacks("Spec")
	if got := f.request(http.MethodGet, link("/compare", "from", "max2@9")); got.Code != http.StatusNotFound || !strings.Contains(got.Body.String(), `value="max2@9"`) {
		t.Errorf("status %d, and want 404 with the form:\n%s", got.Code, got.Body)
	}
}

func TestReasonsAreShownWhole(t *testing.T) {
	f := newFixture(t)
	f.setPolicy(`{"rules": [{"names": ["*"], "require_authorship_separation": true, "min_mutation_score": 1, "require_proven": true}]}`)
	f.put(local("agent"), ledger.StatusBlocked, half)
	note := must(must(f.store.View()).NameStatus("half")).Attempt.Note
	if len(note) < 300 {
		t.Fatalf("the reason is too short to tell: %s", note)
	}
	for _, target := range []string{"/", nameLink("half")} {
		f.get(target).says(strings.Join(strings.Fields(note), " "))
	}
}

func TestSearchIgnoresCaseAndFormAndKeepsItsText(t *testing.T) {
	f := newFixture(t)
	f.put(local("agent"), ledger.StatusAccepted, `(defn café [] [] Int 1) (defn straße [] [] Int 2) (defn οδός [] [] Int 3)`)
	for query, want := range map[string]string{"CAFE\u0301": "café", "ｃａｆ": "café", "STRASSE": "straße", "ΟΔΌΣ": "οδός"} {
		page := f.get(link("/", "q", query))
		if page.link(want) == "" || !strings.Contains(page.html, `value="`+query+`"`) {
			t.Errorf("a search for %q lacks %s or its own text", query, want)
		}
	}
}
