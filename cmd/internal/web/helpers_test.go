package web

import (
	"crypto/ed25519"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"oath/policy/principal"
	"oath/store"
	"oath/store/ledger"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fixture is a store, and a reader of its pages.
type fixture struct {
	reader
	dir   string
	store *store.Store
}

func newFixture(t testing.TB) *fixture {
	dir := filepath.Join(t.TempDir(), "store.git")
	return fixtureOf(t, dir, must(store.Create(dir, store.Options{})))
}

func fixtureOf(t testing.TB, dir string, st *store.Store) *fixture {
	t.Cleanup(func() {
		if err := st.Close(); err != nil {
			t.Error(err)
		}
	})
	return &fixture{reader{t, New(st)}, dir, st}
}

func local(name string) store.Caller {
	return store.Caller{Principal: must(principal.FromAuthor(name))}
}

func keyHolder(seed byte) store.Caller {
	signer := principal.NewSigner(ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize)))
	return store.Caller{Principal: principal.FromKey(signer.Key()), Signer: signer}
}

// put requires that the last definition of source ends with the given status.
func (f *fixture) put(by store.Caller, want ledger.Status, source string) {
	f.t.Helper()
	reports := must(f.store.As(by).Put(f.t.Context(), store.Submission{Source: source}))
	last := reports[len(reports)-1]
	if last.Status != want {
		f.t.Fatalf("%s is %s, want %s: %s", last.Name, last.Status, want, last.Error)
	}
}

func (f *fixture) setPolicy(text string) {
	if err := os.WriteFile(store.PolicyFile(f.dir), []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

type reader struct {
	t     testing.TB
	pages http.Handler
}

func (r reader) request(method, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.pages.ServeHTTP(response, httptest.NewRequest(method, target, nil))
	return response
}

func (r reader) get(target string) document {
	r.t.Helper()
	response := r.request(http.MethodGet, target)
	if response.Code != http.StatusOK {
		r.t.Fatalf("GET %s: status %d\n%s", target, response.Code, response.Body)
	}
	return document{r.t, response.Body.String()}
}

// crawl returns every page that links lead to, by its URL.
func (r reader) crawl() map[string]document {
	r.t.Helper()
	pages := map[string]document{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; seen {
			continue
		}
		pages[queue[0]] = r.get(queue[0])
		for _, a := range pages[queue[0]].anchors() {
			queue = append(queue, a.target)
		}
	}
	return pages
}

type document struct {
	t    testing.TB
	html string
}

var (
	tagPattern    = regexp.MustCompile(`<[^>]*>`)
	anchorPattern = regexp.MustCompile(`(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>`)
)

func textOf(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tagPattern.ReplaceAllString(markup, ""))), " ")
}

type anchor struct{ target, text string }

func (d document) anchors() (anchors []anchor) {
	for _, match := range anchorPattern.FindAllStringSubmatch(d.html, -1) {
		anchors = append(anchors, anchor{html.UnescapeString(match[1]), textOf(match[2])})
	}
	return anchors
}

// link returns where the first link with that text leads, or "".
func (d document) link(text string) string {
	for _, a := range d.anchors() {
		if a.text == text {
			return a.target
		}
	}
	return ""
}

func (d document) says(phrases ...string) document {
	d.t.Helper()
	d.expect(true, phrases)
	return d
}

func (d document) lacks(phrases ...string) {
	d.t.Helper()
	d.expect(false, phrases)
}

func (d document) expect(want bool, phrases []string) {
	d.t.Helper()
	text := textOf(d.html)
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) != want {
			d.t.Errorf("the page has %q: %v, want %v\n%s", phrase, !want, want, text)
		}
	}
}
