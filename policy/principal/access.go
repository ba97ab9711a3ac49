package principal

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"oath/policy/plaintext"
)

// minTokenLength is the number of characters in the shortest bearer token.
const minTokenLength = 16

// Access is what a bearer token gives.
type Access struct {
	Principal Principal
	Write     bool
}

// Tokens is a server's file of bearer tokens. It keeps only their digests.
// The zero Tokens has none.
type Tokens struct {
	byDigest map[[sha256.Size]byte]Access
}

// ParseTokens reads {"<token>": {"principal": "name", "write": true}}.
// Errors give the line, and quote nothing from the file.
func ParseTokens(file string, data []byte) (Tokens, error) {
	var entries map[string]struct {
		Principal string `json:"principal"`
		Write     bool   `json:"write"`
	}
	source := plaintext.JSONFile{Name: file, Data: data, Secret: true}
	if err := source.Decode(&entries); err != nil {
		return Tokens{}, err
	}
	tokens := Tokens{make(map[[sha256.Size]byte]Access, len(entries))}
	for _, token := range slices.Sorted(maps.Keys(entries)) {
		if err := checkToken(token); err != nil {
			return Tokens{}, source.ErrorAt(err, token)
		}
		who, err := FromToken(entries[token].Principal)
		if err == nil && strings.Contains(who.Name, token) {
			err = errors.New("a principal's name is published, so it cannot contain the token")
		} else if _, other := ParseSubject(who.Name); other == nil {
			err = errors.New("a token's label cannot read as an OAuth issuer and subject")
		}
		if err != nil {
			return Tokens{}, source.ErrorAt(fmt.Errorf(`"principal": %w`, err), token)
		}
		tokens.byDigest[sha256.Sum256([]byte(token))] = Access{who, entries[token].Write}
	}
	return tokens, nil
}

func checkToken(token string) error {
	switch {
	case utf8.RuneCountInString(token) < minTokenLength:
		return fmt.Errorf("the token is shorter than %d characters", minTokenLength)
	case strings.ContainsFunc(token, plaintext.Hidden), token != strings.TrimSpace(token):
		return errors.New("the token has an invisible character, or a space at one end")
	case IsGrant(token):
		return errors.New("the token starts with " + GrantPrefix + "; a delegated token works without being listed")
	}
	return nil
}

// Lookup returns what token gives. Only digests are compared, so the time it
// takes does not show how much of a guess was right.
func (t Tokens) Lookup(token string) (Access, bool) {
	access, ok := t.byDigest[sha256.Sum256([]byte(token))]
	return access, ok
}

// Len returns the number of tokens.
func (t Tokens) Len() int { return len(t.byDigest) }

// Writers returns the number of tokens that may write.
func (t Tokens) Writers() int {
	writers := 0
	for _, access := range t.byDigest {
		if access.Write {
			writers++
		}
	}
	return writers
}

// AuthorizedKeys is the list of keys that a server lets write. The zero
// AuthorizedKeys is empty.
type AuthorizedKeys struct {
	listed map[Key]bool
}

// ParseAuthorizedKeys reads a JSON array of public keys in hex.
func ParseAuthorizedKeys(file string, data []byte) (AuthorizedKeys, error) {
	var list []Key
	if err := plaintext.DecodeJSON(file, data, &list); err != nil {
		return AuthorizedKeys{}, err
	}
	keys := AuthorizedKeys{make(map[Key]bool, len(list))}
	for _, key := range list {
		keys.listed[key] = true
	}
	return keys, nil
}

// Has reports whether key is listed.
func (a AuthorizedKeys) Has(key Key) bool { return a.listed[key] }

// Len returns the number of keys.
func (a AuthorizedKeys) Len() int { return len(a.listed) }

// A Role is what a server lets a key write, and with it the tokens that the key issued.
// Any value but Guest and Member counts as Barred.
type Role string

// The roles.
const (
	// Barred keys write nothing.
	Barred Role = "barred"
	// A Guest may take free names and move its own. It may move another's only if the policy says so.
	Guest Role = "guest"
	// A Member moves any name whose rules it meets.
	Member Role = "member"
)
