package gitdb

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The search of packed-refs must find what reading all of it does, whatever the
// lengths of the lines, with peeled tags among them, and in a file not marked sorted.
func TestSearchOfPackedRefs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	groups := []string{"refs/heads/", "refs/oath/", "refs/replace/", "refs/tags/"}
	for round := range 40 {
		want := map[string]ID{}
		for i := range random.IntN(300) {
			padding := strings.Repeat("x", random.IntN(1+round*5))
			want[fmt.Sprint(groups[random.IntN(len(groups))], random.IntN(500), padding)] = ID{1, byte(i)}
		}
		names, text := slices.Sorted(maps.Keys(want)), packedRefsHeader
		if round%8 == 7 {
			text = ""
			slices.Reverse(names)
		}
		for _, name := range names {
			if text += fmt.Sprintln(want[name], name); strings.HasPrefix(name, "refs/tags/") {
				text += fmt.Sprintf("^%s\n", ID{2})
			}
		}
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "packed-refs"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if id, err := ReadRef(dir, name); err != nil || id != want[name] {
				t.Fatalf("round %d: %s is %s, %v", round, name, id, err)
			}
			if _, err := ReadRef(dir, name+"y"); !errors.Is(err, ErrNoRef) {
				t.Fatalf("round %d: %sy: %v", round, name, err)
			}
		}
		for _, group := range groups {
			found, findErr := FindRefs(dir, group)
			listed, listErr := ListRefs(dir, group)
			if err := errors.Join(findErr, listErr); err != nil || !maps.Equal(found, listed) {
				t.Fatalf("round %d: found %d of the %d refs in %s, %v", round, len(found), len(listed), group, err)
			}
		}
	}
}
