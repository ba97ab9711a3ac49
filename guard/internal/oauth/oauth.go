// Package oauth signs in to a hosted MCP server, and keeps the tokens.
//
// The SDK does the discovery, the registration and the exchange of the code.
// All guards of one URL share one file of tokens, and renew it under a lock: a
// provider that sees a refresh token twice may revoke the whole grant.
package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"
	"golang.org/x/oauth2"
)

const (
	providerTimeout = 30 * time.Second
	lockInterval    = 20 * time.Millisecond
	// A token is refreshed when a fifth of its life is left, or this much if that is less.
	longestMargin = time.Minute
	// signInInterval keeps a server that rejects every token from opening a browser for each request.
	signInInterval = 30 * time.Second
)

// Settings say how to sign in. If Folder is empty, the guard never signs in.
type Settings struct {
	Folder       string // holds the tokens
	ClientID     string // for a provider that does not register clients by itself
	ClientSecret string
	Port         int // on which the browser comes back, or 0 for any
}

// credentials are the tokens that a sign-in gave, and all that is needed to refresh them.
type credentials struct {
	// SignIn is made at random by each sign-in, since a token does not say whose it is. A refresh keeps it.
	SignIn       string           `json:"sign_in"`
	Access       string           `json:"access_token"`
	Refresh      string           `json:"refresh_token,omitempty"`
	RefreshAt    time.Time        `json:"refresh_at,omitzero"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	Resource     string           `json:"resource"`
	Scopes       []string         `json:"scopes"`
}

func (creds *credentials) take(token *oauth2.Token) {
	creds.Access, creds.RefreshAt = token.AccessToken, time.Time{}
	if token.RefreshToken != "" {
		creds.Refresh = token.RefreshToken
	}
	if !token.Expiry.IsZero() {
		creds.RefreshAt = token.Expiry.Add(-min(time.Until(token.Expiry)/5, longestMargin))
	}
}

func (creds *credentials) due() bool {
	return creds.Refresh != "" && !creds.RefreshAt.IsZero() && time.Now().After(creds.RefreshAt)
}

// An Account is the user's access to one server.
type Account struct {
	url         string
	settings    Settings
	file        string
	stderr      io.Writer
	credentials atomic.Pointer[credentials]
	accepted    atomic.Bool // the server has taken a token since the last sign-in

	turn     chan struct{}        // a lock that a context can interrupt, held while the credentials are renewed
	attempts map[string]time.Time // when a sign-in last ended, by the challenge that led to it
}

// Open returns the account for the server at url. It asks nothing of anyone yet.
func Open(url string, settings Settings, stderr io.Writer) *Account {
	name := fmt.Sprintf("%x.json", sha256.Sum256([]byte(url+"\n"+settings.ClientID)))
	a := &Account{
		url: url, settings: settings, file: filepath.Join(settings.Folder, name), stderr: stderr,
		turn: make(chan struct{}, 1), attempts: map[string]time.Time{},
	}
	a.credentials.Store(a.load())
	return a
}

// SignIn names the sign-in whose token is in use, or is "" before the first.
func (a *Account) SignIn() string { return a.credentials.Load().SignIn }

// Authorize adds the token to a request's header, if there is one, and returns its sign-in.
func (a *Account) Authorize(ctx context.Context, header http.Header) (signIn string) {
	if a.credentials.Load().due() {
		// If this fails, the token may still serve. If it does not, Renew says why.
		_ = a.update(ctx, func(creds *credentials) error {
			if !creds.due() {
				return nil
			}
			creds.RefreshAt = time.Time{} // one try is enough
			return a.refresh(ctx, creds)
		})
	}
	creds := a.credentials.Load()
	if creds.Access != "" {
		header.Set("Authorization", "Bearer "+creds.Access)
	}
	return creds.SignIn
}

// Observe notes whether the server has taken the token of a request.
func (a *Account) Observe(response *http.Response) {
	if response.StatusCode < http.StatusMultipleChoices && response.Request.Header.Get("Authorization") != "" {
		a.accepted.Store(true)
	}
}

// CanAnswer reports whether a response asks for a new token.
func (a *Account) CanAnswer(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized ||
		response.StatusCode == http.StatusForbidden && strings.Contains(challengeOf(response), "insufficient_scope")
}

func challengeOf(response *http.Response) string {
	return strings.Join(response.Header.Values("WWW-Authenticate"), ", ")
}

// Renew gets a token in place of the one that a response has rejected: from another guard,
// by a refresh, or from a person at a browser. Another guard's token may have expired too,
// so the caller may need to renew again.
func (a *Account) Renew(ctx context.Context, response *http.Response) (fromOtherGuard bool, err error) {
	rejected := strings.TrimPrefix(response.Request.Header.Get("Authorization"), "Bearer ")
	err = a.update(ctx, func(creds *credentials) error {
		if fromOtherGuard = creds.Access != "" && creds.Access != rejected && !creds.due(); fromOtherGuard {
			return nil
		}
		if creds.Refresh != "" && response.StatusCode == http.StatusUnauthorized {
			if err := a.refresh(ctx, creds); err == nil || creds.Refresh != "" {
				return err
			}
		}
		challenge := challengeOf(response)
		if response.StatusCode == http.StatusUnauthorized && a.accepted.Swap(false) {
			clear(a.attempts)
		}
		if time.Since(a.attempts[challenge]) < signInInterval {
			return errors.New("the last sign-in, a moment ago, gave no token that the server accepts")
		}
		defer func() { a.attempts[challenge] = time.Now() }()
		return a.signIn(ctx, response, creds)
	})
	return fromOtherGuard, err
}

// refresh exchanges the refresh token for new tokens. It drops a refresh token that the provider rejects.
func (a *Account) refresh(ctx context.Context, creds *credentials) error {
	config := oauth2.Config{ClientID: creds.ClientID, ClientSecret: creds.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: creds.TokenURL, AuthStyle: creds.AuthStyle}}
	client := &http.Client{Timeout: providerTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	// To hang up half way would lose a token that the provider has already rotated.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client)
	// The library's own refresh cannot name the resource, as MCP requires.
	token, err := config.Exchange(ctx, "", oauth2.SetAuthURLParam("grant_type", "refresh_token"),
		oauth2.SetAuthURLParam("refresh_token", creds.Refresh), oauth2.SetAuthURLParam("resource", creds.Resource))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := refusal.Response.StatusCode; status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
			creds.Refresh = ""
		}
		return fmt.Errorf("the provider answered a refresh with HTTP %d %.40s", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return err
	}
	creds.take(token)
	return nil
}

// update loads the credentials, lets change alter them and saves them, under a lock that all guards share.
func (a *Account) update(ctx context.Context, change func(*credentials) error) (err error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := os.MkdirAll(a.settings.Folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(a.file + ".lock")
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	creds := a.load()
	err = change(creds)
	a.credentials.Store(creds)
	if creds.Access == "" {
		return err
	}
	return errors.Join(err, a.save(creds))
}

// load returns the saved credentials. If they cannot be read it returns empty ones, and a person signs in again.
func (a *Account) load() *credentials {
	var creds credentials
	data, err := os.ReadFile(a.file)
	if err == nil {
		err = json.Unmarshal(data, &creds)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		a.log("cannot read the tokens in " + a.file)
		return &credentials{}
	}
	return &creds
}

func (a *Account) save(creds *credentials) error {
	data, err := json.Marshal(creds)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(a.file, data, 0o600)
}

func (a *Account) log(text string) {
	_, _ = fmt.Fprintln(a.stderr, "oath guard:", text) // there is nowhere else to report
}
