package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"oath/store"
	"oath/store/ledger"
)

const (
	namesPerPage   = 100
	listingPreview = 4
)

type overview struct {
	store.ListQuery
	Tallies []tally
	Total   int
	// Sections are the listings that are not empty. A page about one listing has only that.
	Sections []section
	Names    []store.Listed
	// Next is the link to the following page, if there is one.
	Next string
}

// A tally counts the names at one level. Start and Share place it on a bar, in percent.
type tally struct {
	Level        ledger.Level
	Meaning      string
	Count        int
	Start, Share float64
}

type section struct {
	store.Listing
	Title string
	Items []store.Listed
	More  bool
}

func levels() []tally {
	return []tally{
		{Level: ledger.Proven, Meaning: "by checked proofs"},
		{Level: ledger.Tested, Meaning: "on generated inputs"},
		{Level: ledger.Examples, Meaning: "no general property"},
		{Level: ledger.Vacuous, Meaning: "promises nothing"},
		{Level: ledger.Asserted, Meaning: "only the type is sure"},
		{Level: ledger.Falsified, Meaning: "has a counterexample"},
		{Level: datatype, Meaning: "makes no promise"},
	}
}

func sections() []section {
	return []section{
		{Listing: store.Awaiting, Title: "Awaiting approval"},
		{Listing: store.Blocked, Title: "Blocked"},
		{Listing: store.Pending, Title: "Waiting for proof"},
		{Listing: store.Proposals, Title: "Proposed specs"},
		{Listing: store.Stale, Title: "Stale pins"},
	}
}

func (s *site) overview(r *http.Request, _ branch) (page, error) {
	query := r.URL.Query()
	o := &overview{Tallies: levels(), ListQuery: store.ListQuery{
		Contains: strings.TrimSpace(query.Get("q")), Level: ledger.Level(query.Get("level")),
		Listing: store.Listing(query.Get("shelf")), After: query.Get("after"), Limit: namesPerPage,
	}}
	if o.Level != "" && !slices.ContainsFunc(o.Tallies, func(t tally) bool { return t.Level == o.Level }) {
		return page{}, badQuery(fmt.Sprintf("%.40q is not a level", o.Level))
	}
	view, err := s.store.View()
	if err != nil {
		return page{}, err
	}
	fill := o.fillNames
	if o.Listing != store.Bound {
		fill = o.fillOneListing
	}
	next, err := fill(r.Context(), view)
	if next != "" {
		o.Next = link("/", "q", o.Contains, "level", string(o.Level), "shelf", string(o.Listing), "after", next)
	}
	return page{template: "overview.html", Title: "Definitions", Search: o.Contains, Tab: "/", Content: o}, err
}

func (o *overview) fillOneListing(ctx context.Context, view *store.View) (next string, err error) {
	o.Sections = slices.DeleteFunc(sections(), func(s section) bool { return s.Listing != o.Listing })
	if len(o.Sections) == 0 {
		return "", badQuery(fmt.Sprintf("%.40q is not a listing", o.Listing))
	}
	o.Sections[0].Items, next, err = view.List(ctx, o.ListQuery)
	return next, err
}

func (o *overview) fillNames(ctx context.Context, view *store.View) (next string, err error) {
	if err := o.count(ctx, view); err != nil {
		return "", err
	}
	if o.Level == "" && o.After == "" {
		if err := o.previewListings(ctx, view); err != nil {
			return "", err
		}
	}
	if o.Level != ledger.Asserted && o.Level != datatype {
		o.Names, next, err = view.List(ctx, o.ListQuery)
		return next, err
	}
	// The store lists datatypes as asserted. It answers from memory.
	both, _, err := view.List(ctx, store.ListQuery{Contains: o.Contains, Level: ledger.Asserted, After: o.After})
	o.Names = slices.DeleteFunc(both, func(item store.Listed) bool { return shownLevel(item.Kind, item.Level) != o.Level })
	if len(o.Names) > o.Limit {
		o.Names, next = o.Names[:o.Limit], o.Names[o.Limit-1].Name
	}
	return next, err
}

func (o *overview) count(ctx context.Context, view *store.View) error {
	counts, datatypes, err := view.CountLevels(ctx)
	if err != nil {
		return err
	}
	counts[datatype] = datatypes
	for _, n := range counts {
		o.Total += n
	}
	start := 0.0
	for i := range o.Tallies {
		t := &o.Tallies[i]
		t.Count, t.Start = counts[t.Level], start
		t.Share = 100 * float64(t.Count) / float64(max(o.Total, 1))
		start += t.Share
	}
	return nil
}

func (o *overview) previewListings(ctx context.Context, view *store.View) error {
	for _, s := range sections() {
		if s.Listing == store.Stale {
			continue // To find that none is stale takes reading every name.
		}
		items, next, err := view.List(ctx, store.ListQuery{Listing: s.Listing, Contains: o.Contains, Limit: listingPreview})
		if err != nil {
			return err
		}
		if s.Items, s.More = items[:min(len(items), listingPreview)], next != "" || len(items) > listingPreview; len(items) > 0 {
			o.Sections = append(o.Sections, s)
		}
	}
	return nil
}
