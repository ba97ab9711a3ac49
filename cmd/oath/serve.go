package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/server"
	"oath/cmd/internal/web"
	"oath/store"
)

func authorizedKeysFlag() cli.Flag {
	return &cli.StringFlag{Name: "authorized-keys", EnvVars: []string{"OATH_AUTHORIZED_KEYS"}, TakesFile: true,
		Usage: "let only the keys in `FILE`, a JSON array, write"}
}

func serveCommand() *cli.Command {
	file := func(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage, TakesFile: true} }
	return &cli.Command{
		Name: "serve", Usage: "offer the store as MCP tools, over stdio or HTTP",
		Description: "Over stdio the author is self-reported, unless --key is given. With --http every request\n" +
			"needs a signature or a token, and the port also has /store.git, web pages, /healthz and\n" +
			"/metrics. An unlisted key from another machine or user is admitted only under --open. It is\n" +
			"a guest, who may take free names and move its own." +
			examples("oath serve", "oath serve --http 127.0.0.1:7777 --tokens tokens.json --authorized-keys keys.json",
				"oath serve --remote https://oath.example --key me.key",
				"oath serve --http :7778 --store replica.git --follow https://oath.example/store.git --public-reads"),
		Flags: slices.Concat([]cli.Flag{storeFlag(), keyFlag(),
			&cli.StringFlag{Name: "http", Usage: "listen on `HOST:PORT`; port 0 takes a free one"},
			file("tokens", "accept the bearer tokens in `FILE`"), authorizedKeysFlag(),
			&cli.StringFlag{Name: "oidc-issuer", Usage: "accept the access tokens of the OAuth provider at `URL`"},
			&cli.StringFlag{Name: "oidc-resource", Usage: "the `URL` that clients use, which those tokens must be meant for"},
			&cli.StringFlag{Name: "oidc-audience", Usage: "take tokens that are meant for `NAME`, in place of that URL"},
			&cli.StringSliceFlag{Name: "host", Usage: "answer to the host `NAME` too, as behind a proxy"},
			switchFlag("open", "admit unlisted keys from other machines and users"),
			switchFlag("public-reads", "let requests with no credentials read and clone"),
			switchFlag("private", "keep unlisted keys from reading, and other users from the store's files"),
			file("tls-cert", "serve HTTPS with the certificate chain in `FILE`"), file("tls-key", "the certificate's private key, in `FILE`"),
			&cli.UintFlag{Name: "workers", Value: 1, Usage: "prove `N` pending entries at once"}, timeoutFlag(),
			&cli.StringFlag{Name: "follow", Usage: "be a read-only replica of the git remote at `URL`"},
			&cli.StringFlag{Name: "origin", Usage: "share the git remote at `URL` with other writers"},
			&cli.StringFlag{Name: "mirror", Usage: "push to the git remote at `URL` in the background"},
			&cli.StringFlag{Name: "committer", Usage: "commit as `ADDRESS` from now on, so that a git host can show \"Verified\""},
			&cli.DurationFlag{Name: "max-stale", Value: 5 * time.Minute, Usage: "stop serving as a replica that has not caught up for `DURATION`; 0 for no limit"},
			&cli.StringSliceFlag{Name: "trust", Usage: "fetch only a history that the store `KEY` (hex, or a file) signed"},
			switchFlag("text-results", "send text alone, with no JSON, to every client that shakes hands"),
			&cli.StringFlag{Name: "log-level", Value: "info", Usage: "log from `LEVEL` up: debug (every call), info, warn or error"},
			&cli.StringFlag{Name: "log-format", Value: "text", Usage: "log to standard error as `FORMAT`: text or json"},
		}, bridgeFlags(), limitFlags()),
		Action: serve,
	}
}

const mebibyte = 1 << 20

func limitFlags() []cli.Flag {
	d := server.DefaultLimits()
	return []cli.Flag{
		&cli.Int64Flag{Name: "max-request", Value: d.RequestBytes / mebibyte, Usage: "refuse a request of more than `MIB`"},
		&cli.DurationFlag{Name: "max-read-time", Value: d.ReadTime, Usage: "drop a client that takes `DURATION` to send a request"},
		&cli.DurationFlag{Name: "max-time", Value: d.CallTime, Usage: "end a call after `DURATION`"},
		&cli.IntFlag{Name: "max-connections", Value: d.Connections, Usage: "keep `N` connections open at most"},
		&cli.IntFlag{Name: "max-calls", Value: d.Calls, Usage: "run code for `N` calls of one principal at once"},
		&cli.Int64Flag{Name: "max-memory", Value: d.MemoryBytes / mebibyte, Usage: "end calls while the heap is over `MIB`; 0 for no limit"},
		&cli.Float64Flag{Name: "rate", Usage: "allow a token or a listed key `N` requests a second", DefaultText: "no limit"},
		&cli.Float64Flag{Name: "guest-rate", Value: d.GuestRate, Usage: "allow a guest `N` requests a second; 0 for no limit"},
		&cli.DurationFlag{Name: "guest-time", Value: d.GuestCallTime, Usage: "end a guest's call after `DURATION`"},
		&cli.IntFlag{Name: "guest-keys", Value: d.GuestKeys, Usage: "allow `N` new unlisted keys an hour from one address; 0 for no limit"},
		&cli.Int64Flag{Name: "guest-disk", Value: d.GuestBytes / mebibyte, Usage: "let all guests together write `MIB` a day; 0 for no limit"},
	}
}

func limits(c *cli.Context) (server.Limits, error) {
	l := server.Limits{RequestBytes: c.Int64("max-request") * mebibyte, ReadTime: c.Duration("max-read-time"),
		CallTime: c.Duration("max-time"), GuestCallTime: c.Duration("guest-time"), Connections: c.Int("max-connections"), Calls: c.Int("max-calls"),
		MemoryBytes: c.Int64("max-memory") * mebibyte, Rate: c.Float64("rate"), GuestRate: c.Float64("guest-rate"),
		GuestKeys: c.Int("guest-keys"), GuestBytes: c.Int64("guest-disk") * mebibyte}
	if l.RequestBytes <= 0 || min(l.Connections, l.Calls) <= 0 || min(l.ReadTime, l.CallTime, l.GuestCallTime) <= 0 {
		return l, misuse(c, "--max-request, --max-connections, --max-calls and the limits on time must be above 0")
	}
	if min(l.MemoryBytes, l.GuestBytes, int64(l.GuestKeys)) < 0 || !(min(l.Rate, l.GuestRate) >= 0) {
		return l, misuse(c, "a limit cannot be negative")
	}
	return l, nil
}

func newLogger(c *cli.Context) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.String("log-level"))) != nil {
		return nil, misuse(c, "--log-level is debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: level}); c.String("log-format") {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, misuse(c, "--log-format is text or json")
}

// checkServeFlags refuses a flag that would silently do nothing.
func checkServeFlags(c *cli.Context) error {
	overHTTP := c.String("http") != ""
	for _, name := range []string{"http", "host", "tokens", "oidc-issuer", "oidc-resource", "oidc-audience", "open", "public-reads", "private", "tls-cert", "tls-key"} {
		if c.IsSet(name) && !overHTTP {
			return misuse(c, "--%s needs an address to listen on, as in --http 127.0.0.1:7777", name)
		}
	}
	for _, name := range c.StringSlice("host") {
		if parsed, err := url.Parse("//" + name); err != nil || parsed.Host != name || parsed.Hostname() == "" || strings.Contains(name, "*") {
			return misuse(c, "--host takes one whole name, such as oath.example, and not %.80q", name)
		}
	}
	switch _, _, noPort := net.SplitHostPort(c.String("http")); {
	case overHTTP && noPort != nil:
		return misuse(c, "--http takes HOST:PORT, such as 127.0.0.1:7777")
	case overHTTP && c.String("key") != os.Getenv("OATH_KEY"):
		return misuse(c, "--key signs for the client of a stdio server; over --http each client brings its own")
	case c.IsSet("token-file") || c.String("tls-ca") != os.Getenv("OATH_TLS_CA"):
		return misuse(c, "--token-file and --tls-ca go with --remote")
	case c.Duration("max-stale") < 0:
		return misuse(c, "a limit cannot be negative")
	case c.IsSet("tls-cert") != c.IsSet("tls-key"):
		return misuse(c, "give both --tls-cert and --tls-key")
	case (c.IsSet("oidc-issuer") || c.IsSet("oidc-resource") || c.IsSet("oidc-audience")) && c.String("oidc-issuer") == "":
		return misuse(c, "--oidc-issuer must name the provider, as in --oidc-issuer https://login.example")
	case c.IsSet("follow") && c.IsSet("origin"):
		return misuse(c, "give --follow or --origin, not both")
	case c.IsSet("trust") && !c.IsSet("follow") && !c.IsSet("origin"):
		return misuse(c, "--trust needs --follow or --origin")
	}
	_, err := arguments(c, 0, 0)
	return err
}

// serverConfig reads all that can be wrong before a store is made.
func serverConfig(c *cli.Context) (config server.Config, err error) {
	config = server.Config{Version: buildVersion(), Workers: int(c.Uint("workers")), MaxStale: c.Duration("max-stale"), TextResults: c.Bool("text-results")}
	if err := checkServeFlags(c); err != nil {
		return config, err
	}
	if config.Logger, err = newLogger(c); err != nil {
		return config, err
	}
	if config.Limits, err = limits(c); err != nil {
		return config, err
	}
	if config.ProveTimeout, err = ops.Duration(c.String("timeout"), store.DefaultTimeout); err != nil {
		return config, err
	}
	config.Access, err = loadAccess(c, config.Logger)
	return config, err
}

// loadAccess reads those of the flags on access that the command has.
func loadAccess(c *cli.Context, logger *slog.Logger) (*server.Access, error) {
	// A script's unset variable must not leave the gate open.
	variable, exported := os.LookupEnv("OATH_AUTHORIZED_KEYS")
	if c.IsSet("authorized-keys") && c.String("authorized-keys") == "" && (!exported || variable != "") {
		return nil, misuse(c, "--authorized-keys names no file")
	}
	return server.LoadAccess(server.AccessOptions{TokensFile: c.String("tokens"), KeysFile: c.String("authorized-keys"),
		Issuer: c.String("oidc-issuer"), Audience: c.String("oidc-audience"), Open: c.Bool("open"), PublicReads: c.Bool("public-reads"), Private: c.Bool("private")}, logger)
}

// After the order to stop, a write gives up on the origin while its caller can still
// be told. Then the mirror's last push is given up, and then the process ends.
const (
	originDeadline = server.ShutdownGrace - time.Second/2
	mirrorDeadline = 4200 * time.Millisecond
	exitDeadline   = 4600 * time.Millisecond
)

func serve(c *cli.Context) error {
	hideCredentials()
	if c.IsSet("remote") {
		return bridge(c)
	}
	config, err := serverConfig(c)
	if err != nil {
		return err
	}
	slog.SetDefault(config.Logger)
	survivePipe() // the reader of the log may go
	tuneCollector(config.Limits.MemoryBytes)
	// A lock or a disk may never answer. What was acknowledged is on disk already.
	context.AfterFunc(c.Context, func() {
		time.Sleep(exitDeadline)
		config.Logger.Warn("ending with work unfinished")
		os.Exit(0)
	})
	if c.String("http") != "" {
		return serveHTTP(c, config)
	}
	key, err := signer(c)
	if err != nil {
		return err
	}
	caller, err := localCaller(key)
	if err != nil {
		return err
	}
	return withServer(c, config, func(s *server.Server, _ *store.Store) error {
		return s.ServeStdio(c.Context, os.Stdin, os.Stdout, caller)
	})
}

func serveHTTP(c *cli.Context, config server.Config) (err error) {
	at := server.Endpoint{Address: c.String("http"), Hosts: c.StringSlice("host")}
	if c.IsSet("tls-cert") {
		if at.TLS, err = server.LoadTLS(c.String("tls-cert"), c.String("tls-key"), config.Logger); err != nil {
			return fmt.Errorf("cannot load --tls-cert and --tls-key: %w", err)
		}
	}
	if at.Listener, err = net.Listen("tcp", at.Address); err != nil {
		return err
	}
	if c.IsSet("oidc-issuer") {
		if at.Resource, err = server.ResourceOf(at, c.String("oidc-resource")); err != nil {
			return err
		}
	}
	return withServer(c, config, func(s *server.Server, st *store.Store) error {
		at.Pages = web.New(st)
		return s.Serve(c.Context, at)
	})
}

func withServer(c *cli.Context, config server.Config, use func(*server.Server, *store.Store) error) (err error) {
	if config.Store, err = servedStore(c, config.Logger); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, config.Store.Close()) }()
	journal := config.Store.Journal()
	context.AfterFunc(c.Context, func() { journal.Hurry(originDeadline, mirrorDeadline) })
	if err := journal.Resume(c.Context); err != nil {
		return err
	}
	s, err := server.New(c.Context, config)
	if err != nil {
		return err
	}
	return use(s, config.Store)
}

func servedStore(c *cli.Context, logger *slog.Logger) (_ *store.Store, err error) {
	opts := storeOptions()
	opts.Logger, opts.Origin, opts.Mirror = logger, withCredentials(c.String("origin")), withCredentials(c.String("mirror"))
	opts.Private, opts.Committer = c.Bool("private"), c.String("committer")
	if opts.Trust, err = trustedKeys(c.StringSlice("trust")); err != nil {
		return nil, err
	}
	if !c.IsSet("follow") {
		return createStore(storeDir(c), opts)
	}
	return store.Follow(c.Context, storeDir(c), withCredentials(c.String("follow")), opts)
}

// tuneCollector collects seldom while the heap is small, and keeps the process near its limit.
func tuneCollector(limit int64) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" && limit > 0 {
		debug.SetGCPercent(400)
		followLiveHeap(limit * 5 / 8) // the rest is for mapped packs
	}
}

// followLiveHeap sets the collector's limit now and after each collection. The limit rises above
// least if the live heap is near it, as with the index of a million names, or collections would never pause.
func followLiveHeap(least int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(least, int64(live[0].Value.Uint64())*3/2))
	runtime.AddCleanup(new([64]byte), followLiveHeap, least)
}
