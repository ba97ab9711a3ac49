// Package bulkverify checks many Ed25519 signatures by one key, about three
// times as fast as crypto/ed25519 and with exactly the same verdicts.
//
// A signature (R, S) on M by A is valid if [S]B - [k]A encodes to R, where
// k = SHA-512(R, A, M). Most of that work is doubling points, and depends only
// on B and A. With a table of every [d * 256^i]P for both, each product is one
// addition per byte of its scalar.
package bulkverify

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha512"
	"sync"

	"filippo.io/edwards25519"
)

// A table holds [d * 256^i]P at [i][d-1], for d from 1 to 128.
type table [32][128]edwards25519.Point

func newTable(point *edwards25519.Point) *table {
	t, power := new(table), new(edwards25519.Point).Set(point)
	for i := range t {
		row := &t[i]
		row[0].Set(power)
		for d := 1; d < len(row); d++ {
			row[d].Add(&row[d-1], power)
		}
		power.Add(&row[127], &row[127])
	}
	return t
}

// addProduct adds [scalar]P to sum. It reads the scalar in digits from -127 to
// 128; being below 2^253, it leaves no carry.
func (t *table) addProduct(sum *edwards25519.Point, scalar *edwards25519.Scalar) {
	carry := 0
	for i, b := range scalar.Bytes() {
		digit := int(b) + carry
		if carry = 0; digit > 128 {
			digit, carry = digit-256, 1
		}
		if digit > 0 {
			sum.Add(sum, &t[i][digit-1])
		} else if digit < 0 {
			sum.Subtract(sum, &t[i][-digit-1])
		}
	}
}

var baseTable = sync.OnceValue(func() *table { return newTable(edwards25519.NewGeneratorPoint()) })

// A Key is a public key with its table, which takes 640 KB and about a millisecond to make.
type Key struct {
	public  ed25519.PublicKey
	negated *table // of -A; nil if the key is no point
}

// NewKey prepares a public key.
func NewKey(public ed25519.PublicKey) *Key {
	key := &Key{public: public}
	if point, err := new(edwards25519.Point).SetBytes(public); err == nil {
		key.negated = newTable(point.Negate(point))
	}
	return key
}

// Verify reports whether signature is the key's on message. It is safe for concurrent use.
func (key *Key) Verify(message, signature []byte) bool {
	if key.negated == nil || len(signature) != ed25519.SignatureSize {
		return false
	}
	r := signature[:32]
	s, err := edwards25519.NewScalar().SetCanonicalBytes(signature[32:])
	if err != nil {
		return false
	}
	hash := sha512.New()
	hash.Write(r)
	hash.Write(key.public)
	hash.Write(message)
	k, err := edwards25519.NewScalar().SetUniformBytes(hash.Sum(nil))
	if err != nil {
		return false
	}
	sum := edwards25519.NewIdentityPoint()
	baseTable().addProduct(sum, s)
	key.negated.addProduct(sum, k)
	return bytes.Equal(sum.Bytes(), r)
}
