package storetest

import (
	"bytes"
	"crypto/ed25519"
	"time"

	"oath/policy/principal"
	"oath/store"
)

// Local is a self-reported author, whom the operator knows.
func Local(author string) store.Caller {
	return store.Caller{Principal: Must(principal.FromAuthor(author)), Vouched: true}
}

// Token is the bearer of a token.
func Token(label string) store.Caller {
	return store.Caller{Principal: Must(principal.FromToken(label))}
}

// Keyed signs with the key that seed stands for.
func Keyed(seed byte) store.Caller {
	signer := principal.NewSigner(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
	return store.Caller{Principal: principal.FromKey(signer.Key()), Signer: signer}
}

// Delegate returns the bearer of a token that issuer has minted for some names.
func (b *Bench) Delegate(issuer store.Caller, names ...string) store.Caller {
	b.T.Helper()
	_, grant, err := principal.Mint(issuer.Signer, principal.Grant{
		Label: "agent", Store: b.Now().Checkpoint().Store, Expires: time.Now().Add(time.Hour), Names: names, Write: true})
	b.Check(err)
	return store.Caller{Principal: grant.Principal(), Covers: grant.Covers}
}
