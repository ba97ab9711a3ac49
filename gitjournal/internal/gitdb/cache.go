package gitdb

import (
	"hash/maphash"
	"sync/atomic"
)

const (
	cacheSlots    = 8192
	maxCachedSize = 4 << 10
)

// A cache holds small objects, and is safe for concurrent use. Each key has one slot,
// which the next object for that slot takes over. A verifier reads each object about
// twice, and keeping them in order of use took an eighth of its time.
type cache[K comparable] struct {
	seed  maphash.Seed
	slots [cacheSlots]atomic.Pointer[cached[K]]
}

type cached[K comparable] struct {
	key    K
	object Object
}

func newCache[K comparable]() *cache[K] { return &cache[K]{seed: maphash.MakeSeed()} }

func (c *cache[K]) slot(key K) *atomic.Pointer[cached[K]] {
	return &c.slots[maphash.Comparable(c.seed, key)%cacheSlots]
}

func (c *cache[K]) get(key K) (Object, bool) {
	if held := c.slot(key).Load(); held != nil && held.key == key {
		return held.object, true
	}
	return Object{}, false
}

func (c *cache[K]) add(key K, object Object) {
	if len(object.Data) <= maxCachedSize {
		c.slot(key).Store(&cached[K]{key, object})
	}
}
