package main

// The commands that run a definition's code or the prover.

import (
	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/store"
)

// onTargets makes the action of a command that takes names or --all.
func onTargets[In, Out any](op *ops.Op[In, Out], input func(*cli.Context, ops.Targets) In) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.Bool("all") == c.Args().Present() {
			return misuse(c, "%s needs either names or --all", c.Command.Name)
		}
		return call(c, refuse, op, input(c, ops.Targets{Names: c.Args().Slice(), All: c.Bool("all")}))
	}
}

func targetFlags(own ...cli.Flag) []cli.Flag {
	return connectionFlags(append(own, switchFlag("all", "every bound function that has properties"))...)
}

func analysisCommands() []*cli.Command {
	commands := []*cli.Command{{
		Name: "eval", Usage: "evaluate an expression", ArgsUsage: "EXPRESSION",
		Description: "The expression may use any bound name." + examples(`oath eval '(reverse (list 1 2 3))'`),
		Flags:       connectionFlags(),
		Before:      takes(1, 1), Action: func(c *cli.Context) error {
			args := c.Args().Slice()
			return call(c, pretendEmpty, ops.Eval, ops.EvalInput{Expr: args[0]})
		},
	}, {
		Name: "verify", Usage: "run the tests and analyses of functions again", ArgsUsage: "NAME...",
		Description: "Exits 2 if a property is falsified." + examples("oath verify sort", "oath verify --all"),
		Flags:       targetFlags(),
		Action:      onTargets(ops.Verify, func(_ *cli.Context, targets ops.Targets) ops.Targets { return targets }),
	}, {
		Name: "mutate", Usage: "score properties by the changes to the code that they notice", ArgsUsage: "NAME...",
		Description: "Each surviving mutant is shown as a diff, and marked if a search refutes it or proves it equivalent." + examples("oath mutate insert", "oath mutate --all --timeout 0"),
		Flags:       targetFlags(&cli.StringFlag{Name: "timeout", Usage: "give the prover `DURATION` for each survivor; 0 for no search", DefaultText: ops.DefaultEquivalence.String()}),
		Action: onTargets(ops.Mutate, func(c *cli.Context, targets ops.Targets) ops.MutateInput {
			return ops.MutateInput{Targets: targets, Timeout: c.String("timeout")}
		}),
	}, {
		Name: "waive", Usage: "record that a surviving mutant is equivalent", ArgsUsage: "NAME MUTANT REASON",
		Description: "The mutant may be of the bound version, or of the one last blocked from the name." +
			examples(`oath waive insert bdf85ecb111f "equal items cannot be told apart"`),
		Flags: connectionFlags(authorFlag()),
		Action: operation(ops.Waive, 3, 3, func(c *cli.Context) ops.WaiveInput {
			return ops.WaiveInput{Name: c.Args().Get(0), Mutant: c.Args().Get(1), Reason: c.Args().Get(2), Author: c.String("author")}
		}),
	}, {
		Name: "prove", Usage: "prove properties for all inputs, or find counterexamples", ArgsUsage: "NAME...",
		Description: "Needs z3. Proofs are recorded as they are found, so Ctrl-C loses none.\n" +
			"Exits 2 if a property is falsified, and 0 if some are only unproven." + examples("oath prove sort", "oath prove --all --timeout 30s"),
		Flags: targetFlags(timeoutFlag()),
		Action: onTargets(ops.Prove, func(c *cli.Context, targets ops.Targets) ops.ProveInput {
			return ops.ProveInput{Targets: targets, Timeout: c.String("timeout")}
		}),
	}, {
		Name: "cross", Usage: "run two functions' properties against each other's bodies", ArgsUsage: "NAME NAME",
		Description: "Catches a spec that is tight around the wrong function. Exits 2 if they disagree." + examples("oath cross sort merge-sort --record"),
		Flags:       connectionFlags(authorFlag(), switchFlag("record", "journal the verdict")),
		Action: operation(ops.Cross, 2, 2, func(c *cli.Context) ops.CrossInput {
			return ops.CrossInput{Name: c.Args().Get(0), NameB: c.Args().Get(1), Record: c.Bool("record"), Author: c.String("author")}
		}),
	}}
	for _, command := range commands[1:] {
		command.BashComplete = completeNames
	}
	return commands
}

func timeoutFlag() cli.Flag {
	return &cli.StringFlag{Name: "timeout", Usage: "give the prover `DURATION` for each property", DefaultText: store.DefaultTimeout.String()}
}
