package oidc

// The provider's keys, and how they are kept current. go-oidc's key set would not do: it
// trusts a withdrawn key until some token names an unknown one, and lets each such token cause a fetch.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/auth"

	"oath/cmd/internal/api"
	"oath/policy/principal"
)

const (
	// The keys are fetched every refreshInterval, and sooner after a failure or for an
	// unknown key, but always with a pause between.
	refreshInterval = time.Minute
	retryInterval   = 5 * time.Second
	fetchPause      = time.Second
	fetchTimeout    = 5 * time.Second
	// maxKeyAge is how long keys are believed while the provider cannot say that they still hold.
	maxKeyAge      = time.Hour
	maxKeySetBytes = 1 << 20
)

// ErrUnavailable says that a token cannot be checked now.
var ErrUnavailable = errors.New("the keys of the sign-in provider cannot be fetched")

// Provider is an issuer of access tokens. It is of use while Watch runs.
type Provider struct {
	issuer string
	logger *slog.Logger
	client *http.Client
	now    func() time.Time
	pause  time.Duration
	known  atomic.Pointer[keySet]
	// wanted asks for an attempt to fetch the keys. upcoming is closed when the attempt
	// that has yet to begin ends, and first when the first one does.
	wanted   chan struct{}
	upcoming atomic.Pointer[chan struct{}]
	first    chan struct{}
}

// keySet is what is known after an attempt to fetch the keys. A failed one keeps the earlier keys.
type keySet struct {
	keys    []jose.JSONWebKey
	fetched time.Time
	err     error
}

// New returns the provider at the URL issuer, without contacting it.
func New(issuer string, logger *slog.Logger) (*Provider, error) {
	if err := principal.CheckIssuer(issuer); err != nil {
		return nil, err
	}
	if err := CheckSecure(issuer); err != nil {
		return nil, err
	}
	// A redirect could lead to plain HTTP.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	p := &Provider{issuer: issuer, logger: logger, client: &http.Client{CheckRedirect: stay}, now: time.Now, pause: fetchPause,
		wanted: make(chan struct{}, 1), first: make(chan struct{})}
	p.known.Store(&keySet{})
	p.upcoming.Store(&p.first)
	return p, nil
}

// CheckSecure refuses a URL whose traffic could be read or changed on a network.
func CheckSecure(address string) error {
	if parsed, err := url.Parse(address); err == nil && (parsed.Scheme == "https" && parsed.Host != "" || parsed.Scheme == "http" && api.IsLoopback(parsed.Host)) {
		return nil
	}
	return fmt.Errorf("%.200q must be an https URL; http will do only on loopback", address)
}

// Issuer returns the provider's URL.
func (p *Provider) Issuer() string { return p.issuer }

// Health returns why the last attempt to fetch the keys failed.
func (p *Provider) Health(ctx context.Context) error { return p.after(ctx, p.first).err }

// after returns what is known once an attempt has ended.
func (p *Provider) after(ctx context.Context, attempt <-chan struct{}) *keySet {
	select {
	case <-attempt:
		return p.known.Load()
	case <-ctx.Done():
		return &keySet{err: ctx.Err()}
	}
}

// Watch keeps the keys current until ctx ends.
func (p *Provider) Watch(ctx context.Context) {
	for ctx.Err() == nil {
		interval := refreshInterval
		if p.refresh(ctx) != nil {
			interval = retryInterval
		}
		select {
		case <-ctx.Done():
		case <-time.After(p.pause):
		}
		select {
		case <-ctx.Done():
		case <-p.wanted:
		case <-time.After(interval - p.pause):
		}
	}
}

// fetchAgain waits for an attempt that begins after the call. All who wait share it.
func (p *Provider) fetchAgain(ctx context.Context) *keySet {
	attempt := *p.upcoming.Load()
	select {
	case p.wanted <- struct{}{}:
	default:
	}
	return p.after(ctx, attempt)
}

func (p *Provider) refresh(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	defer close(*p.upcoming.Swap(new(make(chan struct{}))))
	last, next := p.known.Load(), &keySet{fetched: p.now()}
	keys, err := p.fetch(limited)
	if next.keys = keys; err != nil {
		next.keys, next.fetched, next.err = last.keys, last.fetched, fmt.Errorf("cannot fetch the keys of %s: %w", p.issuer, err)
	}
	if err != nil && last.err == nil && ctx.Err() == nil {
		p.logger.Warn("the sign-in provider fails", "error", next.err)
	} else if err == nil && last.err != nil {
		p.logger.Info("the sign-in provider answers", "issuer", p.issuer)
	}
	p.known.Store(next)
	return err
}

func (p *Provider) fetch(ctx context.Context) (keys []jose.JSONWebKey, err error) {
	about, err := auth.GetAuthServerMetadata(ctx, p.issuer, p.client)
	switch {
	case err != nil:
		return nil, err
	case about == nil:
		return nil, errors.New("it has no metadata under /.well-known/")
	case about.Issuer != p.issuer: // The SDK lets a final slash differ, and tokens must not.
		return nil, fmt.Errorf("it calls itself %.200q; give exactly that as --oidc-issuer", about.Issuer)
	}
	if err := CheckSecure(about.JWKSURI); err != nil {
		return nil, fmt.Errorf("its jwks_uri %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, about.JWKSURI, nil)
	if err != nil {
		return nil, err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%.200s answers %d", about.JWKSURI, response.StatusCode)
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxKeySetBytes), &set); err != nil {
		return nil, fmt.Errorf("%.200s is not a key set of at most 1 MiB: %w", about.JWKSURI, err)
	} else if set.Keys == nil {
		return nil, fmt.Errorf("%.200s is not a key set", about.JWKSURI)
	}
	keys = []jose.JSONWebKey{}
	for _, text := range set.Keys { // RFC 7517 says to pass over a key that is not understood.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && (key.Use == "" || key.Use == "sig") {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
