package server

import (
	"context"
	"encoding/base64"
	"net"
	"net/http"
	"strings"
	"testing"

	"oath/cmd/internal/oidc/oidctest"
	"oath/store"
)

const resource = "https://oath.example/mcp"

func startWithSignIn(t *testing.T, idp *oidctest.Provider, change func(*setup)) *site {
	s := newSite(t, func(s *setup) { s.Issuer = idp.URL }, change)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.url, s.client = "http://"+listener.Addr().String(), &http.Client{Transport: &http.Transport{}}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	pages := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	go func() { stopped <- s.Serve(ctx, Endpoint{Listener: listener, Resource: resource, Pages: pages}) }()
	t.Cleanup(func() { s.client.CloseIdleConnections(); cancel(); check(t, <-stopped) })
	return s
}

func (r reply) challenges(want string) {
	r.t.Helper()
	if got := r.header.Get("WWW-Authenticate"); got != want {
		r.t.Errorf("the challenge is %s, want %s", got, want)
	}
}

const whereToSignIn = `scope="oath:read oath:write", resource_metadata="https://oath.example/.well-known/oauth-protected-resource/mcp"`

func TestScopesDecideOnEveryPath(t *testing.T) {
	idp := oidctest.Start(t)
	s := startWithSignIn(t, idp, func(s *setup) { s.Private = true })
	with := func(scope string) string { return idp.Token(resource, args{"scope": scope}) }
	s.get(header("Host", "oath.example"), metadataPath+"/mcp").has(200, `"resource":"`+resource, `"authorization_servers":["`+idp.URL+`"]`)
	s.tool(nobody, "ls", nil).has(401).challenges(`Bearer realm="oath", ` + whereToSignIn)
	s.tool(bearer(idp.Token(s.url+"/mcp", nil)), "ls", nil).has(401, "meant for").challenges(`Bearer realm="oath", error="invalid_token", ` + whereToSignIn)
	s.tool(bearer("opaque"), "ls", nil).has(401, "JWT access tokens")
	s.tool(bearer(with("openid oath:reader")), "ls", nil).has(403, "oath:read")
	s.put(bearer(with(readScope)), adder("f", 1)).has(403, "oath:write").challenges(`Bearer realm="oath", error="insufficient_scope", ` + whereToSignIn)
	s.tool(bearer(with(readScope)), "put", args{"source": adder("f", 1), "dry_run": true}).succeeds()
	if s.entries() != 0 {
		t.Error("a reader has written")
	}
	s.put(bearer(with(writeScope)), adder("f", 1)).succeeds()
	s.tool(bearer(with(readScope)), "verify", args{"name": "f"}).succeeds()
	s.put(bearer(writeToken), adder("g", 2)).succeeds()
	for _, path := range []string{gitRefs, "/", "/metrics"} {
		s.get(header("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("git:"+with(readScope)))), path).has(200)
		s.get(bearer(with("")), path).has(403)
		s.get(nobody, path).has(401).challenges(`Basic realm="oath"`)
	}
	if strings.Contains(s.log.String(), "eyJ") {
		t.Errorf("the log has a token: %s", s.log)
	}
}

func TestAnAudienceReplacesTheURL(t *testing.T) {
	for audience, prefix := range map[string]string{"api://oath": "", "6e74172b-be56-4843-9ff4-e66a39bb12e3": resource + "/"} {
		idp := oidctest.Start(t)
		s := startWithSignIn(t, idp, func(s *setup) { s.Audience = audience })
		s.get(nobody, metadataPath).has(200, `"resource":"`+resource, `["`+prefix+readScope+`","`+prefix+writeScope+`"]`)
		s.tool(nobody, "ls", nil).challenges(`Bearer realm="oath", ` + strings.ReplaceAll(whereToSignIn, "oath:", prefix+"oath:"))
		s.put(bearer(idp.Token(audience, args{"scope": nil, "scp": "oath:read oath:write"})), adder("f", 1)).succeeds()
		s.tool(bearer(idp.Token(resource, nil)), "ls", nil).has(401, "not for "+audience)
		// An application's ID token has the same audience, and no scope.
		s.tool(bearer(idp.Token(audience, args{"scope": nil, "nonce": "n"})), "ls", nil).has(403)
	}
}

func TestThePolicyNamesASubject(t *testing.T) {
	idp := oidctest.Start(t)
	s := startWithSignIn(t, idp, func(s *setup) { s.PublicReads = true })
	s.write(store.PolicyFile(s.config.Store.Journal().Dir()), `{"rules": [{"names": ["f"], "owner_subject": "`+idp.URL+`#alice"},
		{"names": ["g"], "owner_pubkey": "`+keyOf("a").Key().String()+`"}]}`)
	as := func(subject string) credential { return bearer(idp.Token(resource, args{"sub": subject})) }
	s.tool(nobody, "ls", nil).succeeds()
	s.put(nobody, adder("f", 1)).has(401).challenges(`Bearer realm="oath", ` + whereToSignIn)
	s.put(as("bob"), adder("f", 1)).succeeds("BLOCKED", "owner_subject")
	s.put(as(keyOf("a").Key().String()), adder("g", 1)).succeeds("BLOCKED", "owner_pubkey")
	s.put(as("alice"), adder("f", 1)).succeeds()
	if p := must(must(s.config.Store.View()).Explain("f")).Provenance; p.Owner != idp.URL+"#alice" || p.Author != p.Owner || p.BodyLineage.Tier != store.TierUnknown {
		t.Errorf("the provenance is %+v", p)
	}
}

func TestEachSubjectHasItsOwnRate(t *testing.T) {
	idp := oidctest.Start(t)
	s := startWithSignIn(t, idp, func(s *setup) { s.Rate = 1 / burstTime.Seconds() })
	s.tool(bearer(idp.Token(resource, nil)), "ls", nil).succeeds()
	s.tool(bearer(idp.Token(resource, args{"jti": "another"})), "ls", nil).has(429)
	s.tool(bearer(idp.Token(resource, args{"sub": "bob"})), "ls", nil).succeeds()
}

func TestTheServerStartsWhileItsProviderIsDown(t *testing.T) {
	idp := oidctest.Start(t)
	idp.Down.Store(true)
	s := startWithSignIn(t, idp, func(*setup) {})
	s.get(nobody, "/healthz").has(503, "the sign-in provider fails")
	s.put(bearer(writeToken), adder("f", 1)).succeeds()
	s.tool(bearer(idp.Token(resource, nil)), "ls", nil).has(503, "cannot be checked").challenges("")
	idp.Down.Store(false)
	s.tool(bearer(idp.Token(resource, nil)), "ls", nil).succeeds()
	s.get(nobody, "/healthz").has(200)
}

func TestTheResourceIsTheOperatorsWord(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { check(t, listener.Close()) }()
	at := Endpoint{Listener: listener, Address: "127.0.0.1:0"}
	for given, want := range map[string]string{"": "http://" + listener.Addr().String() + "/mcp", "https://Oath.example:443/": resource, resource + "/": resource,
		"https://example.com/oath": "https://example.com/oath/mcp", "http://oath.example": "", "oath.example": "", resource + "#a": ""} {
		if got, err := ResourceOf(at, given); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v", given, got, err)
		}
	}
	at.Hosts = []string{"oath.example"}
	if got, err := ResourceOf(at, ""); err == nil {
		t.Errorf("behind a proxy, it guesses %s", got)
	}
}
