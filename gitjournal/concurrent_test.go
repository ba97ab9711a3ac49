package gitjournal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

// With writerEnv set, the test binary is a writer in a process of its own.
const writerEnv = "GITJOURNAL_TEST_WRITER"

// With repackArgument and a folder, it is an Options.RepackCommand.
const repackArgument = "repack"

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == repackArgument {
		if err := must(Open(os.Args[2], Options{largePack: 1})).Repack(context.Background()); err != nil {
			panic(err)
		}
		return
	}
	if os.Getenv(writerEnv) == "" {
		os.Exit(m.Run())
	}
	j, each := must(Create(os.Args[1], Options{})), must(strconv.Atoi(os.Args[2]))
	var writers sync.WaitGroup
	for range writersPerProcess {
		writers.Go(func() {
			for range each {
				entry := must(j.Append(context.Background(), increment))[0]
				fmt.Println(entry.Seq, entry.Commit)
				if entry.Seq%50 == 0 {
					must(j.RotateKey(context.Background()))
				}
			}
		})
	}
	writers.Wait()
	if err := j.Close(); err != nil || j.Health() != nil {
		panic(fmt.Sprint(err, j.Health()))
	}
}

const writersPerProcess = 4

func writerProcess(dir string, each int) *exec.Cmd {
	cmd := exec.Command(os.Args[0], dir, strconv.Itoa(each))
	cmd.Env, cmd.Stderr = append(os.Environ(), writerEnv+"=1", "GORACE=atexit_sleep_ms=0"), os.Stderr
	return cmd
}

// holdsAcknowledged checks the lines that a writer process printed.
func holdsAcknowledged(t *testing.T, j *Journal, lines string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		seq, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		holdsEntry(t, j, must(strconv.ParseUint(seq, 10, 64)), commit)
	}
}

// refsAreCurrent checks through git that each name ref is at the last entry that asked for it.
func refsAreCurrent(t *testing.T, dir string) {
	t.Helper()
	j := reopen(t, dir)
	want := map[string]string{}
	for s, err := range must(j.Tip()).Range(1, headSeq(j)) {
		if ok(t, err); s.Head().Ref != "" {
			want[nameRefPrefix+s.Head().Ref] = s.Head().Commit.String()
		}
	}
	refs := strings.Fields(journaltest.Git(t, dir, "for-each-ref", "--format=%(refname) %(objectname)", "refs/oath"))
	equal(t, "name refs", len(refs)/2, len(want))
	for i := 0; i < len(refs); i += 2 {
		equal(t, refs[i], refs[i+1], want[refs[i]])
	}
}

// meanwhile repeats work until stop is called.
func meanwhile(work func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for work(); ctx.Err() == nil; {
			work()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func TestManyWritersAndProcesses(t *testing.T) {
	t.Parallel()
	const goroutines, processes, each = 16, 3, 25
	j := create(t, Options{})
	must(j.Append(t.Context(), increment))
	reader := reopen(t, j.Dir())
	stop := meanwhile(func() {
		must(must(must(reader.Tip()).At(1)).Read("counter"))
		time.Sleep(time.Millisecond)
	})
	var all sync.WaitGroup
	printed := make([]string, processes)
	for i := range processes {
		all.Go(func() { printed[i] = string(must(writerProcess(j.Dir(), each).Output())) })
	}
	for range goroutines {
		all.Go(func() {
			for range each {
				must(j.Append(t.Context(), increment))
			}
		})
	}
	all.Wait()
	stop()
	ok(t, j.Close())
	ok(t, j.Health())
	equal(t, "counter", counter(reader), 1+(goroutines+processes*writersPerProcess)*each)
	holdsAcknowledged(t, reader, strings.Join(printed, ""))
	sound(t, j.Dir())
	refsAreCurrent(t, j.Dir())
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	kills := 30
	if soak {
		kills = 1000
	}
	dir := filepath.Join(t.TempDir(), "store.git")
	random := rand.New(rand.NewPCG(1, 2))
	var acknowledged strings.Builder
	for range kills {
		writer := writerProcess(dir, 1_000_000)
		out := bufio.NewReader(must(writer.StdoutPipe()))
		ok(t, writer.Start())
		for range random.IntN(12) {
			acknowledged.WriteString(must(out.ReadString('\n')))
		}
		time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
		ok(t, writer.Process.Kill())
		acknowledged.Write(must(io.ReadAll(out)))
		wantError(t, writer.Wait(), nil, "")
	}
	sound(t, dir)
	acknowledged.Write(must(writerProcess(dir, repack.MaxSmallPacks).Output()))
	holdsAcknowledged(t, reopen(t, dir), acknowledged.String())
	sound(t, dir)
	refsAreCurrent(t, dir)
	equal(t, ".keep files", len(must(filepath.Glob(filepath.Join(dir, "objects", "pack", "*.keep")))), 0)
	t.Logf("%d kills, %d acknowledged entries, %d packs", kills, strings.Count(acknowledged.String(), "\n"), packCount(dir))
}

func TestGitMaintenanceDuringWrites(t *testing.T) {
	j := create(t, Options{})
	fill(t, j, 1)
	reader := reopen(t, j.Dir())
	stopReading := meanwhile(func() { must(must(reader.Tip()).Changes()); time.Sleep(time.Millisecond) })
	stopWriting := meanwhile(func() { must(j.Append(t.Context(), addSamples(1))); time.Sleep(2 * time.Millisecond) })
	// git gives up, harmlessly, if a pack that it meant to read is merged first.
	succeeded := 0
	for round := 0; succeeded < 6 && round < 100; round++ {
		args := [][]string{{"repack", "-ad"}, {"gc"}, {"pack-refs", "--all"}}[succeeded%3]
		if out, err := journaltest.Command(j.Dir(), args...).CombinedOutput(); err == nil {
			succeeded++
		} else {
			t.Logf("git %s: %s", args[0], out)
		}
	}
	stopWriting()
	stopReading()
	equal(t, "git commands that succeeded", succeeded, 6)
	ok(t, j.Close())
	sound(t, j.Dir())
	refsAreCurrent(t, j.Dir())
}

// One process for each entry, as a command line writes them.
func TestPacksStayFew(t *testing.T) {
	t.Parallel()
	dir, opts := filled(t, 1), Options{largePack: 16 << 10}
	most := 0
	for range 300 {
		j := must(Open(dir, opts))
		fill(t, j, 1)
		ok(t, j.Close())
		ok(t, j.Health())
		most = max(most, packCount(dir))
	}
	if most > repack.MaxSmallPacks+repack.MaxLargePacks {
		t.Errorf("there were %d packs", most)
	}
	if loose := must(os.ReadDir(filepath.Join(dir, "refs", "oath", "names"))); len(loose) >= 256 {
		t.Errorf("there are %d loose refs", len(loose))
	}
	sound(t, dir)
	refsAreCurrent(t, dir)
}

func TestRollUpOutlivesTheWriter(t *testing.T) {
	j := create(t, Options{largePack: 1, RepackCommand: []string{os.Args[0], repackArgument}})
	for range 3 * repack.MaxLargePacks {
		fill(t, j, 1)
	}
	ok(t, j.Close())
	started := filepath.Join(j.Dir(), repo.OwnFolder, "rollup.started")
	eventually(t, "the roll-up ends", func() bool { _, err := os.Stat(started); return err != nil })
	if packs := packCount(j.Dir()); packs >= 3*repack.MaxLargePacks {
		t.Fatalf("%d packs are left", packs)
	}
	sound(t, j.Dir())
}

func TestMergingWaitsForGC(t *testing.T) {
	dir := nearlyDue(t)
	ok(t, os.WriteFile(filepath.Join(dir, "gc.pid"), nil, 0o600))
	j := reopen(t, dir)
	fill(t, j, 1)
	fill(t, j, 1)
	ok(t, j.Close())
	j = reopen(t, dir)
	equal(t, "packs during gc", packCount(dir), repack.MaxSmallPacks)
	ok(t, os.Remove(filepath.Join(dir, "gc.pid")))
	ok(t, j.repacker.RepackIfDue())
	equal(t, "packs after gc", packCount(dir), 1)
}

func TestLostWatermarkIsReplayed(t *testing.T) {
	dir := filled(t, 10)
	ok(t, os.Remove(filepath.Join(dir, "packed-refs")))
	ok(t, os.WriteFile(filepath.Join(dir, repo.OwnFolder, "refs.watermark"), nil, 0o600))
	journaltest.Git(t, dir, "tag", "-a", "-m", "reviewed", "reviewed")
	journaltest.Git(t, dir, "pack-refs", "--all")
	j := reopen(t, dir)
	fill(t, j, 1)
	ok(t, j.Close())
	refsAreCurrent(t, dir)
	equal(t, "peeled tag", len(strings.Split(journaltest.Git(t, dir, "show-ref", "--tags", "-d"), "\n")), 2)
}

func TestWaitsForALockOfGits(t *testing.T) {
	j := create(t, Options{})
	lock := filepath.Join(j.Dir(), Branch+".lock")
	ok(t, os.WriteFile(lock, nil, 0o600))
	written := make(chan error)
	go func() {
		_, err := j.Append(t.Context(), increment)
		written <- err
	}()
	time.Sleep(30 * time.Millisecond)
	equal(t, "entries while git holds the lock", headSeq(j), 0)
	ok(t, os.Remove(lock))
	ok(t, <-written)
}

func TestAnAbandonedLockIsNamedAndLeft(t *testing.T) {
	j := create(t, Options{})
	lock := filepath.Join(j.Dir(), Branch+".lock")
	ok(t, os.WriteFile(lock, nil, 0o600))
	ok(t, os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Hour)))
	_, err := j.Append(t.Context(), increment)
	wantError(t, err, nil, "nothing was recorded: another program holds "+lock)
	must(os.Stat(lock))
}
