package main

// The commands that move definitions between stores.

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/store"
)

func transferCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "export", Usage: "bundle a definition with its dependencies and proofs", ArgsUsage: "NAME or PATTERN...",
		Description: "The bundle has the signed entry that bound each. The reference implementation can\nimport its first name." +
			examples("oath export sort -o sort.oathpkg", "oath export 'billing/*' -o billing.oathpkg"),
		Flags: connectionFlags(&cli.StringFlag{Name: "out", Aliases: []string{"o"}, TakesFile: true,
			Usage: "write the bundle to `FILE`, or - for standard output", DefaultText: "NAME.oathpkg"}),
		Before: takes(1, unlimited), Action: export, BashComplete: completeNames,
	}, {
		Name: "import", Usage: "put a bundle, verifying it again", ArgsUsage: "FILE",
		Description: "Only the exported names move. A missing dependency whose name is in use gets another." + verdictCodes +
			examples("oath import sort.oathpkg", "oath import sort.oathpkg --as their-sort"),
		Flags:  putFlags(&cli.StringFlag{Name: "as", Usage: "bind the root to `NAME`"}),
		Before: takes(1, 1), Action: func(c *cli.Context) error {
			args := c.Args().Slice()
			bundle, err := readInput(args[0], store.MaxBundleBytes)
			if err != nil {
				return err
			}
			if _, err := store.BundleVersions(bundle, ""); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return submit(c, create, ops.Import, ops.ImportInput{Bundle: base64.StdEncoding.EncodeToString(bundle), As: c.String("as"), PutOptions: putOptions(c)})
		},
	}, {
		Name: "migrate", Usage: "take in a store of the reference implementation", ArgsUsage: "DIR",
		Description: "Checks that store's hash chain, keeps its names, history, authors and times marked\n" +
			"as imported, and earns every verdict again. DIR is not changed." + examples("oath migrate codebase --store codebase.git"),
		Flags: []cli.Flag{jsonFlag(), storeFlag(), &cli.StringFlag{Name: "timeout", DefaultText: migrateTimeout.String(),
			Usage: "give the prover `DURATION` for each property of a function that had proofs; 0 to prove later"}},
		Before: takes(1, 1), Action: migrate,
	}}
}

func export(c *cli.Context) error {
	args := c.Args().Slice()
	return withBackend(c, refuse, func(b ops.Backend) error {
		bundle, err := ops.Export.Call(c.Context, b, ops.ExportInput{Name: args[0], More: args[1:]})
		if err != nil {
			return err
		}
		// A name may hold any punctuation, and must not choose the folder.
		safe := strings.Map(func(r rune) rune {
			if strings.ContainsRune(`/\:*?"<>|`, r) {
				return '_'
			}
			return r
		}, bundle.Name)
		file := cmp.Or(c.String("out"), safe+".oathpkg")
		if file == "-" {
			return show(string(bundle.Data))
		}
		if err := os.WriteFile(file, bundle.Data, 0o644); err != nil {
			return err
		}
		return showResult(c, bundle, func() string {
			return strings.TrimSuffix(ops.Export.Text(bundle), "\n") + ", in " + plaintext.Line(file) + "\n"
		})
	})
}

const migrateTimeout = 2 * time.Second

func migrate(c *cli.Context) error {
	args := c.Args().Slice()
	timeout, err := ops.Duration(c.String("timeout"), migrateTimeout)
	if err != nil {
		return err
	}
	migration, err := store.ReadForeign(os.DirFS(args[0]))
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	return withBackend(c, create, func(b ops.Backend) error {
		done, err := b.Env.Store.As(b.Env.Caller).Migrate(c.Context, migration, store.ProveOptions{Timeout: timeout, Progress: b.Env.ProofProgress})
		if err != nil {
			return err
		}
		return showResult(c, done, func() string {
			text := fmt.Sprintf("%s migrated %s and %s; every verdict was earned again, with %s\n",
				ops.Good, plaintext.Count(done.Names, "name"), plaintext.Count(done.Entries, "entry"), plaintext.Count(done.Proven, "proven property"))
			for _, note := range done.Notes {
				text += ops.Neutral + " " + plaintext.Line(note) + "\n"
			}
			return text
		})
	})
}
