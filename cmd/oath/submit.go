package main

// The commands that submit definitions.

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/folder"
	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/store/lang/prelude"
)

func authorFlag() cli.Flag {
	return &cli.StringFlag{Name: "author", EnvVars: []string{"OATH_AUTHOR"}, Usage: "say that `NAME` wrote this; a key or a token overrides it"}
}

func putFlags(own ...cli.Flag) []cli.Flag {
	return connectionFlags(append(own, authorFlag(),
		&cli.StringFlag{Name: "context", Usage: "journal the context `HASH` of the specs that this was written against"},
		switchFlag("dry-run", "check, test and apply the policy, but record nothing"),
		switchFlag("wait", "wait until each pending definition is bound or blocked; in a dry run, prove it"))...)
}

func putOptions(c *cli.Context) ops.PutOptions {
	return ops.PutOptions{Author: c.String("author"), Context: c.String("context"), DryRun: c.Bool("dry-run"), Wait: c.Bool("dry-run") && c.Bool("wait")}
}

// submit sends each input in turn, and prints all their reports as one result.
func submit[In any](c *cli.Context, missing ifMissing, op *ops.Op[In, ops.Reports], inputs ...In) error {
	if missing == create && c.Bool("dry-run") {
		missing = pretendEmpty
	}
	prepareToSign(op.Info)
	return withBackend(c, missing, func(b ops.Backend) (err error) {
		var all ops.Reports
		for i := 0; i < len(inputs) && err == nil; i++ {
			var reports ops.Reports
			reports, err = op.Call(c.Context, b, inputs[i])
			if err == nil && c.Bool("wait") && !c.Bool("dry-run") {
				err = await(c, b, reports)
			}
			if in, isFile := any(inputs[i]).(ops.SourceInput); isFile && op.Name == ops.Put.Name && in.File != "-" && !in.DryRun &&
				in.Author == "" && b.Remote == nil && !b.Env.Caller.Principal.Attributed() {
				folder.NotePuts(in.File, reports.Items)
			}
			all.Items, all.Stalled = append(all.Items, reports.Items...), cmp.Or(reports.Stalled, all.Stalled)
			all.Displaced = reports.Displaced
		}
		return conclude(c, op, all, err)
	})
}

// await goes on waiting on a stalled server, since a worker elsewhere may serve it.
func await(c *cli.Context, b ops.Backend, reports ops.Reports) error {
	if b.Remote != nil && reports.Stalled != "" {
		progress.clear()
		fmt.Fprintf(os.Stderr, "waiting: %s; Ctrl-C leaves the put pending\n", plaintext.Line(reports.Stalled))
	}
	return cmp.Or(ops.Await(c.Context, b, reports.Items, progress.step), c.Err())
}

// sources reads every file first, so that a missing one changes nothing.
func sources(c *cli.Context, most int) ([]ops.SourceInput, error) {
	files, err := arguments(c, 1, most)
	inputs := make([]ops.SourceInput, len(files))
	for i := 0; i < len(files) && err == nil; i++ {
		inputs[i] = ops.SourceInput{File: files[i], PutOptions: putOptions(c)}
		inputs[i].Source, err = readText(files[i])
	}
	return inputs, err
}

func submitFiles(op *ops.Op[ops.SourceInput, ops.Reports]) cli.ActionFunc {
	return func(c *cli.Context) error {
		if op == ops.Put && slices.ContainsFunc(c.Args().Slice(), isDir) {
			return putFolder(c)
		}
		inputs, err := sources(c, unlimited)
		if err != nil {
			return err
		}
		// A dry run records nothing, so each file must be told of those before it.
		for i := 1; i < len(inputs) && c.Bool("dry-run") && op == ops.Put; i++ {
			inputs[i].Assume = slices.Concat(inputs[i-1].Assume, []string{inputs[i-1].Source})
		}
		return submit(c, create, op, inputs...)
	}
}

const verdictCodes = "\n\nExit codes: 0 accepted or pending, 1 rejected, 2 falsified, 3 blocked."

func submitCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "put", Usage: "typecheck, test and store definitions, and move their names", ArgsUsage: "FILE... or DIR",
		Description: "Every attempt is a signed commit. A name moves only if the policy allows.\n" +
			"A file stops at its first rejected form, and the mistakes below it are listed too.\nThe file - is standard input. A folder is put in the order of its dependencies,\nless what the store has already." + verdictCodes +
			examples("oath put sort.oath", "oath put --dry-run sort.oath", "oath put sort.oath --remote https://oath.example --key me.key --wait"),
		Flags: putFlags(), Action: submitFiles(ops.Put),
	}, {
		Name: "prelude", Usage: "put the standard library: List, Str, Map, Set and the rest",
		Description: "Proves it too, if z3 is installed. A name that holds something else is left alone." +
			examples("oath prelude", "oath prelude --print"),
		Flags:  putFlags(switchFlag("print", "print its source, and put nothing")),
		Before: takes(0, 0), Action: func(c *cli.Context) error {
			if c.Bool("print") {
				return show(prelude.Source)
			}
			return submit(c, create, ops.Prelude, putOptions(c))
		},
	}, {
		Name: "propose", Usage: "journal a spec for someone else to implement", ArgsUsage: "FILE...",
		Description: "A proposal is a defn with its body left out. It binds nothing, and lasts until it is\n" +
			"implemented, replaced or withdrawn. It may mention the specs above it. Datatypes are put." + examples("oath propose max2-spec.oath --key spec.key"),
		Flags: putFlags(), Action: submitFiles(ops.Propose),
	}, {
		Name: "implement", Usage: "put bodies under the properties bound or proposed for their names", ArgsUsage: "FILE",
		Description: "The file has defns with no properties, each below the helpers that it uses." + verdictCodes +
			examples("oath implement max2.oath --key body.key", "oath implement max2.oath --proposal 3fa91c07"),
		Flags: putFlags(&cli.StringFlag{Name: "proposal", Usage: "take the properties of the proposal with this `HASH`"},
			&cli.StringFlag{Name: "proposer", Usage: "take each name's open proposal by this `AUTHOR`: a name, or a key in hex"}),
		Action: func(c *cli.Context) error {
			inputs, err := sources(c, 1)
			if err != nil {
				return err
			}
			return submit(c, refuse, ops.Implement, ops.ImplementInput{SourceInput: inputs[0], Proposal: c.String("proposal"), Proposer: c.String("proposer")})
		},
	}, {
		Name: "revert", Usage: "move a name back to an earlier version, if the policy allows", ArgsUsage: "NAME [REVISION or HASH]",
		Description: "Without a version, it takes the one before the present. It comes back with its authors;\nunder separation, only for the author of the present spec." + verdictCodes + examples("oath revert sort", "oath revert sort 2"),
		Flags:       putFlags(), BashComplete: completeNames,
		Before: takes(1, 2), Action: func(c *cli.Context) error {
			return submit(c, refuse, ops.Revert, ops.RevertInput{Name: c.Args().Get(0), Version: c.Args().Get(1), PutOptions: putOptions(c)})
		},
	}, formatCommand()}
}
