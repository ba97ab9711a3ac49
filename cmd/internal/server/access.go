package server

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"oath/cmd/internal/oidc"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
)

// AccessOptions say who may read and write. The zero value admits only keys on this machine.
type AccessOptions struct {
	TokensFile, KeysFile string
	// Issuer, if not "", is the URL of the OAuth provider whose access tokens are taken.
	Issuer string
	// Audience, if not "", is what the provider calls this server in its tokens, in place of the server's URL.
	Audience string
	// Open admits unlisted keys from beyond this machine.
	Open bool
	// PublicReads lets a request with no credentials read. Private keeps unlisted keys from reading.
	PublicReads, Private bool
}

// Access is AccessOptions with the files as they are now.
type Access struct {
	options AccessOptions
	tokens  *watched[principal.Tokens]
	keys    *watched[principal.AuthorizedKeys]
	// provider is nil if nobody can sign in.
	provider *oidc.Provider
}

// LoadAccess reads the files that options name. The logger hears of reloads.
func LoadAccess(options AccessOptions, logger *slog.Logger) (a *Access, err error) {
	if options.Private && options.PublicReads {
		return nil, errors.New("a server cannot be both --private and --public-reads")
	}
	if options.Private && options.Open {
		return nil, errors.New("a server cannot be both --private and --open")
	}
	if options.Private && options.TokensFile == "" && options.KeysFile == "" && options.Issuer == "" {
		return nil, errors.New("--private needs --authorized-keys, --tokens or --oidc-issuer, or nobody could read")
	}
	a = &Access{options: options}
	if options.Issuer != "" {
		if a.provider, err = oidc.New(options.Issuer, logger); err != nil {
			return nil, fmt.Errorf("--oidc-issuer: %w", err)
		}
	}
	if a.tokens, err = watch(options.TokensFile, principal.ParseTokens, logger); err != nil {
		return nil, fmt.Errorf("cannot load the tokens: %w", err)
	}
	if a.keys, err = watch(options.KeysFile, principal.ParseAuthorizedKeys, logger); err != nil {
		return nil, fmt.Errorf("cannot load the authorized keys: %w", err)
	}
	return a, nil
}

// listed returns the authorized keys, which are none while their file is broken.
func (a *Access) listed() principal.AuthorizedKeys {
	keys, _ := a.keys.current() // health reports the error.
	return keys
}

// unlisted returns the best role of a key that is not listed, at a server
// that does or does not listen on loopback alone.
func (a *Access) unlisted(loopback bool) principal.Role {
	switch {
	case a.options.KeysFile != "" || a.options.Private:
		return principal.Barred
	case a.options.TokensFile != "" || a.provider != nil || !loopback:
		return principal.Guest
	}
	return principal.Member
}

// admit gives the rights of key to a caller that it answers for, or refuses the caller.
func (a *Access) admit(key principal.Key, caller *store.Caller, from source) error {
	if caller.Vouched = a.listed().Has(key); caller.Vouched {
		return nil
	}
	role := a.unlisted(from == overLoopback)
	switch shutOut := from == beyond && !a.options.Open; {
	case a.options.Private:
		return forbidden("this store is private, and the key %s is not among its authorized keys", key)
	case shutOut:
		refused := forbidden("the key %s is not listed here, and an unlisted key from another machine or user is admitted only under --open; "+
			"ask the operator to add the key to --authorized-keys", key)
		if !a.options.PublicReads {
			return refused
		}
		caller.ReadOnly = refused
	case role == principal.Barred:
		caller.ReadOnly = fmt.Errorf("the key %s is not authorized to write here; ask the operator to add it to --authorized-keys", key)
	}
	caller.Guest = role != principal.Member
	return nil
}

// health reports the files that are broken.
func (a *Access) health() error {
	_, tokensErr := a.tokens.current()
	_, keysErr := a.keys.current()
	return errors.Join(tokensErr, keysErr)
}

// describe says in words who may read and who may write.
func (a *Access) describe(loopback bool) (reads, writes string) {
	listed, unlisted := plaintext.Count(a.listed().Len(), "listed key"), "any key on this machine"
	if a.options.Open {
		unlisted = "any key"
	}
	readers, writers := []string{unlisted}, []string{listed}
	switch role := a.unlisted(loopback); {
	case role == principal.Guest:
		writers = []string{unlisted + " (as a guest)"}
	case role == principal.Member:
		writers = []string{unlisted}
	case a.options.Private:
		readers = []string{listed}
	case !a.options.Open:
		readers = []string{listed, unlisted}
	}
	if tokens, err := a.tokens.current(); err == nil && a.options.TokensFile != "" {
		readers = append(readers, plaintext.Count(tokens.Len(), "token"))
		writers = append(writers, plaintext.Count(tokens.Writers(), "token"))
	}
	if a.provider != nil {
		readers = append(readers, "whoever has "+readScope+" from "+a.options.Issuer)
		writers = append(writers, "whoever has "+writeScope+" from "+a.options.Issuer)
	}
	if a.options.PublicReads {
		readers = []string{"anyone, with no credentials"}
	}
	return strings.Join(readers, " and "), strings.Join(writers, " and ")
}
