package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"oath/gitjournal"
	"oath/guard/record"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

const (
	maxCalls = 50
	// callWindow is how many entries are read at a time, going back from the newest.
	callWindow = 400
	// searchReach is how many entries one page of a search looks through.
	searchReach = 20_000
)

// A callList is one page of a record's calls.
type callList struct {
	Query         string
	Groups        []callGroup
	Newest, Older string
	// Sealed says that some arguments could not be searched.
	Sealed bool
}

// A callGroup is the newest calls of one kind. More counts the others.
type callGroup struct {
	Title, Meaning string
	Calls          []callRow
	More           int
}

type callRow struct {
	*record.Call
	Title, Status, Tone string
	// Arguments are on one line, and empty if they cannot be decrypted.
	Arguments string
	Gist      string
	sealed    bool
}

func rowOfCall(call *record.Call) callRow {
	return callRow{
		Call: call, Title: record.Title(call.Server, call.Tool),
		Status: cmp.Or(string(call.Outcome), string(call.Stage)), Tone: cmp.Or(toneOf(call.Last().Kind), "pending"),
	}
}

// A callReader reads calls with their arguments.
type callReader struct {
	tip  *gitjournal.Snapshot
	keys record.Keyring
}

func (c callReader) row(call *record.Call) (callRow, error) {
	row := rowOfCall(call)
	arguments, err := c.keys.Arguments(c.tip, call.ID)
	if row.sealed = errors.Is(err, record.ErrSealed); row.sealed || err == nil && arguments == nil {
		return row, nil
	} else if err == nil {
		err = arguments.Compact()
	}
	row.Arguments, row.Gist = plaintext.JSON(string(arguments)), plaintext.Line(record.Gist(arguments))
	return row, err
}

// matches reports whether each word, in lower case, is somewhere in what the call's page says.
func (r callRow) matches(words []string) bool {
	parts := []string{r.ID, r.Title, r.Status, r.Arguments}
	for _, e := range r.Events {
		parts = append(parts, e.Person, e.Reason, e.Ground())
		if !e.Approver.IsZero() {
			parts = append(parts, e.Approver.String())
		}
	}
	text := strings.ToLower(strings.Join(append(parts, string(r.Last().Kind)), "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (s *site) calls(r *http.Request, now branch) (page, error) {
	keys, err := record.LocalKeyring(s.journal.Dir())
	if err != nil {
		return page{}, err
	}
	reader, query := callReader{now.tip, keys}, r.URL.Query()
	list, before := &callList{Query: strings.TrimSpace(query.Get("q"))}, now.tip.Head().Seq+1
	if query.Has("before") {
		seq, err := parseSeq(query.Get("before"))
		if err != nil {
			return page{}, err
		}
		before, list.Newest = min(before, seq), link("/", "q", list.Query)
	} else if list.Query == "" {
		if list.Groups, err = reader.unsettled(); err != nil {
			return page{}, err
		}
	}
	err = reader.page(r.Context(), list, before)
	list.Groups = slices.DeleteFunc(list.Groups, func(g callGroup) bool { return len(g.Calls) == 0 })
	return page{template: "calls.html", Title: "Held calls", Tab: "/", Content: list}, err
}

// unsettled returns the calls that someone should look at, however old they are.
func (c callReader) unsettled() ([]callGroup, error) {
	doubts, doubtsErr := record.UnknownCalls(c.tip)
	open, openErr := record.OpenCalls(c.tip)
	if err := cmp.Or(doubtsErr, openErr); err != nil {
		return nil, err
	}
	groups := []callGroup{
		{Title: "May have run", Meaning: "Sent with no outcome, and no identical call has completed since."},
		{Title: "Open", Meaning: "Held or under way, when the guard last wrote."},
	}
	for i, calls := range [][]*record.Call{doubts, open} {
		slices.SortFunc(calls, func(a, b *record.Call) int { return cmp.Compare(b.Last().Seq, a.Last().Seq) })
		groups[i].More = max(0, len(calls)-maxCalls)
		for _, call := range calls[:len(calls)-groups[i].More] {
			row, err := c.row(call)
			if err != nil {
				return nil, err
			}
			groups[i].Calls = append(groups[i].Calls, row)
		}
	}
	return groups, nil
}

// page adds to the list the newest calls before an entry that match its query.
func (c callReader) page(ctx context.Context, list *callList, before uint64) error {
	group, words := callGroup{Title: "All calls", Meaning: "Newest first."}, strings.Fields(strings.ToLower(list.Query))
	if len(words) > 0 {
		group.Title = "Matching calls"
	}
	defer func() { list.Groups = append(list.Groups, group) }()
	for floor := before - min(before, searchReach); before > floor; {
		from := before - min(before, callWindow)
		calls, err := record.Calls(c.tip, from, before-1)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, call := range slices.Backward(calls) {
			row, err := c.row(call)
			if err != nil {
				return err
			}
			if list.Sealed = list.Sealed || row.sealed; !row.matches(words) {
				continue
			}
			if len(group.Calls) == maxCalls {
				list.Older = link("/", "q", list.Query, "before", fmt.Sprint(call.Events[0].Seq+1))
				return nil
			}
			group.Calls = append(group.Calls, row)
		}
		before = from
	}
	if before > 0 {
		list.Older = link("/", "q", list.Query, "before", fmt.Sprint(before))
	}
	return nil
}

func summarizeGuardEvent(entry *gitjournal.Entry, r *row) error {
	if entry.Own() {
		return nil
	}
	event, err := record.EventOf(entry)
	if err != nil {
		return err
	}
	r.Call, r.Action, r.By = event.Call, event.Call, authorOf(event.Person, principal.Local)
	r.About = strings.TrimPrefix(entry.Subject, string(event.Kind)+" "+event.Call+" ")
	r.Status, r.Tone = strings.ReplaceAll(entry.Kind, "_", " "), toneOf(event.Kind)
	return nil
}

// toneOf gives an event the colour of the like status in a store.
func toneOf(kind record.Kind) string {
	switch kind {
	case record.Executed:
		return "accepted"
	case record.RefusedByHuman, record.RefusedByGuard, record.Expired:
		return "asserted"
	case record.Failed, record.Unknown, record.WrongCode, record.WrongKey:
		return "rejected"
	}
	return ""
}
