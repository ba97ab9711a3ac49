//go:build unix

package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/remote"
	"oath/policy/principal"
	"oath/store"
	"oath/store/ledger"
	"oath/store/worker"
	"oath/testdata/journaltest"
)

// rig is a folder in which a test runs servers and commands.
type rig struct {
	*testing.T
	dir string
}

func newRig(t *testing.T) rig {
	t.Parallel()
	return rig{t, t.TempDir()}
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r rig) write(name, text string) {
	r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.check(os.WriteFile(r.path(name), []byte(text), 0o700))
}

func (r rig) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
}

func (r rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command("oath", args...)
	cmd.Dir, cmd.Env = r.dir, r.env()
	return cmd
}

// oath returns the output of a command that must succeed.
func (r rig) oath(args ...string) string {
	r.Helper()
	out, err := r.command(args...).CombinedOutput()
	if err != nil {
		r.Fatalf("oath %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (r rig) serve(storeDir string, args ...string) *serverProcess {
	server, err := launchServer(r.path(storeDir+".log"), r.env(), append(args, "--store", storeDir)...)
	r.check(err)
	r.Cleanup(func() { _ = server.stop(syscall.SIGTERM) }) // the test may have killed it
	return server
}

// signedIn returns a client of the server with a fresh key.
func (r rig) signedIn(server *serverProcess) ops.Backend {
	_, private, err := ed25519.GenerateKey(nil)
	r.check(err)
	key := principal.NewSigner(private)
	client, err := remote.New(server.url, remote.Options{Signer: key})
	r.check(err)
	r.Cleanup(client.Close)
	return ops.Backend{Remote: client, Signer: key}
}

func (r rig) sound(storeDir string) {
	r.Helper()
	r.oath("audit", storeDir)
	journaltest.Fsck(r.T, r.path(storeDir))
}

func offsetBy(name string, n int64) ops.SourceInput {
	return ops.SourceInput{Source: fmt.Sprintf("(defn %[1]s [] [(x Int)] Int (+ x %[2]d) (prop adds [(x Int)] (== (- (%[1]s x) x) %[2]d)))", name, n)}
}

func TestKillingTheServerLosesNothingAcknowledged(t *testing.T) {
	r, kills := newRig(t), 4
	if os.Getenv("OATH_SOAK") != "" {
		kills = 1000
	}
	var serial, total atomic.Int64
	var acknowledged sync.Map
	// keepPutting puts fresh names for as long as put acknowledges them.
	keepPutting := func(put func(ops.SourceInput) bool) {
		for {
			n := serial.Add(1)
			name := fmt.Sprint("f", n)
			if !put(offsetBy(name, n)) {
				return
			}
			acknowledged.Store(name, true)
			total.Add(1)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range kills {
		server, before := r.serve("codebase.git"), total.Load()
		var writers sync.WaitGroup
		var killed atomic.Bool
		for range 16 {
			b := r.signedIn(server)
			writers.Go(func() {
				keepPutting(func(in ops.SourceInput) bool {
					reports, err := ops.Put.Call(t.Context(), b, in)
					if err != nil && !killed.Load() || err == nil && reports.Items[0].Status != ledger.StatusAccepted {
						t.Errorf("%+v, %v", reports, err)
					}
					return err == nil
				})
			})
		}
		writers.Go(func() {
			keepPutting(func(in ops.SourceInput) bool {
				put := r.command("put", "-")
				put.Stdin = strings.NewReader(in.Source)
				out, err := put.CombinedOutput()
				if err != nil {
					t.Errorf("the command beside the server: %v\n%s", err, out)
				}
				return err == nil && !killed.Load()
			})
		})
		waitFor(func() bool { return total.Load() > before+16 })
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		killed.Store(true)
		if server.stop(syscall.SIGKILL) == nil {
			t.Error("the server outlived SIGKILL")
		}
		writers.Wait()
	}
	var bound []store.Listed
	r.check(json.Unmarshal([]byte(r.oath("ls", "--json")), &bound))
	for _, listed := range bound {
		acknowledged.Delete(listed.Name)
	}
	for name := range acknowledged.Range {
		t.Errorf("%s was acknowledged, and is lost", name)
	}
	t.Logf("%d puts were acknowledged over %d kills", total.Load(), kills)
	r.sound("codebase.git")
}

func TestTwoServersRaceForOneNameThroughOneOrigin(t *testing.T) {
	r := newRig(t)
	journaltest.Git(t, r.dir, "init", "--quiet", "--bare", "origin.git")
	first := r.serve("a.git", "--origin", "origin.git")
	key, err := os.ReadFile(r.path("a.git/oath/store.key"))
	r.check(err)
	r.write("b.git/oath/store.key", string(key))
	second := r.serve("b.git", "--origin", "origin.git")

	// Each envelope names the revision that its author saw, so of two that saw the same, one is stale.
	var serial, wins atomic.Int64
	var racers sync.WaitGroup
	for _, b := range []ops.Backend{r.signedIn(first), r.signedIn(second)} {
		racers.Go(func() {
			for range 4 {
				reports, err := ops.Put.Call(t.Context(), b, offsetBy("contested", serial.Add(1)))
				if err == nil && reports.Items[0].Status == ledger.StatusAccepted {
					wins.Add(1)
				} else if err != nil || !strings.Contains(reports.Items[0].Error, "stale") {
					t.Errorf("%+v, %v", reports, err)
				}
			}
		})
	}
	racers.Wait()
	var bound store.Definition
	r.check(json.Unmarshal([]byte(r.oath("get", "contested", "--json", "--store", journaltest.Clone(t, r.path("origin.git"), "--branch=journal"))), &bound))
	if wins.Load() == 0 || bound.Revision != uint64(wins.Load()) {
		t.Errorf("%d puts won, and the revision is %d", wins.Load(), bound.Revision)
	}
	for _, storeDir := range []string{"a.git", "b.git"} {
		if !waitFor(func() bool { return r.oath("log", "--store", storeDir) == r.oath("log", "--store", "origin.git") }) {
			t.Errorf("%s never caught up", storeDir)
		}
		r.sound(storeDir)
	}
}

func TestRemoteWorkersNeedNoTrust(t *testing.T) {
	if _, err := exec.LookPath("z3"); err != nil {
		t.Skip("z3 is not installed")
	}
	r := newRig(t)
	r.write("codebase.git/policy.json", `{"rules": [{"names": ["*"], "require_proven": true}]}`)
	r.write("tokens.json", `{"worker-token-0123456789": {"principal": "worker", "write": true}}`)
	server := r.serve("codebase.git", "--workers", "0", "--tokens", "tokens.json")
	b, ctx := r.signedIn(server), t.Context()
	// The second is false, at an input that no test draws.
	reports, err := ops.Put.Call(ctx, b, ops.SourceInput{Source: `
		(defn least [] [(a Int) (b Int)] Int (if (< a b) a b) (prop low [(a Int) (b Int)] (<= (least a b) a)))
		(defn nearly [] [(a Int) (b Int)] Int (if (and (== (* 7 a) (+ b 86419753)) (== (* 3 b) (+ a 1049382701))) (+ a 1) a)
			(prop low [(a Int) (b Int)] (<= (nearly a b) a)))`})
	r.check(err)
	sound, unsound := reports.Items[0], reports.Items[1]
	expect := func(put store.Report, want ledger.Status) {
		t.Helper()
		if outcome, err := ops.Outcome.Call(ctx, b, ops.OutcomeInput{Seq: put.Seq}); err != nil || outcome.Items[0].Status != want {
			t.Fatalf("%s is not %s: %+v, %v", put.Name, want, outcome, err)
		}
	}

	// A worker passes off the proof of one as that of the other.
	assigned, err := ops.NextJob.Call(ctx, b, ops.JobInput{})
	r.check(err)
	prover := store.Empty()
	evidence, err := worker.Attempt(ctx, assigned.Job, store.DefaultTimeout)
	r.check(err)
	r.check(prover.Close())
	evidence[0].Hash = unsound.Hash
	if _, err := ops.SubmitEvidence.Call(ctx, b, ops.EvidenceInput{Seq: unsound.Seq, Evidence: evidence}); err == nil {
		t.Error("a false proof was taken")
	}
	expect(unsound, ledger.StatusPending)

	// A worker dies in the middle of a proof: after giving its version, its solver never answers.
	r.write("mute-z3", "#!/bin/sh\nmkdir asked 2>/dev/null && exec z3 \"$@\"\n: >started\nwhile read -r line; do :; done\n")
	doomed := r.command("prove-worker", "--remote", server.url, "--timeout", "1s")
	doomed.Env = append(doomed.Env, "OATH_TOKEN=worker-token-0123456789", "OATH_Z3="+r.path("mute-z3"))
	r.check(doomed.Start())
	started := waitFor(func() bool { _, err := os.Stat(r.path("started")); return err == nil })
	r.check(doomed.Process.Kill())
	if doomed.Wait() == nil || !started {
		t.Fatal("the worker was not killed in a proof")
	}
	expect(sound, ledger.StatusPending)

	r.oath("keygen", "--out", "worker")
	waitFor(func() bool {
		r.oath("prove-worker", "--once", "--remote", server.url, "--key", "worker.key")
		return strings.TrimSpace(r.oath("ls", "--pending", "--json")) == "[]"
	})
	expect(sound, ledger.StatusAccepted)
	expect(unsound, ledger.StatusBlocked)
	r.sound("codebase.git")
}

// lossy is a server that never gets the evidence on one entry.
type lossy struct {
	ops.Remote
	seq uint64
}

func (l lossy) Call(ctx context.Context, tool string, in, out any) error {
	if evidence, submits := in.(ops.EvidenceInput); submits && evidence.Seq == l.seq {
		return errors.New("too large")
	}
	return l.Remote.Call(ctx, tool, in, out)
}

func TestAFailingJobHoldsUpNoOther(t *testing.T) {
	if _, err := exec.LookPath("z3"); err != nil {
		t.Skip("z3 is not installed")
	}
	r := newRig(t)
	r.write("codebase.git/policy.json", `{"rules": [{"names": ["*"], "require_proven": true}]}`)
	b := r.signedIn(r.serve("codebase.git", "--workers", "0"))
	put, err := ops.Put.Call(t.Context(), b, ops.SourceInput{Source: offsetBy("first", 1).Source + offsetBy("second", 2).Source})
	r.check(err)
	var settled []string
	err = workRemotely(t.Context(), ops.Backend{Remote: lossy{b.Remote, put.Items[0].Seq}}, worker.Options{Once: true,
		ProveOptions: store.ProveOptions{Timeout: 2 * time.Minute}, Settled: func(report store.Report) { settled = append(settled, report.Name) }})
	if err == nil || !strings.Contains(err.Error(), "too large") || !slices.Equal(settled, []string{"second"}) {
		t.Errorf("settled %q, with the error %v", settled, err)
	}
}

func TestTheConformanceCorpusOverHTTP(t *testing.T) {
	if os.Getenv("OATH_SUITES") == "" {
		t.Skip("OATH_SUITES does not name the folder of the conformance suite")
	}
	r := newRig(t)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(os.Getenv("OATH_SUITES"), "conformance", name))
		r.check(err)
		return string(data)
	}
	b, hashes := r.signedIn(r.serve("codebase.git")), map[string]string{}
	for file := range strings.FieldsSeq(read("order.txt")) {
		reports, err := ops.Put.Call(t.Context(), b, ops.SourceInput{File: file, Source: read("examples/" + file)})
		r.check(err)
		for _, report := range reports.Items {
			hashes[report.Name] = report.Hash.String()
		}
	}
	for line := range strings.Lines(read("hashes.txt")) {
		if name, want, _ := strings.Cut(strings.TrimSpace(line), "\t"); hashes[name] != want {
			t.Errorf("%s has the hash %s, want %s", name, hashes[name], want)
		}
	}
	if report := r.oath("audit", "--quick"); !strings.Contains(report, fmt.Sprint(len(hashes), " author-signed")) {
		t.Errorf("not all %d puts left an envelope:\n%s", len(hashes), report)
	}
}
