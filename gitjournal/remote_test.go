package gitjournal

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/store.git"
}

func bare(t *testing.T) string {
	dir := t.TempDir()
	journaltest.Git(t, dir, "init", "--bare")
	return dir
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// unpolled keeps background fetches out of a test.
var unpolled = Options{Interval: time.Hour}

func through(origin string, first *Journal) Options {
	opts := unpolled
	opts.Origin = origin
	if first != nil {
		opts.KeyFile = first.opts.KeyFile
	}
	return opts
}

func TestUploadPack(t *testing.T) {
	t.Parallel()
	j := create(t, Options{})
	fill(t, j, 30)
	url := serve(t, j.UploadPack())
	for _, version := range []string{"protocol.version=0", "protocol.version=2"} {
		clone := filepath.Join(t.TempDir(), "clone")
		journaltest.Git(t, "", "-c", version, "clone", "--depth=1", url, clone)
		fill(t, j, 1)
		journaltest.Git(t, clone, "-c", version, "pull", "--ff-only", "--unshallow")
		equal(t, version, headSeq(reopen(t, clone)), headSeq(j))
		sound(t, clone)
		if out, err := journaltest.Command(clone, "push", "origin", "HEAD:other").CombinedOutput(); err == nil || !strings.Contains(string(out), "only be cloned") {
			t.Errorf("push: %v: %s", err, out)
		}
	}

	post := func(body io.Reader) (int, string) {
		request := must(http.NewRequest(http.MethodPost, url+"/git-upload-pack", body))
		request.Header = http.Header{"Content-Type": {"application/x-git-upload-pack-request"}, "Content-Encoding": {"gzip"}, "Git-Protocol": {"version=2"}}
		response, err := http.DefaultClient.Do(request)
		ok(t, err)
		defer func() { ok(t, response.Body.Close()) }()
		return response.StatusCode, string(must(io.ReadAll(response.Body)))
	}
	if status, text := post(zipped(t, "0014command=ls-refs\n0000")); status != http.StatusOK || !strings.Contains(text, Branch) {
		t.Errorf("ls-refs: %d %s", status, text)
	}
	status, _ := post(zipped(t, strings.Repeat("0", 32<<20+1)))
	equal(t, "status of a gzip bomb", status, http.StatusBadRequest)
	for _, path := range []string{"/oath/store.key", "/HEAD", "/info/refs"} {
		response, err := http.Get(url + path)
		ok(t, err)
		ok(t, response.Body.Close())
		equal(t, path+" is refused", response.StatusCode >= 400, true)
	}
}

func zipped(t *testing.T, text string) io.Reader {
	var body bytes.Buffer
	w := must(gzip.NewWriterLevel(&body, gzip.BestSpeed))
	must(io.WriteString(w, text))
	ok(t, w.Close())
	return &body
}

func TestFollow(t *testing.T) {
	primary := create(t, Options{})
	fill(t, primary, 3)
	opts := Options{Interval: 5 * time.Millisecond, Check: func(_ context.Context, step Step) error {
		if step.Entry.Kind == "bad" {
			return errors.New("against policy")
		}
		return nil
	}}
	replica := closing(t, must(Follow(t.Context(), t.TempDir(), serve(t, primary.UploadPack()), opts)))
	equal(t, "after the first fetch", headSeq(replica), 3)
	fill(t, primary, 2)
	eventually(t, "the replica catches up", func() bool { return headSeq(replica) == 5 })
	_, err := reopen(t, replica.Dir()).Append(t.Context(), increment)
	wantError(t, err, ErrReplica, "follows http")

	must(add(primary, Draft{Kind: "bad"}))
	eventually(t, "the replica objects", func() bool { return errors.Is(replica.Health(), ErrRefused) })
	wantError(t, replica.Sync(t.Context()), ErrRefused, "entry 6")
	equal(t, "after a refusal", headSeq(replica), 5)
	ok(t, replica.Close())
	sound(t, replica.Dir())
	refsAreCurrent(t, replica.Dir())
}

func TestFollowRefuses(t *testing.T) {
	dir := filled(t, 4)
	replica := closing(t, must(Follow(t.Context(), t.TempDir(), dir, unpolled)))
	journaltest.Rollback(t, dir, 2)
	wantError(t, replica.Sync(t.Context()), ErrRewritten, "no longer reaches entry 4")
	forker := reopen(t, dir)
	for range 3 {
		must(forker.Append(t.Context(), increment))
	}
	ok(t, forker.Close())
	wantError(t, replica.Sync(t.Context()), ErrRewritten, "different entries numbered 4")
	equal(t, "entries", headSeq(replica), 4)
	_, err := Follow(t.Context(), filled(t, 1), dir, unpolled)
	wantError(t, err, ErrRewritten, "the wrong remote")

	fresh, distrustful := t.TempDir(), unpolled
	distrustful.Trust = append(distrustful.Trust, publicKey(fixedKey))
	_, err = Follow(t.Context(), fresh, dir, distrustful)
	wantError(t, err, ErrRefused, "trusted key")
	_, err = Open(fresh, Options{})
	wantError(t, err, ErrNotFound, "first fetch")
	equal(t, "after a second try", headSeq(closing(t, must(Follow(t.Context(), fresh, dir, unpolled)))), 5)

	journaltest.EditFile(t, dir, 5, "counter", []byte("9"))
	_, err = Follow(t.Context(), t.TempDir(), dir, unpolled)
	wantError(t, err, ErrRefused, "entry 5")
	_, err = Follow(t.Context(), t.TempDir(), bare(t), unpolled)
	wantError(t, err, nil, "has no "+Branch)
}

func TestWritersRaceThroughOneOrigin(t *testing.T) {
	t.Parallel()
	const each = 6
	origin := bare(t)
	opts := through(origin, create(t, Options{}))
	writers := make([]*Journal, 2)
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() { // They race to start the journal too.
			writers[i] = create(t, opts)
			for range each {
				must(writers[i].Append(t.Context(), increment))
			}
		})
	}
	all.Wait()
	equal(t, "counter", counter(reopen(t, origin)), 2*each)
	for _, j := range writers {
		ok(t, j.Sync(t.Context()))
		ok(t, j.Close())
		equal(t, "counter", counter(reopen(t, j.Dir())), 2*each)
		sound(t, j.Dir())
		refsAreCurrent(t, j.Dir())
	}
	sound(t, origin)
}

func TestSecondWriter(t *testing.T) {
	origin := bare(t)
	first := closing(t, must(Create(filled(t, 2), through(origin, nil))))
	second := create(t, through(origin, nil))
	equal(t, "entries that the second writer joined", headSeq(second), 2)
	_, err := second.Append(t.Context(), increment)
	key := publicKey(must(repo.ReadKey(second.opts.KeyFile)))
	wantError(t, err, ErrNoKey, fmt.Sprintf("%x", key))

	ok(t, first.AdmitKey(t.Context(), key))
	must(second.Append(t.Context(), increment))
	// A refusal, too, is decided on the origin's tip.
	_, err = first.Append(t.Context(), func(tx *Tx) error { return fmt.Errorf("refused at %d", tx.NextSeq()) })
	wantError(t, err, nil, "refused at 5")
	// A process that was not told of the origin goes through it all the same.
	must(reopen(t, first.Dir()).Append(t.Context(), increment))
	equal(t, "counter", counter(reopen(t, origin)), 2)

	_, err = Create(filled(t, 1), through(origin, nil))
	wantError(t, err, ErrRewritten, "")
}

func TestOriginFails(t *testing.T) {
	t.Parallel()
	const dieOnce = `[ -e died ] && exit 0; touch died; kill -9 $PPID`
	for name, c := range map[string]struct {
		hook, script string
		landed       bool
		uncertain    bool
	}{
		"dies before the update":   {"pre-receive", dieOnce, true, false},
		"dies after the update":    {"reference-transaction", `[ $1 = committed ] || exit 0; ` + dieOnce, true, false},
		"refuses":                  {"pre-receive", "exit 1", false, false},
		"updates and is then gone": {"reference-transaction", `[ $1 = committed ] || exit 0; mv HEAD away; ` + dieOnce, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			origin := bare(t)
			j := create(t, through(origin, nil))
			hook := filepath.Join(origin, "hooks", c.hook)
			ok(t, os.WriteFile(hook, []byte("#!/bin/sh\n"+c.script+"\n"), 0o700))
			_, err := j.Append(t.Context(), increment)
			if (err == nil) != (c.landed && !c.uncertain) || errors.Is(err, ErrUncertain) != c.uncertain {
				t.Fatalf("got %v", err)
			}
			if ok(t, os.Remove(hook)); c.uncertain {
				ok(t, os.Rename(filepath.Join(origin, "away"), filepath.Join(origin, "HEAD")))
			}
			must(j.Append(t.Context(), increment))
			equal(t, "counter", counter(reopen(t, origin)), map[bool]int{false: 1, true: 2}[c.landed])
			ok(t, j.Close())
			sound(t, j.Dir())
		})
	}
}

func TestOriginUnreachable(t *testing.T) {
	origin := bare(t)
	j := create(t, through(origin, nil))
	must(j.Append(t.Context(), increment))
	ok(t, j.Close())
	ok(t, os.Rename(origin, origin+".away"))

	j = closing(t, must(Create(j.Dir(), through(origin, nil))))
	_, err := j.Append(t.Context(), increment)
	wantError(t, err, nil, "nothing was recorded: git push "+origin)
	equal(t, "counter", counter(j), 1)
	eventually(t, "Health reports it", func() bool { return j.Health() != nil })

	ok(t, os.Rename(origin+".away", origin))
	must(j.Append(t.Context(), increment))
	equal(t, "counter", counter(reopen(t, origin)), 2)
}

func TestMirror(t *testing.T) {
	mirror := bare(t)
	j := create(t, Options{Mirror: mirror, Interval: 5 * time.Millisecond})
	fill(t, reopen(t, j.Dir()), 1)
	eventually(t, "another process's entry is mirrored", func() bool {
		out, _ := journaltest.Command(mirror, "rev-list", "--count", "journal").Output()
		return string(out) == "2\n"
	})
	fill(t, j, 1)
	ok(t, j.Close())
	equal(t, "mirrored by Close", headSeq(reopen(t, mirror)), 2)
}

func TestBrokenMirrorHoldsUpNothingAndLeaksNothing(t *testing.T) {
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		w.Header().Set("WWW-Authenticate", "Basic")
		http.Error(w, "refused "+user+" "+password, http.StatusUnauthorized)
	}))
	secretURL := strings.Replace(url, "://", "://SECRET1:SECRET%402@", 1)
	var log bytes.Buffer
	j := create(t, Options{Mirror: secretURL, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	fill(t, j, 1)
	eventually(t, "Health reports it", func() bool { return j.Health() != nil })
	ok(t, j.Close())
	_, followErr := Follow(t.Context(), t.TempDir(), secretURL+"?token=SECRET3", unpolled)
	_, originErr := Create(t.TempDir(), through(secretURL, nil))
	for _, text := range []string{log.String(), j.Health().Error(), followErr.Error(), originErr.Error()} {
		if strings.Contains(text, "SECRET") || !strings.Contains(text, url) {
			t.Errorf("want %s and no secret in: %s", url, text)
		}
	}
}
