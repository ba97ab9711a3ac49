package server

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"oath/cmd/internal/api"
	"oath/policy/principal"
	"oath/store"
)

const (
	writeToken = "write-token-0123456789"
	otherToken = "other-token-0123456789"
	readToken  = "read-token-0123456789"
	tokensJSON = `{"` + writeToken + `": {"principal": "ci-bot", "write": true}, "` + otherToken + `": {"principal": "other-bot", "write": true},
		"` + readToken + `": {"principal": "reader"}}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for something that must happen, however busy the machine is.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func keyOf(seed string) principal.Signer {
	digest := sha256.Sum256([]byte(seed))
	return principal.NewSigner(ed25519.NewKeyFromSeed(digest[:]))
}

// adder is a function whose hash depends on n.
func adder(name string, n int) string {
	return fmt.Sprintf("(defn %[1]s [] [(x Int)] Int (+ x %[2]d) (prop adds [(x Int)] (== (- (%[1]s x) x) %[2]d)))", name, n)
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// setup is what a test may change before its server starts.
type setup struct {
	AccessOptions
	Limits
	// keys is the text of the authorized keys file, or "" for none.
	keys string
	// hosts are the names that the operator adds.
	hosts []string
	// prepare may add tools.
	prepare func(*Server)
}

// site is a server on a loopback port.
type site struct {
	*Server
	t                    testing.TB
	url                  string
	tokensFile, keysFile string
	hostNames            []string
	log                  *syncBuffer
	client               *http.Client
	// stop shuts it down, and waits.
	stop func()
}

func newSite(t testing.TB, changes ...func(*setup)) *site {
	dir := t.TempDir()
	s := &site{t: t, tokensFile: filepath.Join(dir, "tokens.json"), keysFile: filepath.Join(dir, "keys.json"), log: new(syncBuffer)}
	with := setup{AccessOptions: AccessOptions{TokensFile: s.tokensFile}, Limits: DefaultLimits(), prepare: func(*Server) {}}
	with.MemoryBytes = 0 // the tests share one heap
	for _, change := range changes {
		change(&with)
	}
	s.hostNames = with.hosts
	s.write(s.tokensFile, tokensJSON)
	if with.keys != "" {
		with.KeysFile = s.keysFile
		s.write(s.keysFile, with.keys)
	}
	level := slog.LevelDebug
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		level = slog.LevelInfo
	}
	logger := slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: level}))
	st := must(store.Create(filepath.Join(dir, "store.git"), store.Options{}))
	t.Cleanup(func() { check(t, st.Close()) })
	s.Server = must(New(t.Context(), Config{Store: st, Access: must(LoadAccess(with.AccessOptions, logger)), Limits: with.Limits,
		Logger: logger}))
	with.prepare(s.Server)
	return s
}

func start(t testing.TB, changes ...func(*setup)) *site {
	s := newSite(t, changes...)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.url, s.client = "http://"+listener.Addr().String(), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Serve(ctx, Endpoint{Listener: listener, Hosts: s.hostNames}) }()
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		cancel()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	return s
}

func listing(keys ...principal.Signer) string {
	listed := []principal.Key{}
	for _, key := range keys {
		listed = append(listed, key.Key())
	}
	return string(must(json.Marshal(listed)))
}

func (s *site) write(path, text string) { check(s.t, os.WriteFile(path, []byte(text), 0o600)) }

// requireProofs makes every put pending. It skips the test if there is no z3.
func (s *site) requireProofs() {
	if _, err := exec.LookPath("z3"); err != nil {
		s.t.Skip("z3 is not installed")
	}
	s.write(store.PolicyFile(s.config.Store.Journal().Dir()), `{"rules": [{"names": ["*"], "require_proven": true}]}`)
}

func (s *site) entries() uint64 { return must(s.config.Store.View()).Checkpoint().Seq }

func (s *site) mint(issuer principal.Signer, change func(*principal.Grant)) (token, id string) {
	grant := principal.Grant{Label: "agent", Store: s.storeID, Expires: time.Now().Add(time.Hour), Names: []string{"*"}, Write: true}
	if change != nil {
		change(&grant)
	}
	token, grant, err := principal.Mint(issuer, grant)
	check(s.t, err)
	return token, grant.ID
}

// A credential sets the headers of a request with the given body.
type credential func(header http.Header, body string)

func nobody(http.Header, string) {}

func header(name, value string) credential {
	return func(h http.Header, _ string) { h.Set(name, value) }
}

func bearer(token string) credential { return header("Authorization", "Bearer "+token) }

func signedBy(key principal.Signer) credential {
	return func(h http.Header, body string) {
		h.Set(api.KeyHeader, key.Key().String())
		h.Set(api.SignatureHeader, hex.EncodeToString(must(key.Sign([]byte(body)))))
	}
}

func both(first, second credential) credential {
	return func(h http.Header, body string) { first(h, body); second(h, body) }
}

type args = map[string]any

func toolCall(id int, tool string, arguments args) string {
	return string(must(json.Marshal(args{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": args{"name": tool, "arguments": arguments}})))
}

// reply is an HTTP response, and the tool result in it if there is one.
type reply struct {
	t       testing.TB
	status  int
	header  http.Header
	body    []byte
	failure error
}

func (s *site) request(ctx context.Context, method, path, body string, as credential) reply {
	request := must(http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body)))
	as(request.Header, body)
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		return reply{t: s.t, failure: err}
	}
	data, err := io.ReadAll(response.Body)
	if closeErr := response.Body.Close(); err == nil {
		err = closeErr
	}
	return reply{s.t, response.StatusCode, response.Header, data, err}
}

func (s *site) post(as credential, body string) reply {
	return s.request(s.t.Context(), http.MethodPost, api.ToolsPath, body, as)
}

func (s *site) get(as credential, path string) reply {
	return s.request(s.t.Context(), http.MethodGet, path, "", as)
}

func (s *site) tool(as credential, name string, arguments args) reply {
	return s.post(as, toolCall(1, name, arguments))
}

func (s *site) put(as credential, source string) reply {
	return s.tool(as, "put", args{"source": source})
}

func (r reply) has(status int, parts ...string) reply {
	r.t.Helper()
	if r.failure != nil || r.status != status {
		r.t.Errorf("status %d (%v), want %d: %.500s", r.status, r.failure, status, r.body)
	}
	for _, part := range parts {
		if !bytes.Contains(r.body, []byte(part)) {
			r.t.Errorf("want %q in %.1000s", part, r.body)
		}
	}
	return r
}

func (r reply) succeeds(parts ...string) reply {
	r.t.Helper()
	return r.has(http.StatusOK, append(parts, `"isError":false`)...)
}

func (r reply) fails(parts ...string) {
	r.t.Helper()
	r.has(http.StatusOK, append(parts, `"isError":true`, `"text":"error: `)...)
}

// structured decodes the structured result.
func structured[T any](r reply) T {
	var response struct {
		Result struct{ StructuredContent T }
	}
	check(r.t, json.Unmarshal(r.body, &response))
	return response.Result.StructuredContent
}
