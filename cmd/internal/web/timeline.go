package web

import (
	"cmp"
	"slices"

	"oath/store"
)

const recentEntries = 5

// A timeline is a name's newest entries and those that established the spec and
// the body, newest first. Beside them run two rails, one for each of the two.
type timeline []timelineRow

type timelineRow struct {
	store.Event
	Rails []rail
}

// A rail is the stretch of the spec's or the body's line beside one timelineRow.
type rail struct {
	Part string
	X    int
	// Established is the evidence, if this timelineRow is where the line starts.
	Established *store.Lineage
	// Holds says that the line has started, and still stands.
	Holds bool
}

func timelineOf(view *store.View, p *profile) (timeline, error) {
	events, _, err := view.Log(store.LogQuery{Name: p.Name, Limit: recentEntries})
	if err != nil {
		return nil, err
	}
	lines := linesOf(p.Explanation)
	for _, line := range lines {
		seq := line.Established.Seq
		if slices.ContainsFunc(events, func(e store.Event) bool { return e.Seq == seq }) {
			continue
		}
		entry, err := view.Entry(seq)
		if err != nil {
			return nil, err
		}
		events = append(events, entry.Event)
	}
	slices.SortFunc(events, func(a, b store.Event) int { return cmp.Compare(b.Seq, a.Seq) })
	t := make(timeline, len(events))
	for i, event := range events {
		t[i] = timelineRow{Event: event, Rails: slices.Clone(lines)}
		for j := range lines {
			r := &t[i].Rails[j]
			if r.Holds = r.Holds && event.Seq >= r.Established.Seq; event.Seq != r.Established.Seq {
				r.Established = nil
			}
		}
	}
	return t, nil
}

// linesOf returns the rails at their start. Only what Explain claims is drawn.
func linesOf(e *store.Explanation) []rail {
	if e == nil || e.Revision == 0 { // A version that waits has established nothing yet.
		return nil
	}
	lines := []rail{
		{Part: "spec", X: 12, Established: &e.Provenance.SpecLineage, Holds: e.Bound},
		{Part: "body", X: 36, Established: &e.Provenance.BodyLineage, Holds: e.Bound},
	}
	return slices.DeleteFunc(lines, func(r rail) bool {
		return r.Established.Seq == 0 || r.Part == "spec" && shownLevel(e.Kind, e.Level) == datatype
	})
}
