//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/remote"
	"oath/testdata/journaltest"
)

// A drill puts a store through an operator's bad days.
type drill struct {
	rig
	server       *serverProcess
	puts         int64
	acknowledged []string
}

func (d *drill) start(storeDir string, args ...string) { d.server = d.serve(storeDir, args...) }

func (d *drill) health() error {
	client, err := remote.New(d.server.url, remote.Options{})
	d.check(err)
	defer client.Close()
	return client.Health(d.Context())
}

func (d *drill) put() error {
	d.puts++
	name := fmt.Sprint("f", d.puts)
	_, err := ops.Put.Call(d.Context(), d.signedIn(d.server), offsetBy(name, d.puts))
	if err == nil {
		d.acknowledged = append(d.acknowledged, name)
	}
	return err
}

func (d *drill) works() {
	d.Helper()
	if !waitFor(func() bool { return d.health() == nil }) {
		d.Fatal(d.health())
	}
	d.check(d.put())
}

func (d *drill) fails(cause string) {
	d.Helper()
	if d.put() == nil {
		d.Fatalf("a write succeeded although %s", cause)
	}
	if err := d.health(); err == nil || !strings.Contains(err.Error(), cause) {
		d.Fatalf("health is %v, want %q", err, cause)
	}
}

// refused runs a command that must fail and say why.
func (r rig) refused(why string, args ...string) {
	r.Helper()
	if out, err := r.command(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), why) {
		r.Fatalf("oath %v: %v, want %q in\n%s", args, err, why, out)
	}
}

func (r rig) tip(dir string) string {
	out, _ := journaltest.Command(r.path(dir), "rev-parse", "journal").Output()
	return string(out)
}

func (d *drill) awaitMirror(storeDir string) {
	d.Helper()
	if !waitFor(func() bool { return d.tip("mirror.git") == d.tip(storeDir) }) {
		d.Fatalf("the mirror never caught up: %v", d.health())
	}
}

// limitFiles stands in for the room on the server's disk.
func (d *drill) limitFiles(size uint64) {
	d.check(unix.Prlimit(d.server.process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestRecoveryDrill(t *testing.T) {
	d := &drill{rig: newRig(t)}
	for _, name := range []string{"mirror.git", "origin.git"} {
		journaltest.Git(t, d.dir, "init", "--bare", name)
	}
	d.oath("keygen", "--out", "me")
	d.start("first.git", "--mirror", "mirror.git")
	d.works()
	minted, err := d.command("token", "mint", "--key", "me.key", "--store", "first.git").Output()
	d.check(err)
	grant := strings.TrimSpace(string(minted))
	d.oath("backup", "old", "--store", "first.git")
	d.oath("token", "revoke", grant, "--key", "me.key", "--store", "first.git")

	t.Log("The disk fills.")
	d.limitFiles(64)
	d.fails("the disk is full")
	d.limitFiles(unix.RLIM_INFINITY)
	d.works()

	t.Log("The key's file is deleted, which doctor tells even one who has no credentials.")
	d.check(os.Remove(d.path("first.git/oath/store.key")))
	d.refused("degraded; no key to sign with", "doctor", "--remote", d.server.url)
	d.oath("restore", "old", "--store", "first.git")
	d.works()

	t.Log("The machine is lost, and an empty one takes its place.")
	d.awaitMirror("first.git")
	_ = d.server.stop(syscall.SIGKILL)
	d.check(os.RemoveAll(d.path("first.git")))
	d.start("empty.git", "--mirror", "mirror.git")
	d.fails("would fork")
	d.check(d.server.stop(syscall.SIGTERM))

	t.Log("The old backup is restored while the mirror is away.")
	d.check(os.Rename(d.path("mirror.git"), d.path("away.git")))
	if out := d.oath("restore", "old", "--store", "second.git"); !strings.Contains(out, "did not answer") {
		t.Fatal(out)
	}
	d.start("second.git", "--mirror", "mirror.git")
	d.fails("is a copy")
	if !waitFor(func() bool { return strings.Contains(fmt.Sprint(d.health()), "the mirror fails") }) {
		t.Fatalf("health is %v", d.health())
	}
	revoked, err := remote.New(d.server.url, remote.Options{Token: grant})
	d.check(err)
	defer revoked.Close()
	if _, err := revoked.StoreID(t.Context()); err == nil || !strings.Contains(err.Error(), "revocations") {
		t.Fatalf("the revoked token got %v", err)
	}
	d.check(os.Rename(d.path("away.git"), d.path("mirror.git")))
	d.refused("would fork", "doctor", "--store", "second.git")
	d.oath("restore", "mirror.git", "--store", "second.git")
	d.works()
	if _, err := revoked.StoreID(t.Context()); err == nil || !strings.Contains(err.Error(), "was revoked") {
		t.Fatalf("the revoked token got %v", err)
	}

	t.Log("The key is rotated, and the backup's key no longer serves.")
	d.oath("signers", "rotate", "--store", "second.git")
	d.works()
	d.check(d.server.stop(syscall.SIGTERM))
	d.oath("restore", "old", "--store", "third.git")
	d.start("third.git", "--mirror", "mirror.git", "--origin", "origin.git")
	d.fails("no key")
	d.oath("restore", "mirror.git", "--store", "third.git", "--store-key", "second.git/oath/store.key")
	d.works()

	t.Log("The origin is lost, and an empty one takes its place.")
	d.check(os.RemoveAll(d.path("origin.git")))
	d.fails("the origin")
	d.refused("origin.git", "doctor", "--store", "third.git")
	journaltest.Git(t, d.dir, "init", "--bare", "origin.git")
	d.works()

	d.awaitMirror("third.git")
	d.check(d.server.stop(syscall.SIGTERM))
	d.oath("doctor", "--store", "third.git")
	d.sound("mirror.git")
	names := d.oath("ls", "--store", "mirror.git")
	for _, name := range d.acknowledged {
		if !strings.Contains("\n"+names, "\n"+name+" ") {
			t.Errorf("%s was acknowledged, and is not in\n%s", name, names)
		}
	}
	if d.tip("origin.git") != d.tip("mirror.git") || strings.Count(names, "\n") > len(d.acknowledged)+1 {
		t.Errorf("the origin and the mirror differ, or a refused write landed:\n%s", names)
	}
}

func TestAReplicaResumesAndStopsWhenStale(t *testing.T) {
	r := newRig(t)
	r.write("tokens.json", `{"a-token-0123456789": {"principal": "replica"}}`)
	primary := &drill{rig: r, server: r.serve("primary.git", "--tokens", "tokens.json")}
	first := r.serve("replica.git", "--follow="+strings.Replace(primary.server.url, "://", "://git:a-token-0123456789@", 1)+"/store.git")
	if args, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", first.process.Pid)); err != nil || strings.Contains(string(args), "a-token") {
		t.Errorf("the replica's arguments are %q (%v)", args, err)
	}
	r.check(first.stop(syscall.SIGTERM))

	replica := r.serve("replica.git", "--public-reads", "--max-stale", "3s")
	reads := func() bool { return r.command("get", "f1", "--remote", replica.url).Run() == nil }
	primary.works()
	if !waitFor(reads) {
		t.Fatal("the replica did not follow after its restart")
	}
	r.check(primary.server.stop(syscall.SIGTERM))
	waitFor(func() bool { return !reads() })
	r.refused("too stale", "get", "f1", "--remote", replica.url)
}

func TestSIGTERMEndsAWriteThatWaitsForTheOrigin(t *testing.T) {
	d := &drill{rig: newRig(t)}
	journaltest.Git(t, d.dir, "init", "--bare", "origin.git")
	d.start("store.git", "--origin", "origin.git")
	// The hook never ends by itself while the test's folder is there.
	d.write("origin.git/hooks/pre-receive", "#!/bin/sh\ntouch stuck\nwhile [ -e stuck ]; do sleep 1; done\nexit 1\n")
	outcome := make(chan error, 1)
	go func() { outcome <- d.put() }()
	waitFor(func() bool { _, err := os.Stat(d.path("origin.git/stuck")); return !errors.Is(err, os.ErrNotExist) })
	d.check(d.server.stop(syscall.SIGTERM))
	if err := <-outcome; err == nil || strings.Contains(err.Error(), "deadline") {
		t.Fatalf("the write ended with %v", err)
	}
	d.sound("store.git")
}
