package server

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"oath/cmd/internal/api"
	"oath/policy/principal"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

const gitRefs = api.GitPath + "/info/refs?service=git-upload-pack"

func TestBadCredentialsGet401Everywhere(t *testing.T) {
	// Even where no credentials would do, bad ones do not.
	s, key := start(t, func(s *setup) { s.PublicReads = true }), keyOf("a")
	expired, _ := s.mint(key, func(g *principal.Grant) { g.Expires = time.Now().Add(time.Second) })
	foreign, _ := s.mint(key, func(g *principal.Grant) { g.Store = strings.Repeat("0", 32) })
	revoked, id := s.mint(key, nil)
	s.get(bearer(revoked), gitRefs).has(200)
	s.tool(bearer(revoked), "revoke", args{"id": id}).fails()
	s.tool(signedBy(keyOf("b")), "revoke", args{"id": id}).fails()
	s.tool(signedBy(key), "revoke", args{"id": id}).succeeds()
	eventually(t, "the token expires", func() bool { return s.get(bearer(expired), gitRefs).status != 200 })

	before := s.entries()
	tokens := map[string]string{"expired": expired, "store": foreign, "revoked in entry 1": revoked, "not one of": "no-such-token-0123456789", "token": revoked[:len(revoked)-5]}
	for why, token := range tokens {
		s.put(bearer(token), adder("f", 1)).has(401, why)
		s.tool(bearer(token), "ls", nil).has(401, why)
		s.get(bearer(token), gitRefs).has(401, why)
		s.get(bearer(token), "/").has(401, why)
	}
	// With the identity point as key, this signature verifies for every message.
	identity := "01" + strings.Repeat("00", 31)
	for _, signature := range []credential{
		func(h http.Header, body string) { signedBy(key)(h, body+" ") },
		both(signedBy(key), header(api.KeyHeader, keyOf("b").Key().String())),
		header(api.KeyHeader, key.Key().String()),
		header(api.SignatureHeader, ""),
		both(header(api.KeyHeader, identity), header(api.SignatureHeader, identity+strings.Repeat("00", 32))),
	} {
		s.put(both(signature, bearer(writeToken)), adder("f", 1)).has(401)
	}
	if s.entries() != before {
		t.Error("a refused request was journaled")
	}
	for _, secret := range []string{writeToken, expired, foreign, revoked[:len(revoked)-5], "no-such-token"} {
		if strings.Contains(s.log.String(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
}

func TestWhoMayReadAndWrite(t *testing.T) {
	listed, stranger := keyOf("listed"), keyOf("stranger")
	for name, test := range map[string]struct {
		change func(*setup)
		// The rights of nobody, a read token, a write token, the listed key, a stranger, and the tokens of those two,
		// from this machine and from beyond. r reads, g also takes a free name, and m also moves another's.
		near, far, statement string
	}{
		"no flags":    {func(s *setup) { s.TokensFile = "" }, "---mmmm", "-------", `may_read="any key on this machine" may_write="any key on this machine"`},
		"only open":   {func(s *setup) { s.TokensFile, s.Open = "", true }, "---mmmm", "---gggg", `may_read="any key"`},
		"tokens":      {func(*setup) {}, "-rmgggg", "-rm----", `may_write="any key on this machine (as a guest) and 2 tokens"`},
		"open":        {func(s *setup) { s.Open = true }, "-rmgggg", "-rmgggg", `may_read="any key and 3 tokens" may_write="any key (as a guest) and 2 tokens"`},
		"public":      {func(s *setup) { s.PublicReads = true }, "rrmgggg", "rrmrrrr", `may_read="anyone`},
		"empty list":  {func(s *setup) { s.keys = "[]" }, "-rmrrrr", "-rm----", `may_write="0 listed keys and 2 tokens"`},
		"list":        {func(s *setup) { s.keys = listing(listed) }, "-rmmrmr", "-rmm-m-", `may_write="1 listed key and 2 tokens"`},
		"open list":   {func(s *setup) { s.keys, s.Open = listing(listed), true }, "-rmmrmr", "-rmmrmr", `may_read="any key and 3 tokens"`},
		"public list": {func(s *setup) { s.keys, s.PublicReads = listing(listed), true }, "rrmmrmr", "rrmmrmr", `may_read="anyone`},
		"private":     {func(s *setup) { s.keys, s.Private = listing(listed), true }, "-rmm-m-", "-rmm-m-", `may_read="1 listed key and 3 tokens"`},
		"no keys":     {func(s *setup) { s.Private = true }, "-rm----", "-rm----", `may_write="0 listed keys and 2 tokens"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, test.change)
			must(s.config.Store.As(localUser).Put(t.Context(), store.Submission{Source: adder("held", 0)}))
			ofListed, _ := s.mint(listed, nil)
			ofStranger, _ := s.mint(stranger, nil)
			got, puts := "", 0
			binds := func(as credential, name string) bool {
				puts++
				return strings.Contains(string(s.put(as, adder(name, puts)).body), `"status":"accepted"`)
			}
			for _, from := range []credential{nobody, forwarded} {
				for i, as := range []credential{nobody, bearer(readToken), bearer(writeToken), signedBy(listed), signedBy(stranger), bearer(ofListed), bearer(ofStranger)} {
					as = both(as, from)
					reads := s.tool(as, "ls", nil).status == 200
					// This server has no pages, so a reader gets 404 for them.
					if signs := i == 3 || i == 4; !signs && (reads != (s.get(as, gitRefs).status == 200) || reads != (s.get(as, "/").status == 404)) {
						t.Errorf("caller %d: reads is %v, and git or the pages disagree", i, reads)
					}
					works := strings.Contains(string(s.tool(as, "next_job", nil).body), `"isError":false`)
					takes := binds(as, fmt.Sprint("free", puts))
					if works != takes {
						t.Errorf("caller %d: works is %v and writes is %v", i, works, takes)
					}
					switch {
					case binds(as, "held"):
						got += "m"
					case takes:
						got += "g"
					case reads:
						got += "r"
					default:
						got += "-"
					}
				}
			}
			if got != test.near+test.far || !strings.Contains(s.log.String(), test.statement) {
				t.Errorf("rights %s, want %s; and want %s in\n%.300s", got, test.near+test.far, test.statement, s.log)
			}
		})
	}
}

func TestGitTakesATokenAsPasswordAndNoSignature(t *testing.T) {
	s := start(t)
	s.get(header("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("git:"+readToken))), gitRefs).has(200, "refs/heads/journal")
	if challenge := s.get(signedBy(keyOf("a")), gitRefs).has(401).header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic") {
		t.Errorf("the challenge is %q", challenge)
	}
	s.request(t.Context(), http.MethodPost, api.GitPath+"/git-receive-pack", "0000", bearer(writeToken)).has(403)
	s.get(bearer(writeToken), api.GitPath+"/oath/store.key").has(404)
}

func TestTheAuthorIsWhoAuthenticated(t *testing.T) {
	s, key := start(t), keyOf("a")
	delegated, _ := s.mint(key, nil)
	upper := both(signedBy(key), header(api.KeyHeader, strings.ToUpper(key.Key().String())))
	for i, as := range []credential{bearer(writeToken), both(upper, bearer(writeToken)), bearer(delegated)} {
		s.tool(as, "put", args{"source": adder("f", i), "author": "someone-else"}).succeeds()
	}
	history := structured[struct{ Items []store.Event }](s.tool(bearer(readToken), "log", args{"name": "f"})).Items
	var got []string
	for _, event := range history {
		got = append(got, fmt.Sprint(event.Auth, ":", event.Author))
	}
	if want := fmt.Sprintf("[token:ci-bot key:%[1]s delegated:%[1]s/agent]", key.Key()); fmt.Sprint(got) != want {
		t.Errorf("authors %v, want %s", got, want)
	}
}

func TestAReaderNeverCausesACommit(t *testing.T) {
	s := start(t)
	s.put(bearer(writeToken), adder("f", 1)+adder("g", 2)).succeeds()
	readOnly, _ := s.mint(keyOf("a"), func(g *principal.Grant) { g.Write = false })
	before := s.entries()
	for _, as := range []credential{bearer(readToken), bearer(readOnly)} {
		s.tool(as, "verify", args{"name": "f"}).succeeds()
		s.tool(as, "mutate", args{"name": "f", "timeout": "0"}).succeeds("mutants killed")
		s.tool(as, "cross", args{"name": "f", "name_b": "g"}).succeeds("DISAGREE")
		s.tool(as, "put", args{"source": adder("h", 1), "dry_run": true}).succeeds()
		s.tool(as, "prove", args{"name": "f"})
		s.tool(as, "cross", args{"name": "f", "name_b": "g", "record": true}).fails("read-only")
		s.put(as, "(broken").fails("read-only")
		s.tool(as, "prelude", nil).fails("read-only")
		s.tool(as, "next_job", nil).fails("read-only")
	}
	if s.entries() != before {
		t.Error("a reader wrote")
	}
}

func TestAnyReaderMayTryAPut(t *testing.T) {
	s := start(t, func(s *setup) { s.PublicReads = true })
	for _, reader := range []credential{nobody, bearer(readToken)} {
		s.tool(reader, "put", args{"source": adder("f", 1), "dry_run": true}).succeeds(`"status":"would_accept"`)
	}
}

func TestADelegatedTokenKeepsToItsNames(t *testing.T) {
	s := start(t)
	token, _ := s.mint(keyOf("a"), func(g *principal.Grant) { g.Names = []string{"lib-*"} })
	s.put(bearer(token), adder("lib-f", 1)).succeeds("accepted")
	s.put(bearer(token), adder("lib-g", 1)+adder("main", 1)).fails("scope")
	s.tool(bearer(token), "get", args{"name": "lib-g"}).fails()
}

func TestAReloadNeverOpensTheGate(t *testing.T) {
	a, b := keyOf("a"), keyOf("b")
	s := start(t, func(s *setup) { s.keys = listing(a) })
	expect := func(state string, aWrites, bWrites bool) {
		t.Helper()
		for key, want := range map[*principal.Signer]bool{&a: aWrites, &b: bWrites} {
			before := s.entries()
			s.put(signedBy(*key), adder("f", int(before))).has(200)
			if wrote := s.entries() > before; wrote != want || (FolderKeys{Dir: s.config.Store.Journal().Dir()}.RoleOf((*key).Key()) == principal.Member) != want {
				t.Errorf("%s: key %s wrote: %v", state, (*key).Key(), wrote)
			}
		}
	}
	expect("at the start", true, false)
	s.write(s.keysFile, listing(b)) // of the same size, and perhaps the same time
	expect("replaced", false, true)
	for _, text := range []string{"[]", "", "[", `["00"]`} {
		s.write(s.keysFile, text)
		expect(text, false, false)
	}
	check(t, os.Remove(s.keysFile))
	expect("removed", false, false)
	s.put(bearer(writeToken), adder("g", 1)).succeeds()
	if body := s.get(nobody, "/healthz").has(503).body; string(body) != "degraded\na file of credentials is broken\n" {
		t.Errorf("a stranger is told %q", body)
	}
	s.get(bearer(readToken), "/healthz").has(503, "keys.json")
	s.write(s.keysFile, listing(a, b))
	expect("mended", true, true)
	s.get(nobody, "/healthz").has(200, "ok")
}

func TestTokensReload(t *testing.T) {
	s := start(t)
	s.write(s.tokensFile, strings.Replace(tokensJSON, writeToken, "fresh-token-0123456789", 1))
	s.tool(bearer(writeToken), "ls", nil).has(401)
	s.tool(bearer("fresh-token-0123456789"), "ls", nil).succeeds()
	s.write(s.tokensFile, tokensJSON+",")
	s.tool(bearer("fresh-token-0123456789"), "ls", nil).has(401, "broken")
	if log := s.log.String(); strings.Contains(log, "0123456789") || !strings.Contains(log, "tokens.json") {
		t.Errorf("the log must name the file and no token:\n%s", log)
	}
}

func TestBadAccessOptionsAreRefused(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.json")
	empty := filepath.Join(t.TempDir(), "keys.json")
	check(t, os.WriteFile(empty, []byte("[]"), 0o600))
	for _, options := range []AccessOptions{{KeysFile: missing}, {TokensFile: missing}, {KeysFile: "."}, {Private: true}, {Private: true, PublicReads: true},
		{Private: true, Open: true, KeysFile: empty}} {
		if _, err := LoadAccess(options, slog.Default()); err == nil {
			t.Errorf("%+v was taken", options)
		}
	}
}

func TestASignedRequestWritesOnce(t *testing.T) {
	s, as := start(t), signedBy(keyOf("a"))
	toA := toolCall(1, "put", args{"source": adder("f", 1)})
	var accepted atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if strings.Contains(string(s.post(as, toA).body), `"isError":false`) {
				accepted.Add(1)
			}
		})
	}
	if racers.Wait(); accepted.Load() != 1 || s.entries() != 1 {
		t.Fatalf("%d copies were accepted, in %d entries", accepted.Load(), s.entries())
	}
	s.put(as, adder("f", 2)).succeeds()
	s.post(as, toA).fails("entry 1", "request id")
	s.tool(as, "get", args{"name": "f"}).succeeds("(+ x 2)")
	s.tool(as, "get", args{"name": "f"}).succeeds("(+ x 2)")
	s.post(as, toolCall(2, "put", args{"source": adder("f", 1)})).succeeds()
	s.post(signedBy(keyOf("b")), toA).succeeds()
}

func TestAStampIsEnforced(t *testing.T) {
	s := start(t)
	stamped := func(stamp api.Stamp) reply {
		meta := `"params":{"_meta":{"oath/request":` + string(must(json.Marshal(stamp))) + "},"
		return s.post(signedBy(keyOf("a")), strings.Replace(toolCall(1, "put", args{"source": adder("f", 1)}), `"params":{`, meta, 1))
	}
	stamped(api.Stamp{Store: strings.Repeat("0", 32)}).has(401, "another store")
	stamped(api.Stamp{Store: s.storeID, Expires: time.Now().Add(-time.Second)}).has(401, "expired")
	stamped(api.Stamp{Store: s.storeID, Expires: time.Now().Add(time.Hour), Nonce: "1"}).succeeds()
}

func TestPutObjectAndAReplayedEnvelope(t *testing.T) {
	s, key := start(t), keyOf("a")
	seal := func(n int) args {
		def := must(syntax.NewMemory().Load("", adder("f", n)))[0]
		head := structured[store.Head](s.tool(signedBy(key), "head", args{"name": "f"}).succeeds())
		envelope, signature := must(principal.Sign(key, principal.Envelope{Name: "f", Artifact: def.Hash.String(), Parent: head.Parent, ParentRev: head.ParentRev})).Text()
		return args{"object": core.Encode(def.Def), "envelope": envelope, "signature": signature, "naming": args{"prop_names": []string{"adds"}, "param_names": []string{"x"}}}
	}
	submit := func(id int, as credential, sealed args) reply { return s.post(as, toolCall(id, "put_object", sealed)) }
	first := seal(1)
	submit(1, bearer(writeToken), first).fails("signed by the envelope's key")
	submit(1, signedBy(keyOf("b")), first).fails("signed by the envelope's key")
	submit(1, signedBy(key), first).succeeds(`"accepted"`)
	toB := seal(2)
	submit(2, signedBy(key), toB).succeeds(`"accepted"`)
	submit(3, signedBy(key), seal(1)).succeeds(`"accepted"`)
	// The name holds what toB states as its parent, but at a later revision.
	submit(4, signedBy(key), toB).succeeds(`"rejected"`, "stale")

	head := structured[store.Head](s.tool(bearer(readToken), "head", args{"name": "f"}))
	if head.ParentRev != 3 {
		t.Errorf("the revision is %d", head.ParentRev)
	}
	s.tool(bearer(readToken), "head", args{"name": "f", "hash": head.Parent}).succeeds("envelope_b64", key.Key().String())
	s.tool(bearer(readToken), "object", args{"hash": head.Parent}).succeeds(base64.StdEncoding.EncodeToString(first["object"].([]byte)), "meta_b64")
	s.tool(bearer(readToken), "explain", args{"name": "f"}).succeeds("KEY_SIGNED")
}
