// Package web serves read-only pages about a store or a guard's record.
//
// A page is a struct, built from one verified snapshot of the journal, and a template.
// It runs no test or proof, commits nothing, and bounds each of its lists. Names
// travel in the query, never in the path, where "/" and ".." have a meaning. The
// pages have no script, and their policy lets them load only their own style sheet.
package web

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"oath/gitjournal"
	"oath/guard/record"
	"oath/policy/plaintext"
	"oath/store"
)

//go:embed templates static
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(helpers()).ParseFS(files, "templates/*.html"))
})

const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A site is the pages of one journal.
type site struct {
	journal  *gitjournal.Journal
	store    *store.Store // nil for a guard's record, and where no entry verifies
	isRecord bool
	// summarize reads what is particular to the journal's kind of entry.
	summarize func(*gitjournal.Entry, *row) error
}

// New returns the pages of a store. It authenticates nobody.
func New(st *store.Store) http.Handler {
	s := &site{journal: st.Journal(), store: st, summarize: summarizeStoreEntry}
	return s.handler(map[string]builder{"/{$}": s.overview, "/definition": s.definition, "/compare": s.compare, "/approval/{seq}": s.approval})
}

// NewRecord returns the pages of a guard's record. It authenticates nobody.
func NewRecord(journal *gitjournal.Journal) http.Handler {
	s := &site{journal: journal, isRecord: true, summarize: summarizeGuardEvent}
	return s.handler(map[string]builder{"/{$}": s.calls, "/calls/{id}": s.call})
}

// A builder makes the page that a request asks for.
type builder func(r *http.Request, now branch) (page, error)

// A branch is the journal as a request came.
type branch struct {
	// tip is the last entry that verifies. Only the journal's own pages are built without one.
	tip *gitjournal.Snapshot
	// tampering is nil if no commit comes after tip.
	tampering *gitjournal.Tampering
}

func (s *site) branch() (now branch, err error) {
	if now.tampering, err = s.journal.Tampering(); err != nil {
		return branch{}, err
	} else if now.tampering != nil {
		now.tip = now.tampering.Sound
		return now, nil
	}
	now.tip, err = s.journal.Tip()
	return now, err
}

// span returns the first and the last place that has a page.
func (b branch) span() (first, last uint64) {
	switch {
	case b.tampering == nil:
		return 0, b.tip.Head().Seq
	case b.tip == nil:
		return b.tampering.First, b.tampering.Last
	}
	return 0, b.tampering.Last
}

func (b branch) isSuspect(seq uint64) bool { return b.tampering != nil && seq >= b.tampering.First }

// A page is a template and what to fill it with.
type page struct {
	template string
	status   int // 0 means OK
	Title    string
	// Search is the text in the header's search box.
	Search string
	// Tab is the path of the link in the header that the page belongs under.
	Tab     string
	Content any

	// Head is the journal's last entry that verifies, if there is one.
	Head      *gitjournal.Entry
	Tampering *gitjournal.Tampering
	IsRecord  bool
}

func (s *site) handler(pages map[string]builder) http.Handler {
	pages["/journal"], pages["/journal/{seq}"], pages["/"] = s.entries, s.entry, missing
	mux := http.NewServeMux()
	for pattern, build := range pages {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, build) })
	}
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "private, no-cache")
		mux.ServeHTTP(w, r)
	})
}

func (s *site) serve(w http.ResponseWriter, r *http.Request, build builder) {
	var p page
	now, err := s.branch()
	if err == nil && now.tip == nil && !strings.HasPrefix(r.URL.Path, "/journal") {
		build = s.entries
	}
	if err == nil {
		p, err = build(r, now)
	}
	status := cmp.Or(p.status, statusOf(err))
	if err != nil {
		p = page{template: "error.html", Title: http.StatusText(status), Content: err.Error()}
	}
	if p.IsRecord, p.Tampering = s.isRecord, now.tampering; now.tip != nil {
		p.Head = now.tip.Head()
	}
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, p.template, p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// The template has escaped markup. Spelling out hidden characters on the whole
	// page leaves no field that could be forgotten.
	_, _ = io.WriteString(w, plaintext.Block(html.String())) // a client that left needs no answer
}

// badQuery says that a URL asks for something that makes no sense.
type badQuery string

func (e badQuery) Error() string { return string(e) }

func statusOf(err error) int {
	var notFound *store.NotFoundError
	switch {
	case err == nil:
		return http.StatusOK
	case errors.As(err, &notFound), errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound
	case errors.As(err, new(badQuery)):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func missing(r *http.Request, _ branch) (page, error) {
	return page{}, &store.NotFoundError{Message: fmt.Sprintf("there is no page at %.140q", r.URL.Path)}
}

func parseSeq(text string) (uint64, error) {
	seq, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, badQuery(fmt.Sprintf("%.40q is not the number of an entry", text))
	}
	return seq, nil
}

// link returns path with a query of the given keys and values, less the empty ones.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// Open returns the pages of the store or the guard's record in dir, and what to
// close after them. Of a history that does not verify, they show the state before
// the first fault, and mark the commits from there on.
func Open(ctx context.Context, dir string, logger *slog.Logger) (http.Handler, io.Closer, error) {
	journal, err := gitjournal.Open(dir, gitjournal.Options{SoundPart: true, Logger: logger})
	if err != nil {
		return nil, nil, err
	}
	tip, err := journal.Tip()
	if _, nothingIsSound := errors.AsType[*gitjournal.Tampering](err); nothingIsSound {
		s := &site{journal: journal, summarize: func(*gitjournal.Entry, *row) error { return nil }}
		return s.handler(map[string]builder{"/{$}": s.entries}), journal, nil
	} else if err != nil {
		return nil, nil, errors.Join(err, journal.Close())
	}
	if isRecord(tip) {
		return NewRecord(journal), journal, nil
	}
	st, err := store.FromJournal(journal, logger)
	if err != nil {
		return nil, nil, err
	}
	// Indexing the names now keeps the first page of a large store quick. If that
	// fails, the overview says why, and the journal's pages still show the damage.
	if view, err := st.View(); err == nil {
		_, _, _ = view.CountLevels(ctx)
	}
	return New(st), st, nil
}

func isRecord(tip *gitjournal.Snapshot) bool {
	if first, err := tip.At(0); err == nil {
		return first.Head().Field("Label") == record.Label
	}
	_, err := record.EventOf(tip.Head())
	return err == nil
}
