package main

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/store"
)

func policyCommand() *cli.Command {
	return &cli.Command{
		Name: "policy", Usage: "check or apply the policy",
		Description: "The policy is edited in policy.json in the store's folder. A running server or worker journals\n" +
			"an edit at once, and a command does so before it writes.",
		Subcommands: []*cli.Command{{
			Name: "check", Usage: "parse the policy, and list the names whose holders break it", ArgsUsage: "[FILE]",
			Description: "With FILE, tries that policy instead. Records nothing. Exits 1 if the policy is\n" +
				"broken or a holder breaks it." + examples("oath policy check", "oath policy check stricter.json"),
			Flags: connectionFlags(), Before: takes(0, 1), Action: checkPolicy,
		}, {
			Name: "apply", Usage: "journal an edit of policy.json now",
			Description: "That puts it in force for the other writers too. If the file is missing, or another\n" +
				"writer has changed the policy, it writes the journal's policy to the file." + examples("oath policy apply"),
			Flags: []cli.Flag{storeFlag()}, Before: takes(0, 0), Action: applyPolicy,
		}},
	}
}

func checkPolicy(c *cli.Context) error {
	if file := c.Args().First(); file != "" {
		text, err := readText(file)
		if err != nil {
			return err
		}
		return call(c, pretendEmpty, ops.CheckPolicy, ops.PolicyInput{Policy: &text, File: file})
	}
	// The policy may be written before the store's first entry.
	if _, err := os.Stat(store.PolicyFile(storeDir(c))); err == nil {
		return call(c, pretendEmpty, ops.CheckPolicy, ops.PolicyInput{})
	}
	return call(c, refuse, ops.CheckPolicy, ops.PolicyInput{})
}

func applyPolicy(c *cli.Context) (err error) {
	st, err := openStore(c, refuse)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	if err := st.As(store.Caller{}).AdoptPolicy(c.Context); err != nil {
		return err
	}
	view, err := st.View()
	if err != nil {
		return err
	}
	inForce, err := view.Policy()
	if err != nil {
		return err
	}
	return show("the policy in force has " + plaintext.Count(inForce.Len(), "rule") + "\n")
}
