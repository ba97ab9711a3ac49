// Package defs loads stored definitions, as terms and as source.
//
// It checks all that it reads from the repository. A term is typechecked when the [Cache] first loads
// it, and a [Text] is made only if its source elaborates to the recorded hash. A [Reader] does both in
// one state of the store, and is the syntax.Scope of source that is submitted in that state.
package defs

import (
	"fmt"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/gitjournal"
	"oath/store/internal/check"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// The cache keeps many small definitions and few large ones, which bounds its memory.
const (
	largeDefBytes = 4 << 10
	smallDefsKept = 4096
	largeDefsKept = 32
	textsKept     = 256
)

// Cache is a store's core.Source. A hash means the same in every state, so one
// cache serves all readers.
type Cache struct {
	journal      *gitjournal.Journal
	reached      atomic.Pointer[history.Snapshot]
	names        func(history.Snapshot) []string
	small, large *lru.Cache[core.Hash, core.Def]
	// texts are sources of bindings that have been elaborated. Readers share them.
	texts *lru.Cache[core.Hash, *Text]
	// oldDatatypes caches the results of OldDatatypes, by entry.
	oldDatatypes *lru.Cache[uint64, syntax.Datatypes]

	mu sync.RWMutex
	// staged holds definitions that are being analysed and are not stored yet.
	staged map[core.Hash]stagedDef
}

type stagedDef struct {
	def     core.Def
	holders int
}

// NewCache returns an empty cache of the definitions in journal, which may be
// nil. An error suggests a spelling from what names returns.
func NewCache(journal *gitjournal.Journal, names func(history.Snapshot) []string) *Cache {
	// New fails only for a size that is not positive.
	small, _ := lru.New[core.Hash, core.Def](smallDefsKept)
	large, _ := lru.New[core.Hash, core.Def](largeDefsKept)
	texts, _ := lru.New[core.Hash, *Text](textsKept)
	oldDatatypes, _ := lru.New[uint64, syntax.Datatypes](smallDefsKept)
	return &Cache{journal: journal, names: names, small: small, large: large, texts: texts, oldDatatypes: oldDatatypes, staged: map[core.Hash]stagedDef{}}
}

// Def implements core.Source, at the journal's tip.
func (c *Cache) Def(h core.Hash) (core.Def, error) {
	if def, ok := c.cached(h); ok {
		return def, nil
	}
	if reached := c.reached.Load(); reached != nil {
		return c.In(*reached).Def(h)
	}
	tip, err := history.Tip(c.journal)
	if err != nil {
		return nil, err
	}
	return c.In(tip).Def(h)
}

// Reach makes Def read from state in place of the journal's tip, unless it was given a later state
// before. An audit needs this, as it may check entries that the tip lacks, or a tip that does not
// verify.
func (c *Cache) Reach(state history.Snapshot) {
	for {
		old := c.reached.Load()
		if old != nil && old.Checkpoint().Seq >= state.Checkpoint().Seq || c.reached.CompareAndSwap(old, &state) {
			return
		}
	}
}

func (c *Cache) cached(h core.Hash) (core.Def, bool) {
	if def, ok := c.small.Get(h); ok {
		return def, true
	}
	if def, ok := c.large.Get(h); ok {
		return def, true
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	staged, ok := c.staged[h]
	return staged.def, ok
}

func (c *Cache) keep(h core.Hash, def core.Def) {
	if len(core.Encode(def)) < largeDefBytes {
		c.small.Add(h, def)
	} else {
		c.large.Add(h, def)
	}
}

// Stage makes definitions that are not stored visible until it is closed.
type Stage struct {
	cache *Cache
	held  []core.Hash
}

// NewStage returns an empty stage.
func (c *Cache) NewStage() *Stage { return &Stage{cache: c} }

// Add stages a definition that has been typechecked.
func (s *Stage) Add(h core.Hash, def core.Def) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.cache.staged[h] = stagedDef{def, s.cache.staged[h].holders + 1}
	s.held = append(s.held, h)
}

// Admit typechecks a definition that comes from outside, and stages it.
func (s *Stage) Admit(def core.Def) error {
	h := core.HashOf(def)
	if err := check.Def(s.cache, def); err != nil {
		return fmt.Errorf("object %s does not typecheck: %w", h.Short(), err)
	}
	s.Add(h, def)
	return nil
}

// AdmitBytes is Admit for canonical bytes.
func (s *Stage) AdmitBytes(object []byte) (core.Def, error) {
	def, err := core.Decode(object)
	if err != nil {
		return nil, err
	}
	return def, s.Admit(def)
}

// Close takes the definitions away, unless another stage holds them too.
func (s *Stage) Close() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for _, h := range s.held {
		if staged := s.cache.staged[h]; staged.holders > 1 {
			s.cache.staged[h] = stagedDef{staged.def, staged.holders - 1}
		} else {
			delete(s.cache.staged, h)
		}
	}
}
