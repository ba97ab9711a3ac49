package main

// This file turns the flags that say where and as whom into an ops.Backend.

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/gofrs/flock"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/remote"
	"oath/cmd/internal/server"
	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
)

func storeFlag() cli.Flag {
	return &cli.StringFlag{Name: "store", EnvVars: []string{"OATH_STORE"}, Value: defaultStore, Usage: "the store, or a clone of it, in `DIR`", TakesFile: true}
}

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print JSON", DisableDefaultText: true}
}

func keyFlag() cli.Flag {
	return &cli.StringFlag{Name: "key", EnvVars: []string{"OATH_KEY"}, TakesFile: true,
		Usage: "sign with the key in `FILE`: from keygen, an SSH Ed25519 key, or \"agent\""}
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// connectionFlags are those of every command that can run locally or on a server.
func connectionFlags(own ...cli.Flag) []cli.Flag {
	return append(own, jsonFlag(), storeFlag(), keyFlag(),
		&cli.StringFlag{Name: "remote", EnvVars: []string{"OATH_REGISTRY"}, Usage: "run on the server at `URL`, with --key or OATH_TOKEN"}, caFlag())
}

// remoteURL returns the server to use, or "". A flag beats the environment.
func remoteURL(c *cli.Context) (string, error) {
	url := c.String("remote")
	fromFlag := func(flag, variable string) bool { return c.IsSet(flag) && c.String(flag) != os.Getenv(variable) }
	switch local, remote := fromFlag("store", "OATH_STORE"), fromFlag("remote", "OATH_REGISTRY"); {
	case local && remote && url != "":
		return "", misuse(c, "give --store or --remote, not both")
	case local:
		return "", nil
	}
	return url, nil
}

// ifMissing says what to do when there is no store.
type ifMissing int

const (
	refuse ifMissing = iota
	create
	pretendEmpty // for a folder that exists, or the default one
)

func storeOptions() store.Options {
	opts := store.Options{Logger: slog.Default()}
	if self, err := os.Executable(); err == nil { // Otherwise this process repacks, and waits for that.
		opts.RepackCommand = []string{self, "repack", "--store"}
	}
	return opts
}

const defaultStore = "codebase.git"

func storeDir(c *cli.Context) string { return cmp.Or(c.String("store"), defaultStore) }

func openStore(c *cli.Context, missing ifMissing) (*store.Store, error) {
	dir := storeDir(c)
	if missing == create {
		_, before := os.Stat(filepath.Join(dir, "objects"))
		st, err := createStore(dir, storeOptions())
		if err == nil && before != nil {
			fmt.Fprintf(os.Stderr, "note: there was no store at %s, so this made a new one\n", plaintext.Line(dir))
		}
		return st, err
	}
	st, err := store.Open(dir, storeOptions())
	if missing == pretendEmpty && noStore(err) {
		// A mistyped path has no policy, so a dry run there would pass what the real store blocks.
		if _, absent := os.Stat(dir); absent == nil || dir == defaultStore {
			return store.EmptyAt(dir), nil
		}
	}
	return st, err
}

// createStore is store.Create, unless dir looks like a typo of a store beside it. A new one would have no policy.
func createStore(dir string, opts store.Options) (*store.Store, error) {
	if _, err := os.Stat(dir); err != nil {
		parent, name := filepath.Split(filepath.Clean(dir))
		siblings, _ := os.ReadDir(cmp.Or(parent, ".")) // A folder that cannot be listed shows no store.
		for _, sibling := range siblings {
			if meant := parent + sibling.Name(); isTypoOf(name, sibling.Name()) && isDir(filepath.Join(meant, "oath")) && isDir(filepath.Join(meant, "objects")) {
				return nil, fmt.Errorf("there is no store at %s; did you mean %s? To start another store there, make its folder first", dir, meant)
			}
		}
	}
	return store.Create(dir, opts)
}

// isTypoOf reports whether a folder's name differs from another by its case, its .git, one character or one swap.
// Names in a series are no typos: a.git and b.git, team-a and team-b, or store and store2.
func isTypoOf(name, other string) bool {
	bare := func(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".git") }
	series := func(name string) string { return seriesMark().ReplaceAllString(strings.TrimSuffix(name, ".git"), "") }
	if bare(name) == bare(other) {
		return true
	} else if series(name) == series(other) || min(len(bare(name)), len(bare(other))) < 4 {
		return false
	}
	distance := levenshtein.ComputeDistance(name, other)
	return distance == 1 || distance == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(name))), slices.Sorted(slices.Values([]rune(other))))
}

var seriesMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d|([-_.].|[A-Z])$`) })

// noStore reports whether err says that there is no store, not even a torn one.
func noStore(err error) bool {
	return errors.Is(err, store.ErrNotFound) && !errors.Is(err, gitjournal.ErrDamaged)
}

// signer returns nil if no key was given.
func signer(c *cli.Context) (principal.Signer, error) {
	if c.String("key") == "" {
		return nil, nil
	}
	return loadSigner(c.String("key"))
}

func loadSigner(file string) (principal.Signer, error) {
	return principal.LoadSigner(file, func() ([]byte, error) {
		stdin := int(os.Stdin.Fd())
		if !term.IsTerminal(stdin) {
			return nil, errors.New("the key has a passphrase, and there is no terminal to ask on; add it to ssh-agent and give its .pub file")
		}
		fmt.Fprint(os.Stderr, "Passphrase of the key: ")
		defer fmt.Fprintln(os.Stderr)
		return term.ReadPassword(stdin)
	})
}

// localCaller is whoever runs the command: the holder of a key, or anyone they say they are.
func localCaller(key principal.Signer) (store.Caller, error) {
	if key != nil {
		return store.Caller{Principal: principal.FromKey(key.Key()), Signer: key, Vouched: true}, nil
	}
	author, err := principal.FromAuthor(os.Getenv("OATH_AUTHOR"))
	return store.Caller{Principal: author, Vouched: true}, err
}

// withBackend connects to the store or the server, and closes it after use.
func withBackend(c *cli.Context, missing ifMissing, use func(ops.Backend) error) error {
	key, err := signer(c)
	if err != nil {
		return err
	}
	return withBackendAs(c, key, missing, use)
}

func withBackendAs(c *cli.Context, key principal.Signer, missing ifMissing, use func(ops.Backend) error) error {
	relaxCollector()
	url, err := remoteURL(c)
	if err != nil {
		return err
	}
	if url != "" {
		return withRemote(c, url, key, use)
	}
	caller, err := localCaller(key)
	if err != nil {
		return err
	}
	st, err := openStore(c, missing)
	if err != nil {
		return err
	}
	keys := server.FolderKeys{Dir: storeDir(c), Caller: caller}
	err = use(ops.Backend{Env: &ops.Env{Store: st, Caller: caller, RoleOf: keys.RoleOf, Progress: progress.step, Unattended: true}})
	// A verdict must not hide a failure to close.
	return cmp.Or(st.Close(), err)
}

const largeHeap = 320 << 20

// ballast is never touched, so it takes no memory, but the collector counts it as live.
var ballast atomic.Pointer[[32 << 20]byte]

// relaxCollector spares a short command any collection: starting at 4 MB, that
// would take half the time of a deep recursion. After the first, at 32 MB, the
// ballast keeps them rare, while a heap beyond largeHeap grows only by half.
var relaxCollector = sync.OnceFunc(func() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(usual int) {
		ballast.Store(new([32 << 20]byte))
		if debug.SetGCPercent(usual); os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
			followLiveHeap(largeHeap)
		}
	}, usual)
})

// prepareToSign builds Ed25519's tables on another core, ahead of a commit. That
// takes a millisecond, which is a tenth of a small put.
func prepareToSign(op ops.Info) {
	if op.Effect != ops.Reads {
		go ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	}
}

// call runs one operation and prints its result.
func call[In, Out any](c *cli.Context, missing ifMissing, op *ops.Op[In, Out], in In) error {
	prepareToSign(op.Info)
	return withBackend(c, missing, func(b ops.Backend) error {
		out, err := op.Call(c.Context, b, in)
		return conclude(c, op, out, err)
	})
}

func caFlag() cli.Flag {
	return &cli.StringFlag{Name: "tls-ca", EnvVars: []string{"OATH_TLS_CA"}, TakesFile: true, Usage: "with --remote, trust the certificates in `FILE`"}
}

func newClient(c *cli.Context, url string, key principal.Signer) (*remote.Client, error) {
	return remote.New(url, remote.Options{Signer: key, Token: os.Getenv("OATH_TOKEN"), TokenFile: c.String("token-file"), CAFile: c.String("tls-ca")})
}

func withRemote(c *cli.Context, url string, key principal.Signer, use func(ops.Backend) error) error {
	client, err := newClient(c, url, key)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(ops.Backend{Remote: client, Signer: key})
}

// cloneRemote clones the server's store until discard is called. The folder is the
// same for each URL, so an audit's memory of it notices another store there.
func cloneRemote(c *cli.Context, home string) (dir string, discard func() error, err error) {
	key, err := signer(c)
	if err != nil {
		return "", nil, err
	}
	client, err := newClient(c, c.String("remote"), key)
	if err != nil {
		return "", nil, err
	}
	defer client.Close()
	dir = filepath.Join(home, "clones", gitjournal.Key(client.URL()))
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(c.Context, 50*time.Millisecond); err != nil {
		return "", nil, err
	}
	discard = func() error { return errors.Join(os.RemoveAll(dir), lock.Unlock()) }
	if err = os.RemoveAll(dir); err == nil {
		err = client.Clone(c.Context, dir)
	}
	if err != nil {
		return "", nil, errors.Join(err, discard())
	}
	return dir, discard, nil
}
