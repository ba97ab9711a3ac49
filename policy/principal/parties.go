package principal

// Parties maps each key that succeeded another to the oldest key in that chain. All the keys of a
// chain count as one party. A nil Parties has no successions.
type Parties map[Key]Key

// first replaces p's key by the oldest in its chain. The result is only for comparisons, and must not be recorded.
func (all Parties) first(p Principal) Principal {
	if len(all) == 0 {
		return p
	}
	if key, keyed := p.Key(); keyed && !all[key].IsZero() {
		return FromKey(all[key])
	}
	return p
}

// ActsFor is [Principal.ActsFor] where keys have successors.
func (all Parties) ActsFor(p, other Principal) bool {
	return p.ActsFor(other) || all.first(p).ActsFor(all.first(other))
}

// Distinct is [Principal.DistinctFrom] where keys have successors.
func (all Parties) Distinct(p, other Principal) bool {
	return p.DistinctFrom(other) && all.first(p).DistinctFrom(all.first(other))
}
