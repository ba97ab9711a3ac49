package main

// The commands that rename, deprecate and unbind names.

import (
	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
)

func nameCommands() []*cli.Command {
	const codes = "\n\nExit codes: 0 done or awaiting approval, 3 blocked."
	named := func(c *cli.Context) ops.UnbindInput {
		return ops.UnbindInput{Name: c.Args().First(), Author: c.String("author")}
	}
	return []*cli.Command{{
		Name: "rename", Usage: "move a definition to a free name, with its authors", ArgsUsage: "OLD NEW",
		Description: "The rules of both names apply. Callers keep working, and an update of NEW reaches them." + codes + examples("oath rename vat billing/vat"),
		Flags:       connectionFlags(authorFlag()), BashComplete: completeNames,
		Action: operation(ops.Rename, 2, 2, func(c *cli.Context) ops.RenameInput {
			return ops.RenameInput{Name: c.Args().Get(0), To: c.Args().Get(1), Author: c.String("author")}
		}),
	}, {
		Name: "deprecate", Usage: "advise against new uses of a name", ArgsUsage: "NAME",
		Description: "The name stays bound. ls, get, explain and each put that uses it show the reason." +
			examples("oath deprecate vat --reason 'use billing/tax'", "oath deprecate vat --undo"),
		Flags: connectionFlags(authorFlag(), &cli.StringFlag{Name: "reason", Usage: "say in `TEXT` why, and what to use instead"},
			switchFlag("undo", "take the advice back")),
		BashComplete: completeNames,
		Action: operation(ops.Deprecate, 1, 1, func(c *cli.Context) ops.DeprecateInput {
			return ops.DeprecateInput{UnbindInput: named(c), Reason: c.String("reason"), Undo: c.Bool("undo")}
		}),
	}, {
		Name: "unbind", Usage: "remove a name, if the policy allows", ArgsUsage: "NAME",
		Description: "Callers keep working. The name keeps its owner, its authors and its revisions,\nand revert brings it back." + codes + examples("oath unbind vat"),
		Flags:       connectionFlags(authorFlag()), BashComplete: completeNames,
		Action: operation(ops.Unbind, 1, 1, named),
	}}
}
