package guardcmd

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"oath/guard"
	"oath/guard/record"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "guard a server; this is the command that the MCP client starts",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: `Examples:
   oath guard run --server db --reads reads.json --human you -- oath guard demo-db --state db.json
   oath guard run --server db --reads reads.json --url http://127.0.0.1:8080/mcp
   oath guard run --server db --reads reads.json --approver lead.pub --approver ops.pub --quorum 2 -- ./server

reads.json names the tools that pass without a yes, any arguments to mask, and any rules:
   {"server": "db", "reads": ["list_databases", "list_tables"], "secrets": ["password"],
    "rules": [{"tool": "drop_*", "then": "deny"}]}`,
		Flags: append([]cli.Flag{
			serverFlag(),
			&cli.StringFlag{Name: "reads", Usage: "the `FILE` that lists the tools that pass"},
			&cli.StringFlag{Name: "human", Usage: "the `NAME` that the record gives the person at the window", Value: "human"},
			homeFlag(),
			durationFlag("wait", guard.DefaultWait, "how much `TIME` a call waits for a yes before the agent hears \"Not run\""),
			durationFlag("expire", guard.DefaultExpiry, "the `TIME` after which a request, and an unused yes, expire"),
			durationFlag("timeout", guard.DefaultTimeout, "how much `TIME` the server has to reply"),
			&cli.StringFlag{Name: "notify", Usage: "run the shell `COMMAND` when a call waits and no window is open", DefaultText: "a desktop notification"},
			repeatedFlag("approver", "count only a yes signed by this `KEY`, in hex or a public key file, in place of the one that wrap made; may be repeated"),
			&cli.IntFlag{Name: "quorum", Usage: "ask for the yes of `N` approvers; 0 takes an unsigned one", DefaultText: "1"},
		}, targetFlags()...),
		Action: run,
	}
}

func run(c *cli.Context) (err error) {
	if err := require(c, "server", "reads"); err != nil {
		return err
	}
	config := guard.Config{Notify: c.String("notify"), Wait: durationOf(c, "wait"), Expiry: durationOf(c, "expire"), Timeout: durationOf(c, "timeout")}
	if config.Home, err = homeOf(c); err != nil {
		return err
	}
	if config.Reads, err = guard.LoadReads(c.String("reads"), c.String("server")); err != nil {
		return err
	}
	if config.Target, err = target(c); err != nil {
		return err
	}
	if config.Terms, err = terms(c, config.Home); err != nil {
		return err
	}
	// A client that hangs up must not kill the guard before the record is finished.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGHUP)
	defer stop()
	return guard.Run(ctx, config, c.App.Reader, c.App.Writer, c.App.ErrWriter)
}

func approversOf(c *cli.Context) (keys record.Keys, _ error) {
	for _, spec := range repeatedOf(c, "approver") {
		key, err := principal.LoadKey(spec)
		if err != nil {
			return nil, fmt.Errorf("--approver: %w", err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func terms(c *cli.Context, home string) (record.Terms, error) {
	approvers, err := approversOf(c)
	// Someone who has made a key for their guards does not expect one of them to take any yes.
	own := approverKey(home) + ".pub"
	if _, absent := os.Stat(own); absent == nil && !c.IsSet("approver") && (!c.IsSet("quorum") || c.Int("quorum") > 0) {
		approvers = make(record.Keys, 1)
		approvers[0], err = principal.LoadKey(own)
	}
	t := record.Terms{Human: c.String("human"), Approvers: approvers, Quorum: c.Int("quorum")}
	if !c.IsSet("quorum") {
		t.Quorum = min(1, len(t.Approvers))
	}
	return t, cmp.Or(err, t.Check())
}

func readsCommand() *cli.Command {
	return &cli.Command{
		Name:      "reads",
		Usage:     "draft a reads.json from a server's list of tools",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: `The draft lists the tools that the server itself calls read-only. A server can be wrong or lie,
so edit the draft before you use it. No tool is called.

Example:
   oath guard reads --server db -- oath guard demo-db --state db.json > reads.json`,
		Flags:  append([]cli.Flag{serverFlag(), homeFlag(), durationFlag("timeout", 2*time.Minute, "how much `TIME` the server has to list its tools")}, targetFlags()...),
		Action: draftReads,
	}
}

func draftReads(c *cli.Context) error {
	server, err := target(c)
	if err != nil {
		return err
	}
	draft, others, err := guard.DraftReads(c.Context, c.String("server"), server, durationOf(c, "timeout"), c.App.ErrWriter)
	if err != nil {
		return err
	}
	if err := printJSON(c, draft); err != nil {
		return err
	}
	note := "This draft rests on the server's own word. Keep only the tools that you know change nothing.\n"
	if len(others) > 0 {
		note += "Left out, so held for a yes: " + plaintext.Line(strings.Join(others, ", ")) + "\n"
	}
	_, err = fmt.Fprint(c.App.ErrWriter, note)
	return err
}
