package main

// The commands for people's keys and the store's own.

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/ledger"
)

func keyCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "keygen", Usage: "make a key to sign requests and envelopes with",
		Description: "Writes PREFIX.key, which is secret, and PREFIX.pub. It never overwrites." + examples("oath keygen --out me"),
		Flags:       []cli.Flag{jsonFlag(), &cli.StringFlag{Name: "out", Usage: "write `PREFIX`.key and PREFIX.pub", DefaultText: "$OATH_HOME/keys/default", TakesFile: true}},
		Before:      takes(0, 0), Action: keygen,
	}, {
		Name: "signers", Usage: "print the store's keys for git verify-commit, or change them",
		Description: "With no subcommand, prints the lines of an allowed_signers file." +
			examples("oath signers > allowed_signers", "git -c gpg.ssh.allowedSignersFile=allowed_signers -C codebase.git verify-commit HEAD"),
		Flags:  connectionFlags(),
		Action: operation(ops.About, 0, 0, func(*cli.Context) ops.NoInput { return ops.NoInput{} }),
		Subcommands: []*cli.Command{
			{Name: "list", Usage: "print each key in hex, oldest first, as active or retired", Flags: []cli.Flag{storeFlag()},
				Description: "The hex is what retire and --trust take." + examples("oath signers list"), Before: takes(0, 0), Action: listStoreKeys},
			storeKeyCommand("rotate", "replace the store's key with a new one", "", "the store now signs with",
				func(ctx context.Context, j *gitjournal.Journal, _ ed25519.PublicKey) (ed25519.PublicKey, error) {
					return j.RotateKey(ctx)
				}),
			storeKeyCommand("admit", "let another writer's key sign entries", "KEY", "admitted",
				func(ctx context.Context, j *gitjournal.Journal, key ed25519.PublicKey) (ed25519.PublicKey, error) {
					return key, j.AdmitKey(ctx, key)
				}),
			storeKeyCommand("retire", "stop a key from signing; what it signed stays valid", "KEY", "retired",
				func(ctx context.Context, j *gitjournal.Journal, key ed25519.PublicKey) (ed25519.PublicKey, error) {
					return key, j.RetireKey(ctx, key)
				}),
		},
	}}
}

func listStoreKeys(c *cli.Context) error {
	journal, err := gitjournal.Open(storeDir(c), gitjournal.Options{})
	if err != nil {
		return err
	}
	var list []byte
	tip, err := journal.Tip()
	if err == nil {
		list, err = tip.Read(gitjournal.KeysPath)
	}
	if err := cmp.Or(err, journal.Close()); err != nil {
		return err
	}
	return show(string(list))
}

type keyChange func(context.Context, *gitjournal.Journal, ed25519.PublicKey) (ed25519.PublicKey, error)

func storeKeyCommand(name, usage, argument, done string, change keyChange) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: argument, Flags: []cli.Flag{storeFlag()},
		Description: "The change is a journal entry, so clones and audits follow it." + examples("oath signers "+name+" "+argument),
		Action: func(c *cli.Context) error {
			var key principal.Key
			args, err := arguments(c, min(len(argument), 1), min(len(argument), 1))
			if len(args) > 0 {
				if key, err = principal.LoadKey(args[0]); err != nil {
					err = fmt.Errorf("%w; KEY is a .pub file, or 64 hex digits as `oath signers list` prints them", err)
				}
			}
			if err != nil {
				return err
			}
			return withBackend(c, refuse, func(b ops.Backend) error {
				if b.Env == nil {
					return misuse(c, "a store's keys are changed in its folder, not through OATH_REGISTRY; give --store")
				}
				changed, err := change(c.Context, b.Env.Store.Journal(), key[:])
				if err != nil {
					return err
				}
				return show(colour(fmt.Sprintf("%s %s %x\n", ops.Good, done, changed)))
			})
		},
	}
}

func keygen(c *cli.Context) error {
	prefix := c.String("out")
	if prefix == "" {
		dir, err := gitjournal.Home()
		if err != nil {
			return err
		}
		prefix = filepath.Join(dir, "keys", "default")
		if err := os.MkdirAll(filepath.Dir(prefix), 0o700); err != nil {
			return err
		}
	}
	key, err := principal.Generate(prefix)
	if err != nil {
		return err
	}
	made := struct {
		Key     principal.Key `json:"pubkey"`
		Private string        `json:"key_file"`
		Public  string        `json:"pub_file"`
	}{key, prefix + ".key", prefix + ".pub"}
	return showResult(c, made, func() string {
		return plaintext.Block(fmt.Sprintf("%s wrote %s (keep it secret) and %s\npublic key: %s\n", ops.Good, made.Private, made.Public, key))
	})
}

func keyCommand() *cli.Command {
	return &cli.Command{
		Name: "key", Usage: "name a key's successor, or mark a key compromised",
		Description: "These are people's and agents' keys. For the store's own, see signers.",
		Subcommands: []*cli.Command{{
			Name: "succeed", Usage: "make another key the successor of yours", ArgsUsage: "NEW-KEY",
			Description: "Both keys sign, and are one party for good. NEW-KEY is given as for --key." + examples("oath key succeed new.key --key old.key"),
			Flags:       connectionFlags(), Before: takes(1, 1), Action: nameSuccessor,
		}, {
			Name: "compromised", Usage: "stop a key from writing, and mark what it did from an entry on", ArgsUsage: "KEY",
			Description: "KEY is a public key or its file. Sign with it or with a successor, or give no --key\nin the store's folder. This cannot be undone." +
				examples("oath key compromised old.pub --since 120 --key new.key"),
			Flags:  connectionFlags(&cli.Uint64Flag{Name: "since", Usage: "distrust its entries from number `N` on", DefaultText: "required"}),
			Action: markCompromised,
		}},
	}
}

func nameSuccessor(c *cli.Context) error {
	args := c.Args().Slice()
	key, err := signer(c)
	if key == nil {
		return cmp.Or(err, misuse(c, "give the present key with --key"))
	}
	successor, err := loadSigner(args[0])
	if err != nil {
		return err
	}
	in, statement := ops.SuccessorInput{Successor: successor.Key()}, ledger.Succession(key.Key(), successor.Key())
	if in.Signature, err = key.Sign(statement); err != nil {
		return err
	}
	if in.SuccessorSignature, err = successor.Sign(statement); err != nil {
		return err
	}
	return withBackendAs(c, key, refuse, func(b ops.Backend) error {
		change, err := ops.NameSuccessor.Call(c.Context, b, in)
		return conclude(c, ops.NameSuccessor, change, err)
	})
}

func markCompromised(c *cli.Context) error {
	args, err := arguments(c, 1, 1)
	if err != nil {
		return err
	} else if !c.IsSet("since") {
		return misuse(c, "give --since with the first entry to distrust; 1 is all of them")
	}
	key, err := principal.LoadKey(args[0])
	if err != nil {
		return err
	}
	return call(c, refuse, ops.MarkCompromised, ops.CompromiseInput{Key: key, Since: c.Uint64("since"), Operator: true})
}
