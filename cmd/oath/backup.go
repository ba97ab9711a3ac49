package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/gitjournal"
	"oath/gitjournal/recovery"
	"oath/guard/record"
	"oath/policy/plaintext"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "copy a store, even a live one, with its key", ArgsUsage: "DIR",
		Description: "Verifies each entry that it copies. Run again on the same DIR, it adds the new ones." + examples("oath backup /backups/codebase.git"),
		Flags:       []cli.Flag{storeFlag(), jsonFlag(), switchFlag("no-secrets", "leave out the store's key and the URLs of its remotes")},
		Before:      takes(1, 1), Action: backup,
	}
}

func backup(c *cli.Context) error {
	args := c.Args().Slice()
	journal, err := gitjournal.Open(storeDir(c), gitjournal.Options{})
	if err != nil {
		return err
	}
	copied, err := recovery.Backup(c.Context, journal, args[0], recovery.BackupOptions{Secrets: !c.Bool("no-secrets"), KeysBeside: record.KeysBeside})
	if err := cmp.Or(err, journal.Close()); err != nil {
		return err
	}
	return showResult(c, copied, func() string {
		key := "without a key that can sign"
		if copied.HasKey {
			key = "with the store's key: keep it secret"
		} else if !c.Bool("no-secrets") {
			key += "\n" + ops.Unsure + " " + storeDir(c) + " has no active key, so a restore will need --store-key"
		}
		return plaintext.Block(fmt.Sprintf("%s backed up store %s to %s, up to entry %d, %s\n", ops.Good, copied.Head.Store, args[0], copied.Head.Seq, key))
	})
}

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name: "restore", Usage: "make a store from backups, clones or mirrors, or catch one up", ArgsUsage: "SOURCE...",
		Description: "Takes the longest history among the sources and the remotes that a backup remembers,\n" +
			"and verifies it. They must agree. It never drops an entry that the store has." +
			examples("oath restore /backups/codebase.git", "oath restore https://git.example/team/codebase.git --store-key spare.key"),
		Flags: []cli.Flag{storeFlag(), jsonFlag(),
			&cli.StringFlag{Name: "store-key", TakesFile: true, Usage: "sign new entries with the admitted key in `FILE`"},
			&cli.StringSliceFlag{Name: "trust", Usage: "take only a history that the store `KEY` (hex, or a file) signed"}},
		Before: takes(1, unlimited), Action: restore,
	}
}

func restore(c *cli.Context) (err error) {
	sources := c.Args().Slice()
	hideCredentials()
	for i, source := range sources {
		sources[i] = withCredentials(source)
	}
	opts := recovery.RestoreOptions{KeyFile: c.String("store-key"), KeysBeside: record.KeysBeside}
	if opts.Trust, err = trustedKeys(c.StringSlice("trust")); err != nil {
		return err
	}
	copied, err := recovery.Restore(c.Context, storeDir(c), sources, opts)
	if err != nil {
		return err
	}
	return showResult(c, copied, func() string {
		text := fmt.Sprintf("%s restored store %s in %s, up to entry %d\n", ops.Good, copied.Head.Store, storeDir(c), copied.Head.Seq)
		if copied.Unreached != "" {
			text += fmt.Sprintf("%s later entries may be at a remote that did not answer: %s\n", ops.Unsure, plaintext.Line(copied.Unreached))
		}
		if !copied.HasKey {
			text += ops.Unsure + " no source has an active key, so the store can only be read; restore again with --store-key\n"
		}
		for _, remote := range [][2]string{{"origin", copied.Origin}, {"mirror", copied.Mirror}} {
			if remote[1] != "" && copied.IsCopy {
				text += fmt.Sprintf("to write to it, serve it with --%s %s\n", remote[0], remote[1])
			}
		}
		return plaintext.Block(text)
	})
}

func repackCommand() *cli.Command {
	return &cli.Command{
		Name: "repack", Usage: "finish the repacking that is due",
		Description: "A write starts this in the background every few thousand entries. Run it to wait for\n" +
			"that, or to see why it fails." + examples("oath repack"),
		Flags:  []cli.Flag{storeFlag()},
		Before: takes(0, 0), Action: func(c *cli.Context) error {
			journal, err := gitjournal.Open(storeDir(c), gitjournal.Options{})
			if err != nil {
				return err
			}
			return cmp.Or(journal.Repack(c.Context), journal.Close())
		},
	}
}
