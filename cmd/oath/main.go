// Command oath is a team store for verified functions, and a guard for MCP tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/guardcmd"
	"oath/cmd/internal/ops"
	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/store"
)

func main() {
	// Go's own exit code for a crash is 2, which here means "falsified".
	debug.SetTraceback("crash")
	os.Exit(int(run(os.Args)))
}

// verdict ends a command that has said all there is to say.
type verdict ops.Exit

func (v verdict) Error() string { return fmt.Sprintf("exit code %d", int(v)) }

func exitWith(exit ops.Exit) error {
	if exit == ops.Done {
		return nil
	}
	return verdict(exit)
}

func run(args []string) ops.Exit {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	app := newApp()
	err := app.RunContext(ctx, flagsFirst(app, args))
	var exit verdict
	switch {
	case err == nil:
		return ops.Done
	case errors.As(err, &exit):
		return ops.Exit(exit)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted; what was recorded so far is kept")
	case errors.Is(err, gitjournal.ErrDamaged):
		err = fmt.Errorf("%w\nIf the store's folder is a torn copy, %s", err, repairHint)
	case errors.Is(err, store.ErrNotFound):
		err = fmt.Errorf("%w\nName a store with --store or OATH_STORE, or start one with `oath prelude` or `oath put`", err)
	}
	fmt.Fprintln(os.Stderr, "error:", plaintext.Block(err.Error()))
	return ops.Failed
}

// survivePipe makes a write to a closed standard output or error fail, and not end the process.
func survivePipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// A group is a heading of the help, and its commands in the order of use.
type group struct {
	title    string
	commands []*cli.Command
}

func groups() []group {
	guard := guardcmd.Command()
	return []group{
		{"Write definitions", slices.Concat(submitCommands(), changeCommands(), nameCommands())},
		{"Read the store", append(readCommands(), uiCommand())},
		{"Test and prove", analysisCommands()},
		{"Ship definitions", []*cli.Command{callCommand(), runCommand(), buildCommand(), provenanceCommand()}},
		{"Run a team store", slices.Concat(approvalCommands(), []*cli.Command{serveCommand(), mcpCommand(), tokenCommand(), workerCommand(), auditCommand(), backupCommand(), restoreCommand(), repackCommand(), policyCommand(), keyCommand()}, keyCommands())},
		{"Move definitions", transferCommands()},
		{"Guard an agent's tools", []*cli.Command{guard}},
		{"Set up", []*cli.Command{demoCommand(), guideCommand(), doctorCommand(), completionCommand()}},
	}
}

func newApp() *cli.App {
	all := groups()
	app := &cli.App{
		Name: "oath", Usage: "trust code and actions that come from AI agents", Version: buildVersion(),
		EnableBashCompletion: true,
		// A name or a path may hold a comma. Repeating a flag gives more values.
		DisableSliceFlagSeparator: true,
		// run reports errors and chooses the exit code.
		ExitErrHandler: func(*cli.Context, error) {},
		OnUsageError:   usageError,
		Action:         unknownCommand,
	}
	for _, g := range all {
		app.Commands = append(app.Commands, g.commands...)
	}
	app.CustomAppHelpTemplate = overview(all)
	prepare(app.Commands)
	return app
}

// prepare gives each command, at any depth, the same way to report misuse.
func prepare(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = usageError
		command.HideHelpCommand = true // "help" may be the name of a definition
		if command.Action == nil {
			command.Action = unknownCommand
		}
		prepare(command.Subcommands)
	}
}
