package proptest

import (
	"testing"

	"oath/store/lang/core"
)

func TestEveryFunctionHasCasesOfItsOwn(t *testing.T) {
	for height, want := range map[int]int{0: Cases + 1, 32: Cases + 1, 48: Cases / 2, 5000: leastOwnCases} {
		seed := func(h core.Hash, c int) uint64 {
			return (&tester{suite: &suite{seed: h, height: height, version: Version}}).caseSeed(c)
		}
		own := 0
		for c := range Cases + 1 { // The last is the second pass's.
			if seed(core.Hash{1}, c) != seed(core.Hash{2}, c) {
				own++
			}
		}
		if own != want {
			t.Errorf("at height %d, %d seeds depend on the hash, not %d", height, own, want)
		}
	}
}
