package store

import (
	"slices"
	"testing"
)

func TestARepeatedNameIsWorkedOnOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.put(local("a"), defn("f", "x")).are(accepted)
	session := b.As(local("a"))
	wantEqual(t, "the results", len(must(session.Verify(t.Context(), Selection{Refs: []string{"f", "f"}}))), 1)
	_, err := session.Cross(t.Context(), "f", "f", false)
	wantError(t, err, "the same object")
	_, err = b.view().Context(t.Context(), slices.Repeat([]string{"f"}, maxRefs+1), 0)
	wantError(t, err, "at most 10000")
}
