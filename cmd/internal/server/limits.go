package server

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"oath/policy/principal"
)

// Limits bound what callers can cost. A rate or a budget of 0 is no limit.
type Limits struct {
	// RequestBytes bounds a message, and ReadTime the time to send it.
	RequestBytes int64
	ReadTime     time.Duration
	// CallTime bounds a call, and GuestCallTime a guest's.
	CallTime, GuestCallTime time.Duration
	// Connections is how many may be open.
	Connections int
	// Calls is how many calls that run code one account has under way; more wait their turn.
	Calls int
	// MemoryBytes is the live heap above which calls are ended.
	MemoryBytes int64
	// Rate is the requests a second of a token or a listed key, and GuestRate those of a guest.
	Rate, GuestRate float64
	// GuestKeys is how many unlisted keys may first appear from one address in an hour.
	GuestKeys int
	// GuestBytes is what all guests together may add to the store in a day.
	GuestBytes int64
}

// DefaultLimits suit a team on one small machine.
func DefaultLimits() Limits {
	return Limits{RequestBytes: 4 << 20, ReadTime: 20 * time.Second, CallTime: 10 * time.Minute, GuestCallTime: 2 * time.Minute,
		Connections: 2048, Calls: 32, MemoryBytes: 256 << 20, GuestRate: 2000, GuestKeys: 1000, GuestBytes: 1 << 30}
}

// The limits on what one account asks over time.

const (
	// burstTime is how much of its rate an account can save up.
	burstTime = 2 * time.Minute
	// maxAccounts bounds the buckets kept. One that is forgotten starts full.
	maxAccounts = 1 << 14
	// entryOverhead is about what an entry takes on disk besides its text: its commit and trees.
	entryOverhead = 4 << 10
)

// quotas are token buckets.
type quotas struct {
	limits Limits
	disk   *rate.Limiter

	mu       sync.Mutex
	requests *simplelru.LRU[account, *rate.Limiter]
	newKeys  *simplelru.LRU[string, *rate.Limiter]
}

func newQuotas(limits Limits) *quotas {
	return &quotas{limits: limits, disk: bucket(float64(limits.GuestBytes), 24*time.Hour),
		requests: newLRU[account, *rate.Limiter](maxAccounts), newKeys: newLRU[string, *rate.Limiter](maxAccounts)}
}

func newLRU[K comparable, V any](size int) *simplelru.LRU[K, V] {
	cache, _ := simplelru.NewLRU[K, V](max(size, 1), nil) // it fails only for a size below 1
	return cache
}

// bucket holds size, and fills in period. Of size 0, it never empties.
func bucket(size float64, period time.Duration) *rate.Limiter {
	if size == 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	return rate.NewLimiter(rate.Limit(size/period.Seconds()), int(min(math.Ceil(size), math.MaxInt/2)))
}

// admit counts a request from the given network against its sender's rate.
func (q *quotas) admit(v sender, network string) error {
	perSecond := q.limits.GuestRate
	if v.Vouched {
		if perSecond = q.limits.Rate; perSecond == 0 {
			return nil
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	requests, known := q.requests.Get(v.account)
	if !known {
		if !v.Vouched && v.account.auth == principal.ByKey {
			if err := q.admitNewKey(network); err != nil {
				return err
			}
		}
		requests = bucket(perSecond*burstTime.Seconds(), burstTime)
		q.requests.Add(v.account, requests)
	}
	if !requests.Allow() {
		return tooMany(requests, 1, fmt.Sprintf("the limit is %g requests a second", perSecond))
	}
	return nil
}

// admitNewKey keeps a sender from escaping its rate by changing keys.
func (q *quotas) admitNewKey(network string) error {
	keys, known := q.newKeys.Get(network)
	if !known {
		keys = bucket(float64(q.limits.GuestKeys), time.Hour)
		q.newKeys.Add(network, keys)
	}
	if !keys.Allow() {
		return tooMany(keys, 1, "too many unlisted keys have come from this address; use one key, or ask the operator to list it")
	}
	return nil
}

// spend takes an entry of the given size from the guests' disk budget.
func (q *quotas) spend(size int) error {
	if size += entryOverhead; !q.disk.AllowN(time.Now(), size) {
		return tooMany(q.disk, size, "unlisted keys have written all that they may for now; ask the operator to list yours")
	}
	return nil
}
