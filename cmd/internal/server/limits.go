package server

import "time"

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
