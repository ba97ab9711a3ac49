package store

// The limits that tests go past.
const MaxBatch, MaxGuestProposals, MaxRefs = maxBatch, maxGuestProposals, maxRefs
