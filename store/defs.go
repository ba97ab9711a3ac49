package store

import (
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/store/lang/check"
	"oath/store/lang/core"
)

// The cache keeps many small definitions and few large ones, which bounds its memory.
const (
	largeDefBytes = 4 << 10
	smallDefsKept = 4096
	largeDefsKept = 32
	textsKept     = 256
)

// defs is the store's core.Source. A hash means the same in every state, so one
// cache serves all views. An object is trusted because it passes the gate when
// it is loaded, not because it is in the repository.
type defs struct {
	store        *Store
	small, large *lru.Cache[core.Hash, core.Def]
	// texts are sources of bindings that have been elaborated. Readers share them.
	texts *lru.Cache[core.Hash, *readable]

	mu sync.RWMutex
	// staged holds definitions that are being analysed and are not stored yet.
	staged map[core.Hash]stagedDef
}

type stagedDef struct {
	def     core.Def
	holders int
}

func newDefs(s *Store) *defs {
	// New fails only for a size that is not positive.
	small, _ := lru.New[core.Hash, core.Def](smallDefsKept)
	large, _ := lru.New[core.Hash, core.Def](largeDefsKept)
	texts, _ := lru.New[core.Hash, *readable](textsKept)
	return &defs{store: s, texts: texts, small: small, large: large, staged: map[core.Hash]stagedDef{}}
}

// Def implements core.Source.
func (d *defs) Def(h core.Hash) (core.Def, error) {
	if def, ok := d.cached(h); ok {
		return def, nil
	}
	view, err := d.store.View()
	if err != nil {
		return nil, err
	}
	return d.load(view, h)
}

func (d *defs) cached(h core.Hash) (core.Def, bool) {
	if def, ok := d.small.Get(h); ok {
		return def, true
	}
	if def, ok := d.large.Get(h); ok {
		return def, true
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	staged, ok := d.staged[h]
	return staged.def, ok
}

func (d *defs) load(view *View, h core.Hash) (core.Def, error) {
	def, err := view.stored(h)
	if err != nil {
		return nil, err
	}
	if err := check.Def(view, def); err != nil {
		return nil, fmt.Errorf("the stored object %s does not typecheck: %w", h, err)
	}
	if len(core.Encode(def)) < largeDefBytes {
		d.small.Add(h, def)
	} else {
		d.large.Add(h, def)
	}
	return def, nil
}

// stage makes definitions that passed the gate visible until it is closed.
type stage struct {
	defs *defs
	held []core.Hash
}

func (d *defs) newStage() *stage { return &stage{defs: d} }

func (s *stage) add(h core.Hash, def core.Def) {
	s.defs.mu.Lock()
	defer s.defs.mu.Unlock()
	s.defs.staged[h] = stagedDef{def, s.defs.staged[h].holders + 1}
	s.held = append(s.held, h)
}

// admit stages a definition that comes from outside, if it passes the gate.
func (s *stage) admit(def core.Def) error {
	h := core.HashOf(def)
	if err := check.Def(s.defs, def); err != nil {
		return fmt.Errorf("object %s does not typecheck: %w", h.Short(), err)
	}
	s.add(h, def)
	return nil
}

func (s *stage) close() {
	s.defs.mu.Lock()
	defer s.defs.mu.Unlock()
	for _, h := range s.held {
		if staged := s.defs.staged[h]; staged.holders > 1 {
			s.defs.staged[h] = stagedDef{staged.def, staged.holders - 1}
		} else {
			delete(s.defs.staged, h)
		}
	}
}
