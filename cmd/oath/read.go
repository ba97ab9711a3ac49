package main

// The commands that read the store.

import (
	"cmp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/store"
	"oath/store/lang/prelude"
)

// operation makes the action of a command that is one call, with between least and most arguments.
func operation[In, Out any](op *ops.Op[In, Out], least, most int, input func(*cli.Context) In) cli.ActionFunc {
	return func(c *cli.Context) error {
		if _, err := arguments(c, least, most); err != nil {
			return err
		}
		return call(c, refuse, op, input(c))
	}
}

func byName[Out any](op *ops.Op[ops.NameInput, Out]) cli.ActionFunc {
	return operation(op, 1, 1, func(c *cli.Context) ops.NameInput { return ops.NameInput{Name: c.Args().First()} })
}

// completeNames offers flags after a dash, and otherwise the names in a local store.
func completeNames(c *cli.Context) {
	if strings.HasPrefix(os.Args[len(os.Args)-2], "-") {
		cli.DefaultCompleteWithFlags(c.Command)(c)
		return
	}
	// With no store, or no terminal to write to, there is simply nothing to offer.
	if st, err := openStore(c, refuse); err == nil {
		if view, err := st.View(); err == nil {
			_ = show(strings.Join(view.Names(), "\n") + "\n")
		}
		_ = st.Close()
	}
}

func readCommands() []*cli.Command {
	commands := []*cli.Command{{
		Name: "get", Usage: "print a definition as source that put accepts", ArgsUsage: "NAME, or PATTERN... -o DIR",
		Description: "Wherever a name is taken, so is NAME@REVISION, a hash or a unique hash prefix.\n" +
			"With -o, it writes the names that match to files, for put DIR, and overwrites no edit." +
			examples("oath get sort", "oath get sort@1", "oath get 8ed4b7e9", "oath get 'billing/*' -o src"),
		Flags: connectionFlags(&cli.StringFlag{Name: "out", Aliases: []string{"o"}, Usage: "write files in `DIR`", TakesFile: true}),
		Action: func(c *cli.Context) error {
			if c.IsSet("out") {
				return getFolder(c)
			}
			return byName(ops.Get)(c)
		},
	}, {
		Name: "ls", Usage: "list the names, or what is blocked, pending or proposed", ArgsUsage: "[TEXT]",
		Description: "With TEXT, lists only the names that contain it." + examples("oath ls", "oath ls --level falsified", "oath ls --pending"),
		Flags: connectionFlags(&cli.StringFlag{Name: "level", Usage: "only this `LEVEL`: asserted, vacuous, examples, tested, proven or falsified"},
			switchFlag(string(store.Blocked), "list the names whose latest submission was blocked"),
			switchFlag(string(store.Pending), "list the submissions that await proof"),
			switchFlag(string(store.Awaiting), "list the moves that await approval"),
			switchFlag(string(store.Compromised), "list the names that a compromised key wrote, moved or approved"),
			switchFlag(string(store.Proposals), "list the open proposals, and the updates that wait"),
			switchFlag(string(store.Stale), "list the names that pin an old version of another")),
		Before: takes(0, 1), Action: list,
	}, {
		Name: "log", Usage: "print the journal, oldest first", ArgsUsage: "[NAME]",
		Description: "git log -p in a clone shows each entry in full." + examples("oath log sort", "oath log --status blocked --limit 20"),
		Flags: connectionFlags(&cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Usage: "only the newest `N` entries", DefaultText: "all"},
			&cli.StringFlag{Name: "status", Usage: "only this `STATUS`: accepted, falsified, rejected, blocked, pending, awaiting or recorded"},
			&cli.StringFlag{Name: "author", Usage: "only the entries by `AUTHOR`: a name, or a key or its first 8 digits"}),
		Before: takes(0, 1), Action: printLog,
	}, {
		Name: "explain", Usage: "say what a definition guarantees, and who wrote its spec and body", ArgsUsage: "NAME",
		Description: "It claims no more than the journal shows, and gives the same on a clone." + examples("oath explain sort"),
		Flags:       connectionFlags(), Action: byName(ops.Explain),
	}, {
		Name: "context", Usage: "print the specs of definitions and their dependencies, with no bodies", ArgsUsage: "NAME...",
		Description: "The last line is the hash to give to put --context." + examples("oath context sort --budget 200"),
		Flags:       connectionFlags(&cli.IntFlag{Name: "budget", Usage: "about `N` tokens at most", DefaultText: "no limit"}),
		Action: operation(ops.Context, 1, unlimited, func(c *cli.Context) ops.ContextInput {
			return ops.ContextInput{Names: c.Args().Slice(), Budget: c.Int("budget")}
		}),
	}, {
		Name: "diff", Usage: "compare two versions, with spec and body apart", ArgsUsage: "OLD [NEW]",
		Description: "With one name, compares its present version with the one before. With one other\nversion, compares that with the present one." + examples("oath diff sort", "oath diff sort@1 sort", "oath diff 8ed4b7e9 07e9fddf"),
		Flags:       connectionFlags(),
		Action: operation(ops.Diff, 1, 2, func(c *cli.Context) ops.DiffInput {
			return ops.DiffInput{Name: c.Args().Get(0), NameB: c.Args().Get(1)}
		}),
	}, {
		Name: "dependents", Usage: "list what uses a definition, or still pins an old version of it", ArgsUsage: "NAME",
		Description: "A definition pins its dependencies by hash, so it keeps the old one until an update." + examples("oath dependents insert"),
		Flags:       connectionFlags(switchFlag("all", "also list what uses it indirectly")),
		Action: operation(ops.Dependents, 1, 1, func(c *cli.Context) ops.DependentsInput {
			return ops.DependentsInput{NameInput: ops.NameInput{Name: c.Args().First()}, All: c.Bool("all")}
		}),
	}, {
		Name: "find", Usage: "find functions by the properties that they have", ArgsUsage: "NAME, --spec FILE or --implies FILE",
		Description: "With a name or --spec, matches properties that are written alike. With --implies,\n" +
			"tests and then proves the file's properties on every function with its signature." +
			examples("oath find rat-add", "oath find --implies wanted.oath --timeout 30s"),
		Flags: connectionFlags(&cli.StringFlag{Name: "spec", Usage: "match the properties of the defn in `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "implies", Usage: "find what keeps the properties of the defn in `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "timeout", Usage: "with --implies, stop after `DURATION`", DefaultText: "10s"}),
		Action: find,
	}}
	for _, command := range commands {
		command.BashComplete = completeNames
	}
	return commands
}

func list(c *cli.Context) error {
	in := ops.ListInput{Contains: c.Args().First(), Level: c.String("level"), Limit: unlimited}
	for _, listing := range []store.Listing{store.Blocked, store.Pending, store.Awaiting, store.Compromised, store.Proposals, store.Stale} {
		if !c.Bool(string(listing)) {
			continue
		}
		if in.Show != "" {
			return misuse(c, "give --%s or --%s, not both", in.Show, listing)
		}
		in.Show = string(listing)
	}
	return withBackend(c, refuse, func(b ops.Backend) error {
		var all ops.Listing
		for more := true; more; more = in.Cursor != "" {
			page, err := ops.List.Call(c.Context, b, in)
			if err != nil {
				return err
			}
			all.Items, in.Cursor = append(all.Items, page.Items...), page.Next
		}
		return conclude(c, ops.List, all, nil)
	})
}

func find(c *cli.Context) error {
	file := cmp.Or(c.String("spec"), c.String("implies"))
	if file == "" {
		return byName(ops.Find)(c)
	}
	if c.Args().Present() || c.IsSet("spec") && c.IsSet("implies") {
		return misuse(c, "give one of NAME, --spec and --implies")
	}
	source, err := readText(file)
	if err != nil {
		return err
	}
	spec := ops.SpecInput{Source: source, File: file}
	if c.String("spec") != "" {
		return call(c, refuse, ops.FindSpec, spec)
	}
	return call(c, refuse, ops.FindImplies, ops.ImpliesInput{SpecInput: spec, Timeout: c.String("timeout")})
}

func guideCommand() *cli.Command {
	return &cli.Command{
		Name: "guide", Usage: "print the one-page guide to the language",
		Description: "Agents get the same text from the guide tool." + examples("oath guide | less"),
		Action:      func(*cli.Context) error { return show(prelude.Guide) },
	}
}
