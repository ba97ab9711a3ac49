package bulkverify

import (
	"bytes"
	"crypto/ed25519"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"filippo.io/edwards25519"
)

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	draw := func(size int) []byte {
		data := make([]byte, size)
		_, _ = random.Read(data)
		return data
	}
	for range 4 {
		private := ed25519.NewKeyFromSeed(draw(ed25519.SeedSize))
		public := private.Public().(ed25519.PublicKey)
		key := NewKey(public)
		for bit := range 8 * ed25519.SignatureSize {
			message := draw(bit % 100)
			signature := ed25519.Sign(private, message)
			flipped := bytes.Clone(signature)
			flipped[bit/8] ^= 1 << (bit % 8)
			if !key.Verify(message, signature) || key.Verify(message, flipped) || key.Verify(append(message, 0), signature) ||
				key.Verify(message, signature[:63]) || key.Verify(message, plusOrder(signature)) {
				t.Fatalf("wrong verdict for key %x on %x", public, message)
			}
		}
	}

	// Keys of small order, and one that is no point, with R the identity and S zero.
	signature := append([]byte{1}, make([]byte, 63)...)
	for _, first := range []byte{0, 1, 2} {
		public := append([]byte{first}, make([]byte, 31)...)
		key := NewKey(public)
		for range 32 {
			if message := draw(8); key.Verify(message, signature) != ed25519.Verify(public, message, signature) {
				t.Fatalf("different verdicts for key %x on %x", public, message)
			}
		}
	}
}

// plusOrder returns the signature with the same S, not reduced.
func plusOrder(signature []byte) []byte {
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	s := bytes.Clone(signature[32:])
	slices.Reverse(s)
	order.Add(order, new(big.Int).SetBytes(s)).FillBytes(s)
	slices.Reverse(s)
	return slices.Concat(signature[:32], s)
}

func TestEveryDigitAndCarry(t *testing.T) {
	for b := range 256 {
		scalar, err := edwards25519.NewScalar().SetCanonicalBytes(append(bytes.Repeat([]byte{byte(b)}, 31), 0x0f))
		if err != nil {
			t.Fatal(err)
		}
		sum := edwards25519.NewIdentityPoint()
		baseTable().addProduct(sum, scalar)
		if sum.Equal(new(edwards25519.Point).ScalarBaseMult(scalar)) != 1 {
			t.Fatalf("wrong product for bytes %#x", b)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public, signature := private.Public().(ed25519.PublicKey), ed25519.Sign(private, nil)
	key := NewKey(public)
	b.Run("table", func(b *testing.B) {
		for b.Loop() {
			key.Verify(nil, signature)
		}
	})
	b.Run("standard", func(b *testing.B) {
		for b.Loop() {
			ed25519.Verify(public, nil, signature)
		}
	})
}
