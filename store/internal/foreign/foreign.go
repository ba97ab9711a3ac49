// Package foreign reads the formats of the reference implementation: a [Bundle], which it also writes,
// and a whole [Store].
//
// Reading checks only that the files are intact. They hold bytes, names and claimed verdicts. An [Importer]
// typechecks the bytes and writes them as source. The caller must compute every verdict again.
package foreign

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// Objects are definitions from elsewhere, not yet typechecked, and their authors' names.
type Objects struct {
	Defs    core.Defs
	Namings map[core.Hash]syntax.Naming
}

func newObjects() Objects { return Objects{core.Defs{}, map[core.Hash]syntax.Naming{}} }

// add takes the bytes of the file <hash>.bin.
func (o Objects) add(file string, data []byte) (core.Hash, error) {
	h, err := core.ParseHash(strings.TrimSuffix(file, ".bin"))
	if err != nil {
		return h, fmt.Errorf("objects/%.80s: %w", file, err)
	}
	if sha256.Sum256(data) != h {
		return h, fmt.Errorf("objects/%s is damaged: its bytes have another hash", file)
	}
	if o.Defs[h], err = core.Decode(data); err != nil {
		return h, fmt.Errorf("objects/%s: %w", file, err)
	}
	return h, nil
}
