package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/store"
)

func policyCommand() *cli.Command {
	return &cli.Command{
		Name: "policy", Usage: "check the policy, and the names under it",
		Description: "The policy is edited in policy.json in the store's folder. An edit is journaled before the next decision.",
		Subcommands: []*cli.Command{{
			Name: "check", Usage: "parse the policy, and list the names whose holders break it", ArgsUsage: "[FILE]",
			Description: "With FILE, tries that policy instead. Records nothing. Exits 1 if the policy is\n" +
				"broken or a holder breaks it." + examples("oath policy check", "oath policy check stricter.json"),
			Flags: connectionFlags(), Action: checkPolicy,
		}},
	}
}

func checkPolicy(c *cli.Context) error {
	if _, err := arguments(c, 0, 1); err != nil {
		return err
	}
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
