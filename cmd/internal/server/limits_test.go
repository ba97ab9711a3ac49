package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/store"
	"oath/store/worker"
)

// stub is a slow tool that does what a test says.
type stub struct {
	ops.Tool
	work func(context.Context) error
}

func (stub) About() ops.Info { return ops.Info{Name: "stub", Slow: true} }

func (s stub) Invoke(ctx context.Context, _ *ops.Env, _ []byte, _ api.Form) (ops.Result, error) {
	if err := s.work(ctx); err != nil {
		return ops.Result{}, err
	}
	return ops.Result{Text: "done", JSON: []byte("{}")}, nil
}

func withStub(work func(context.Context) error) func(*setup) {
	return func(s *setup) {
		s.prepare = func(s *Server) { maps.Copy(s.tools, newToolsByName([]ops.Tool{stub{ops.Guide, work}})) }
	}
}

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (s *site) awaitRunning(n int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(n, " calls run"), func() bool { return s.running.count() == n })
}

func TestAPanicCostsOneCall(t *testing.T) {
	s := start(t, withStub(func(context.Context) error { panic("a bug") }))
	s.tool(bearer(writeToken), "stub", nil).fails("fault in the server")
	s.put(bearer(writeToken), adder("f", 1)).succeeds()
	if !strings.Contains(s.log.String(), "a bug") {
		t.Error("the panic is not in the log")
	}
}

func TestACallerWaitsOnlyBehindItself(t *testing.T) {
	s := start(t, withStub(untilCancelled), func(s *setup) { s.Calls = 1 })
	ctx, leave := context.WithCancel(t.Context())
	replies := make(chan reply, maxWaiting+2)
	for range cap(replies) {
		go func() {
			replies <- s.request(ctx, http.MethodPost, api.ToolsPath, toolCall(1, "stub", nil), bearer(writeToken))
		}()
	}
	(<-replies).has(429, "under way")
	s.awaitRunning(1)
	s.put(bearer(otherToken), adder("f", 1)).succeeds()
	s.tool(bearer(writeToken), "get", args{"name": "f"}).succeeds()
	leave()
	eventually(t, "the queue is gone", func() bool {
		s.running.mu.Lock()
		defer s.running.mu.Unlock()
		return len(s.running.queues) == 0
	})
}

func TestAClientThatLeavesStopsItsWork(t *testing.T) {
	for name, transport := range transports {
		t.Run(name, func(t *testing.T) {
			s := start(t, withStub(untilCancelled))
			session := connect(t, transport(s), nil)
			ctx, leave := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() {
				_, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "stub"})
				ended <- err
			}()
			s.awaitRunning(1)
			must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "ls"}))
			if leave(); <-ended == nil {
				t.Error("the call succeeded")
			}
			s.awaitRunning(0)
		})
	}
}

func TestAStdioClientThatDiesStopsItsWork(t *testing.T) {
	s := newSite(t, withStub(untilCancelled))
	clientIn, serverOut := io.Pipe()
	check(t, clientIn.Close())
	if err := s.ServeStdio(t.Context(), strings.NewReader(toolCall(1, "stub", nil)), serverOut, localUser); err != nil && !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
	if log := s.log.String(); !strings.Contains(log, "tool=stub") || s.running.count() != 0 {
		t.Errorf("the call did not run and end:\n%s", log)
	}
}

func TestTimeLimits(t *testing.T) {
	s := start(t, withStub(untilCancelled), func(s *setup) { s.CallTime, s.GuestCallTime = 30*time.Millisecond, 10*time.Millisecond })
	s.tool(bearer(writeToken), "stub", nil).fails("time limit of 30ms")
	s.tool(signedBy(keyOf("a")), "stub", nil).fails("time limit of 10ms")
}

func TestACallThatTakesTooMuchMemoryIsEnded(t *testing.T) {
	runtime.GC()
	limit := liveHeap() + 32<<20
	s := start(t, func(s *setup) { s.MemoryBytes = limit }, withStub(func(ctx context.Context) error {
		hoard := make([]byte, 128<<20)
		defer runtime.KeepAlive(hoard)
		runtime.GC()
		return untilCancelled(ctx)
	}))
	s.tool(bearer(writeToken), "stub", nil).fails("short of memory")
	s.put(bearer(writeToken), adder("f", 1)).succeeds()
}

func TestRatesSpareThoseWhomTheOperatorKnows(t *testing.T) {
	listed, stranger := keyOf("listed"), keyOf("stranger")
	s := start(t, func(s *setup) { s.keys, s.PublicReads, s.GuestRate, s.GuestKeys = listing(listed), true, 0.001, 2 })
	for _, as := range []credential{nobody, signedBy(stranger)} {
		s.tool(as, "ls", nil).succeeds()
		if s.tool(as, "ls", nil).has(429).header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
	}
	s.get(nobody, gitRefs).has(429)
	token, _ := s.mint(stranger, nil)
	s.tool(bearer(token), "ls", nil).has(429)
	s.tool(signedBy(keyOf("second")), "ls", nil).succeeds()
	s.tool(signedBy(keyOf("third")), "ls", nil).has(429, "unlisted keys")
	for range 20 {
		s.tool(bearer(readToken), "ls", nil).succeeds()
		s.tool(signedBy(listed), "ls", nil).succeeds()
	}
}

func TestFreshKeysCannotFillTheDisk(t *testing.T) {
	s := start(t, func(s *setup) { s.GuestBytes = 10 * entryOverhead })
	var last reply
	for i := range 12 {
		last = s.put(signedBy(keyOf(fmt.Sprint(i))), "(rejected puts are journaled too")
	}
	if last.has(429, "written all that they may"); s.entries() == 0 || s.entries() >= 10 {
		t.Errorf("%d entries were written", s.entries())
	}
	s.tool(signedBy(keyOf("a")), "ls", nil).succeeds()
	s.put(bearer(writeToken), adder("f", 1)).succeeds()
}

// stall opens a connection, and sends the start of a request.
func (s *site) stall(start string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
	s.t.Cleanup(func() { check(s.t, conn.Close()) })
	check(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	must(io.WriteString(conn, start))
	return conn
}

func requestStart(headers string, length int) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\n%s\r\nContent-Length: %d\r\n\r\n", headers, length)
}

func TestAStalledClientIsDropped(t *testing.T) {
	s := start(t, func(s *setup) { s.ReadTime = 500 * time.Millisecond })
	var stalled []net.Conn
	for _, start := range []string{"", "POST /mcp HTTP/1.1\r\nHo", requestStart("Authorization: Bearer "+writeToken, 100) + "{", requestStart("Accept: */*", 100)} {
		stalled = append(stalled, s.stall(start))
	}
	for _, conn := range stalled {
		must(io.ReadAll(conn))
	}
}

func TestSilentConnectionsMakeRoom(t *testing.T) {
	s := start(t, func(s *setup) { s.Connections, s.ReadTime = 4, time.Hour })
	for range 8 {
		s.stall("POST /mcp HTTP/1.1\r\nHo")
	}
	s.tool(bearer(readToken), "ls", nil).succeeds()
}

func TestAnEasyProofOvertakesOnlyOtherAuthorsAndNames(t *testing.T) {
	// With no worker, the head of the queue stands for a proof that never ends.
	s := start(t)
	s.requireProofs()
	s.put(bearer(writeToken), adder("slow", 1)+adder("behind", 2)).succeeds()
	s.put(signedBy(keyOf("rival")), adder("slow", 3)).succeeds()
	s.put(bearer(otherToken), adder("easy", 4)).succeeds()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	worker.RunAhead(ctx, s.config.Store, worker.Options{ProveOptions: store.ProveOptions{Timeout: store.DefaultTimeout}, Settled: func(store.Report) { stop() }})
	if bound := structured[struct{ Items []struct{ Name string } }](s.tool(bearer(readToken), "ls", nil)).Items; fmt.Sprint(bound) != "[{easy}]" {
		t.Errorf("bound: %v", bound)
	}
}

func TestStalledBodiesHoldBoundedMemoryAndNobodyUp(t *testing.T) {
	const limit = 4 * smallBody
	s := start(t, func(s *setup) { s.RequestBytes = limit })
	var refused atomic.Int32
	var readers sync.WaitGroup
	t.Cleanup(readers.Wait)
	for range 3 * heldBodies {
		conn := s.stall(requestStart(api.KeyHeader+": 00", limit) + strings.Repeat(" ", limit-1))
		readers.Go(func() {
			status := make([]byte, len("HTTP/1.1 503"))
			if _, err := io.ReadFull(conn, status); err == nil && strings.HasSuffix(string(status), "503") {
				refused.Add(1)
			}
		})
	}
	eventually(t, "the excess is refused", func() bool { return refused.Load() >= heldBodies })
	s.put(signedBy(keyOf("a")), adder("f", 1)).succeeds()
	s.put(bearer(writeToken), adder("g", 1)+strings.Repeat(" ", limit/2)).succeeds()
}

func TestHostileSourceIsRefusedAndTheServerGoesOn(t *testing.T) {
	s, as := start(t), bearer(writeToken)
	s.put(as, strings.Repeat("(", 4_000_000)).succeeds(`"rejected"`, "limit")
	s.put(as, "(defn big [] [] Int "+strings.Repeat("9", 1_000_000)+")").succeeds(`"rejected"`, "limit")
	s.put(as, "(defn squared [] [(n Int) (x Int)] Int (if (<= n 0) x (squared (- n 1) (* x x))))").succeeds()
	s.tool(as, "eval", args{"expr": "(squared 64 3)"}).fails("1,048,576 bits")
	s.tool(as, "eval", args{"expr": "(squared 2 3)"}).succeeds("81")
}

func TestShutdownLetsACallFinish(t *testing.T) {
	release := make(chan struct{})
	s := start(t, withStub(func(ctx context.Context) error {
		<-release
		return ctx.Err()
	}))
	var parties sync.WaitGroup
	parties.Go(func() { s.tool(bearer(writeToken), "stub", nil).succeeds("done") })
	s.awaitRunning(1)
	parties.Go(s.stop)
	eventually(t, "the server is stopping", func() bool { return strings.Contains(s.log.String(), "shutting down") })
	close(release)
	parties.Wait()
}

func TestACallThatAShutdownEndsHasAnAnswer(t *testing.T) {
	t.Parallel()
	s := start(t, withStub(untilCancelled))
	answer := make(chan reply)
	go func() { answer <- s.tool(bearer(writeToken), "stub", nil) }()
	s.awaitRunning(1)
	s.stop()
	(<-answer).fails("shutting down")
}
