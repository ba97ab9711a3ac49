package guardcmd

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/guard"
	"oath/guard/record"
	"oath/policy/plaintext"
)

func rulesCommand() *cli.Command {
	return &cli.Command{
		Name:  "rules",
		Usage: "work on the rules in a reads.json",
		Subcommands: []*cli.Command{{
			Name:      "test",
			Usage:     "say what a draft of a reads.json would have done with each recorded call",
			ArgsUsage: "DRAFT [CLONE]",
			Description: `It runs nothing and records nothing. It marks each call that the draft would let run
although a person refused it, or a rule denied it.

Example:
   oath guard rules test draft.json`,
			Flags:  []cli.Flag{serverFlag(), homeFlag(), decryptFlag(), &cli.BoolFlag{Name: "json", Usage: "print an array of calls"}},
			Action: testRules,
		}},
	}
}

func testRules(c *cli.Context) (err error) {
	if c.NArg() < 1 || c.NArg() > 2 {
		return errors.New("give the draft's file, and perhaps a clone; see oath guard rules test --help")
	}
	draft, err := guard.LoadReads(c.Args().First(), c.String("server"))
	if err != nil {
		return err
	}
	sources, where, err := openSources(c, draft.Server, c.Args().Get(1))
	if err != nil {
		return err
	} else if len(sources) == 0 {
		return fmt.Errorf("the draft is well formed, but there is no record to try it on in %s", where)
	}
	defer func() { err = errors.Join(err, closeSources(sources)) }()
	tip, err := sources[0].journal.Tip()
	if err != nil {
		return err
	}
	calls := []guard.Replayed{}
	for call, err := range draft.Replay(tip, sources[0].keys) {
		if err = errors.Join(err, c.Err()); err != nil {
			return err
		}
		calls = append(calls, call)
	}
	if c.Bool("json") {
		return printJSON(c, calls)
	}
	_, err = io.WriteString(c.App.Writer, replayText(draft, calls))
	return err
}

func replayText(draft guard.Reads, calls []guard.Replayed) string {
	var text strings.Builder
	would, used, overruled := map[string]int{}, map[int]bool{}, 0
	for _, call := range calls {
		would[call.Would]++
		used[call.Rule] = true
		mark, verdict := " ", call.Would
		if (call.Would == "allow" || call.Would == "pass") && (call.Was == "refused" || call.Was == "denied") {
			mark, overruled = "!", overruled+1
		}
		if call.Rule > 0 {
			verdict += fmt.Sprintf(" by rule %d", call.Rule)
		}
		line := fmt.Sprintf("%s %s  %-16s was %-10s  %s %s", mark, call.Call, verdict, call.Was, record.Title(draft.Server, call.Tool), record.Summary(call.Arguments))
		text.WriteString(plaintext.Line(strings.TrimRight(line, " ")) + "\n")
	}
	fmt.Fprintf(&text, "Of %d calls, the draft would allow %d, ask about %d, deny %d and pass %d.\n", len(calls), would["allow"], would["ask"], would["deny"], would["pass"])
	if overruled > 0 {
		fmt.Fprintf(&text, "! It would run %d that a person refused or a rule denied.\n", overruled)
	}
	if would["unknown"] > 0 {
		fmt.Fprintf(&text, "The arguments of %d were not recorded, are encrypted to another key, or have a masked secret that a rule tests.\n", would["unknown"])
	}
	for i, rule := range draft.Rules {
		if !used[i+1] {
			fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprintf("Rule %d decides no call. %s", i+1, guard.WhyUnused(rule, calls))))
		}
	}
	return text.String()
}
