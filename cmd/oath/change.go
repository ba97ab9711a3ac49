package main

// The commands that change code as a team: update, withdraw, check, and a folder's put and get.

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/folder"
	"oath/cmd/internal/ops"
	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/store"
)

func changeCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "withdraw", Usage: "end your open proposals and waiting updates for some names", ArgsUsage: "NAME...",
		Description: "It ends all of them or none." + examples("oath withdraw max2 --key spec.key"),
		Flags:       connectionFlags(authorFlag()), BashComplete: completeNames,
		Action: operation(ops.Withdraw, 1, unlimited, func(c *cli.Context) ops.WithdrawInput {
			return ops.WithdrawInput{Names: c.Args().Slice(), Author: c.String("author")}
		}),
	}, {
		Name: "update", Usage: "move all that depends on some names to their present versions", ArgsUsage: "NAME...",
		Description: "Each dependent is tested and proven again, and all move or none. Under separation,\n" +
			"an update that changes what another author's spec means waits for that author.\n\n" +
			"Exit codes: 0 moved or nothing to move, 2 moved and falsified, 3 blocked or waiting." +
			examples("oath update rate --dry-run", "oath update rate@2 --key spec.key"),
		Flags: connectionFlags(authorFlag(), switchFlag("dry-run", "show what would move or break, and record nothing")), BashComplete: completeNames,
		Action: operation(ops.Update, 1, unlimited, func(c *cli.Context) ops.UpdateInput {
			return ops.UpdateInput{Names: c.Args().Slice(), Author: c.String("author"), DryRun: c.Bool("dry-run")}
		}),
	}, {
		Name: "check", Usage: "test, score and prove files under the policy, and record nothing", ArgsUsage: "PATH...",
		Description: "The gate for a pull request. It says what would move, fail or need another party,\n" +
			"among the files' definitions and the stored ones that depend on them.\n\n" +
			"Exit codes: 0 nothing fails on its merits, 1 rejected, 2 falsified, 3 blocked." +
			examples("oath check src", "oath check src --github --remote https://oath.example"),
		Flags: connectionFlags(authorFlag(), switchFlag("github", "print annotations for GitHub Actions")), Before: takes(1, unlimited), Action: checkPaths,
	}}
}

func checkPaths(c *cli.Context) error {
	paths := c.Args().Slice()
	if c.Bool("github") && c.Bool("json") {
		return misuse(c, "give --github or --json, not both")
	}
	in := ops.CheckInput{Author: c.String("author")}
	var dirs []*folder.Dir
	for _, path := range paths {
		if isDir(path) {
			dir, err := folder.Read(path)
			if err != nil {
				return err
			}
			dirs = append(dirs, dir)
			continue
		}
		source, err := readText(path)
		if err != nil {
			return err
		}
		in.Files = append(in.Files, store.SourceFile{Name: path, Source: source})
	}
	// A gate that found no store would pass everything, for want of a policy.
	return withBackend(c, refuse, func(b ops.Backend) error {
		head, err := headOf(c, b)
		if err != nil {
			return err
		}
		for _, dir := range dirs {
			dir.AddTo(&in.Folder, head.Store)
		}
		check, err := ops.Check.Call(c.Context, b, in)
		if err != nil || !c.Bool("github") {
			return conclude(c, ops.Check, check, err)
		}
		return cmp.Or(show(ops.Annotations(check)), exitWith(ops.Check.Exit(check)))
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && path != "-"
}

// headOf returns the store's id and its last entry.
func headOf(c *cli.Context, b ops.Backend) (gitjournal.Checkpoint, error) {
	about, err := ops.About.Call(c.Context, b, ops.NoInput{})
	return about.Checkpoint, err
}

func putFolder(c *cli.Context) error {
	if c.NArg() > 1 {
		return misuse(c, "give one folder, or files")
	}
	dir, err := folder.Read(c.Args().First())
	if err != nil {
		return err
	}
	missing := create
	if c.Bool("dry-run") {
		missing = pretendEmpty
	}
	return withBackend(c, missing, func(b ops.Backend) error {
		head, err := headOf(c, b)
		if err != nil {
			return err
		}
		in, locked := ops.FolderInput{PutOptions: putOptions(c)}, dir.Locked(head.Store)
		dir.AddTo(&in.Folder, head.Store)
		result, err := ops.PutFolder.Call(c.Context, b, in)
		if len(result.Seen) > 0 && !c.Bool("dry-run") && ops.PutFolder.Exit(result) != ops.Failed {
			head, unwritten := headOf(c, b)
			if unwritten == nil {
				unwritten = dir.Note(head, result.Seen)
			}
			if locked { // Otherwise a folder that cannot be written does without.
				err = cmp.Or(err, unwritten)
			}
		}
		if err == nil && c.Bool("wait") {
			err = await(c, b, result.Reports())
		}
		return conclude(c, ops.PutFolder, result, err)
	})
}

func getFolder(c *cli.Context) error {
	patterns, err := arguments(c, 1, unlimited)
	if err != nil {
		return err
	}
	return withBackend(c, refuse, func(b ops.Backend) error {
		dir, err := folder.Read(c.String("out"))
		if err != nil {
			return err
		}
		head, err := headOf(c, b)
		if err != nil {
			return err
		}
		sources, err := ops.Sources.Call(c.Context, b, ops.SourcesInput{Patterns: patterns, Heads: dir.Heads(head.Store)})
		if err == nil { // The store may have grown before it answered.
			head, err = headOf(c, b)
		}
		if err != nil {
			return err
		}
		written, err := dir.Write(head, sources.Items)
		if err != nil {
			return err
		}
		return showResult(c, written, func() string { return plaintext.Block(writtenText(c.String("out"), written)) })
	})
}

func writtenText(dir string, written []folder.Written) string {
	var out strings.Builder
	for _, w := range written {
		if w.Kept {
			fmt.Fprintf(&out, "%s kept your edit of %s in %s\n", ops.Neutral, w.Name, w.File)
		} else if w.Stale {
			fmt.Fprintf(&out, "%s %s pins an old version; a put of the folder moves it to the present one\n", ops.Unsure, w.Name)
		}
	}
	return fmt.Sprintf("%s%s %s in %s\n", &out, ops.Good, plaintext.Count(len(written), "definition"), dir)
}
