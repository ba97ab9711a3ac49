package main

// The commands that change code as a team: update, withdraw, check, and a folder's put and get.

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/folder"
	"oath/cmd/internal/ops"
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

func checkPaths(c *cli.Context) (err error) {
	paths := c.Args().Slice()
	if c.Bool("github") && c.Bool("json") {
		return misuse(c, "give --github or --json, not both")
	}
	in := ops.CheckInput{Folder: store.Folder{Seen: map[string]store.Seen{}}, Author: c.String("author")}
	for _, path := range paths {
		part := store.Folder{Files: []store.SourceFile{{Name: path}}}
		if isDir(path) {
			part, err = folder.Read(path)
		} else {
			part.Files[0].Source, err = readText(path)
		}
		if err != nil {
			return err
		}
		in.Files = append(in.Files, part.Files...)
		maps.Copy(in.Seen, part.Seen)
	}
	// A gate that found no store would pass everything, for want of a policy.
	return withBackend(c, refuse, func(b ops.Backend) error {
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

func putFolder(c *cli.Context) error {
	if c.NArg() > 1 {
		return misuse(c, "give one folder, or files")
	}
	dir := c.Args().First()
	files, err := folder.Read(dir)
	if err != nil {
		return err
	}
	// A folder with no lock has seen no version, and gets its lock from this put.
	firstPut := files.Seen == nil
	if firstPut {
		files.Seen = map[string]store.Seen{}
		for i := range files.Files {
			files.Files[i].Tracked = true
		}
	}
	missing := create
	if c.Bool("dry-run") {
		missing = pretendEmpty
	}
	return withBackend(c, missing, func(b ops.Backend) error {
		result, err := ops.PutFolder.Call(c.Context, b, ops.FolderInput{Folder: files, PutOptions: putOptions(c)})
		if len(result.Seen) > 0 && !c.Bool("dry-run") && ops.PutFolder.Exit(result) != ops.Failed {
			maps.Copy(files.Seen, result.Seen)
			if unwritten := folder.WriteLock(dir, files.Seen); !firstPut { // A folder that cannot be written does without.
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
		sources, err := ops.Sources.Call(c.Context, b, ops.SourcesInput{Patterns: patterns})
		if err != nil {
			return err
		}
		written, err := folder.Write(c.String("out"), sources.Items)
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
