package web

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"oath/policy/plaintext"
	"oath/store"
)

// A comparison is a form for two references, and how what they stand for differs.
type comparison struct {
	FromRef, ToRef string
	// Problem says why a reference stands for nothing.
	Problem string
	Sides   []*store.Explanation
	Parts   []part
}

// A part is the change to a spec or to a body.
type part struct {
	Title string
	// Changed says that the meaning differs. Lines may differ without it, in names alone.
	Changed bool
	Lines   []diffLine
	// More counts the lines that are left out.
	More int
}

func (s *site) compare(r *http.Request, _ branch) (page, error) {
	query := r.URL.Query()
	c := &comparison{FromRef: strings.TrimSpace(query.Get("from")), ToRef: strings.TrimSpace(query.Get("to"))}
	p := page{template: "compare.html", Title: "Compare", Tab: "/", Content: c}
	view, err := s.store.View()
	if err != nil || c.FromRef == "" {
		return p, err
	}
	if err = c.fill(view); errors.As(err, new(*store.NotFoundError)) {
		// The form stays, so that a slip can be corrected.
		c.Problem, p.status = err.Error(), http.StatusNotFound
		return p, nil
	}
	return p, err
}

func (c *comparison) fill(view *store.View) error {
	difference, err := view.Diff(c.FromRef, c.ToRef)
	if err != nil {
		return err
	}
	// A revision says more than a hash, which two meanings of a datatype may share.
	from := c.FromRef
	if c.ToRef == "" {
		from = versionRef(difference.From.Name, difference.From.Hash)
	}
	for _, ref := range []string{from, cmp.Or(c.ToRef, difference.To.Name)} {
		side, err := view.Explain(ref)
		if err != nil {
			return err
		}
		c.Sides = append(c.Sides, side)
	}
	c.Parts = partsOf(difference)
	return nil
}

func partsOf(d *store.Difference) []part {
	return []part{partOf("Spec", d.SpecChanged, d.Spec), partOf("Body", d.BodyChanged, d.Body)}
}

// partOf reads the text of plaintext.Diff.
func partOf(title string, changed bool, diff string) part {
	p := part{Title: title, Changed: changed}
	for line := range strings.Lines(diff) {
		if len(p.Lines) == maxDiffLines {
			p.More++
			continue
		}
		p.Lines = append(p.Lines, diffLineOf(plaintext.DiffLine{Op: plaintext.DiffOp(line[0]), Text: strings.TrimSuffix(line[1:], "\n")}))
	}
	return p
}

// maxMoves bounds the moves on one page. An update may ask for thousands at once.
const maxMoves = 50

// An approval is a move that awaits people's signatures, and those that are made with it.
type approval struct {
	Seq       uint64
	Moves     []move
	MoreMoves int
}

type move struct {
	store.Review
	Parts []part
}

func (s *site) approval(r *http.Request, _ branch) (page, error) {
	seq, err := parseSeq(r.PathValue("seq"))
	if err != nil {
		return page{}, err
	}
	view, err := s.store.View()
	if err != nil {
		return page{}, err
	}
	reviews, err := view.Review(r.Context(), []string{strconv.FormatUint(seq, 10)})
	if err != nil {
		return page{}, err
	}
	a := &approval{Seq: seq}
	for _, review := range firstOf(reviews, maxMoves, func(review store.Review) bool { return review.Seq == seq }) {
		a.Moves = append(a.Moves, move{review, partsOf(review.Difference)})
	}
	a.MoreMoves = len(reviews) - len(a.Moves)
	return page{template: "approval.html", Title: "Awaiting approval", Tab: "/", Content: a}, nil
}
