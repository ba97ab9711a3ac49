package server

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"oath/cmd/internal/api"
	"oath/cmd/internal/oidc"
	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store"
)

// A sender is who sent an HTTP request, once authenticated. One who is not
// Vouched has the limits of a guest: an unlisted key, a token from such a key, or nobody.
type sender struct {
	store.Caller
	// account is what the limits count against.
	account account
}

// account is one party. A key and its delegated tokens share one.
type account struct {
	auth principal.Auth
	name string
}

var (
	errAnonymous     = errors.New("a request with no credentials may only read; sign it, or send a token")
	errReadOnlyToken = errors.New("this token is read-only; writing needs a signature, or a token with write scope")
)

func unauthorized(format string, args ...any) error {
	return &refusal{status: http.StatusUnauthorized, reason: fmt.Sprintf(format, args...)}
}

func forbidden(format string, args ...any) error {
	return &refusal{status: http.StatusForbidden, reason: fmt.Sprintf(format, args...)}
}

// isSigned is true for half a signature too: that is a bad one, never a reason to try a token.
func isSigned(r *http.Request) bool {
	return len(r.Header[api.KeyHeader]) > 0 || len(r.Header[api.SignatureHeader]) > 0
}

// bySignature authenticates a request whose body has been read.
func (s *Server) bySignature(r *http.Request, body []byte) (sender, error) {
	key, err := principal.ParseKey(r.Header.Get(api.KeyHeader))
	if err != nil {
		return sender{}, unauthorized("%s: %v", api.KeyHeader, err)
	}
	signature, err := principal.ParseSignature(r.Header.Get(api.SignatureHeader))
	if err != nil {
		return sender{}, unauthorized("%s: %v", api.SignatureHeader, err)
	}
	if !key.VerifyRequest(body, signature) {
		return sender{}, unauthorized("the signature is not that key's signature of the request body")
	}
	digest := sha256.New()
	digest.Write(key[:])
	digest.Write(body)
	return s.forKey(r, key, store.Caller{Principal: principal.FromKey(key), Request: gitjournal.Digest(digest.Sum(nil))})
}

// forKey admits a caller that key answers for.
func (s *Server) forKey(r *http.Request, key principal.Key, caller store.Caller) (sender, error) {
	from := s.hosts.sourceOf(r)
	if from != beyond && !s.config.Access.listed().Has(key) && s.hosts.fromOtherUser(r) {
		from = beyond
	}
	if err := s.config.Access.admit(key, &caller, from); err != nil {
		return sender{}, err
	}
	return sender{caller, account{principal.ByKey, key.String()}}, nil
}

// byToken authenticates a request that is not signed.
func (s *Server) byToken(r *http.Request) (sender, error) {
	if len(r.Header["Authorization"]) == 0 {
		if !s.config.Access.options.PublicReads {
			return sender{}, unauthorized("this store needs credentials: a token, or on %s a signature", api.ToolsPath)
		}
		nobody := store.Caller{ReadOnly: errAnonymous}
		if s.config.Access.provider != nil { // A client signs in when it meets a 401.
			nobody.ReadOnly = unauthorized("a request with no credentials may only read; sign in, sign it, or send a token")
		}
		return sender{nobody, account{name: network(r)}}, nil
	}
	token := tokenOf(r)
	if principal.IsGrant(token) {
		return s.byGrant(r, token)
	}
	tokens, err := s.config.Access.tokens.current()
	access, known := tokens.Lookup(token)
	switch signsIn := s.config.Access.provider != nil; {
	case !known && signsIn && oidc.IsJWT(token):
		return s.bySignIn(r, token)
	case err != nil:
		return sender{}, unauthorized("no token is accepted while the server's tokens file is broken")
	case !known && signsIn:
		return sender{}, unauthorized("the token is not one of this server's, nor a JWT; the provider must issue JWT access tokens for %s", s.audience())
	case !known:
		return sender{}, unauthorized("the token is not one of this server's")
	}
	caller := store.Caller{Principal: access.Principal, Vouched: true}
	if !access.Write {
		caller.ReadOnly = errReadOnlyToken
	}
	return sender{caller, account{principal.ByToken, access.Principal.Name}}, nil
}

// tokenOf returns the bearer token or, as git and browsers send it, the Basic password.
func tokenOf(r *http.Request) string {
	if _, password, isBasic := r.BasicAuth(); isBasic {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func (s *Server) byGrant(r *http.Request, token string) (sender, error) {
	grant, err := principal.ParseGrant(token)
	if err == nil {
		err = grant.Check(s.storeID, time.Now())
	}
	if err != nil {
		return sender{}, unauthorized("%v", err)
	}
	if err := s.checkRevocations(); err != nil {
		return sender{}, err
	}
	view, err := s.config.Store.View()
	if err != nil {
		return sender{}, err
	}
	caller := store.Caller{Principal: grant.Principal(), Covers: grant.Covers}
	if seq, err := view.RevokedAt(caller.Principal); err != nil {
		return sender{}, err
	} else if seq != 0 {
		return sender{}, unauthorized("the token %s was revoked in entry %d", grant.ID, seq)
	}
	if !grant.Write {
		caller.ReadOnly = errReadOnlyToken
	}
	return s.forKey(r, grant.Issuer, caller)
}

// network returns the sender's address or, as one IPv6 host has a whole /64, its prefix.
func network(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	address := peer.Addr().Unmap()
	return netip.PrefixFrom(address, min(address.BitLen(), 64)).Masked().String()
}
