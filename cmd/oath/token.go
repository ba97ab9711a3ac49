package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name: "token", Usage: "issue a key's agents scoped, expiring tokens, or revoke one",
		Description: "A token counts as the key that issued it: a server admits both or neither, and they are one author." +
			examples("oath token mint --key me.key --write --names 'sort*' --ttl 8h", "oath token revoke TOKEN --key me.key"),
		Subcommands: []*cli.Command{{
			Name: "mint", Usage: "print a new token for one store",
			Description: "The token goes to standard output, and its id to standard error. Minting records nothing;\n" +
				"without --store-id it asks the store or the server for its id." +
				examples("export OATH_TOKEN=$(oath token mint --key me.key --remote https://oath.example --write --label body-agent)"),
			Flags: connectionFlags(switchFlag("write", "let it write; otherwise it only reads"),
				&cli.StringSliceFlag{Name: "names", Usage: "let it write only the names that match a `PATTERN`; repeat it for more", DefaultText: "all"},
				&cli.StringFlag{Name: "ttl", Aliases: []string{"expires"}, Value: "24h", Usage: "let it last for `DURATION`, such as 90m or 30d"},
				&cli.StringFlag{Name: "label", Value: "agent", Usage: "journal its writes as KEY/`LABEL`"},
				&cli.StringFlag{Name: "store-id", Usage: "mint offline, for the store with this `ID`"}),
			Before: takes(0, 0), Action: mint,
		}, {
			Name: "revoke", Usage: "end a token, by a journal entry", ArgsUsage: "ID or TOKEN",
			Description: "Only the key that issued it can." + examples("oath token revoke $OATH_TOKEN --key me.key --remote https://oath.example"),
			Flags:       connectionFlags(), Before: takes(1, 1), Action: revoke,
		}},
	}
}

// lifetime reads a duration, which may be in days.
func lifetime(text string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	return ops.Duration(text, 0)
}

func mint(c *cli.Context) error {
	ttl, err := lifetime(c.String("ttl"))
	if err != nil || ttl == 0 {
		return misuse(c, "--ttl is a time above 0, such as 90m, 8h or 30d")
	}
	if c.String("key") == "" {
		return misuse(c, "give the issuer's --key")
	}
	key, err := signer(c)
	if err != nil {
		return err
	}
	grant := principal.Grant{Label: c.String("label"), Store: c.String("store-id"), Expires: time.Now().Add(ttl), Names: []string{"*"}, Write: c.Bool("write")}
	if c.IsSet("names") {
		grant.Names = c.StringSlice("names")
	}
	if grant.Store == "" {
		err = withBackendAs(c, key, refuse, func(b ops.Backend) error {
			about, err := ops.About.Call(c.Context, b, ops.NoInput{})
			grant.Store = about.Store
			return err
		})
		if err != nil {
			return err
		}
	}
	var minted struct {
		Token string `json:"token"`
		principal.Grant
	}
	if minted.Token, minted.Grant, err = principal.Mint(key, grant); err != nil {
		return err
	}
	return showResult(c, minted, func() string {
		fmt.Fprintln(os.Stderr, plaintext.Line(describeGrant(minted.Grant)))
		return minted.Token + "\n"
	})
}

func describeGrant(g principal.Grant) string {
	scope := "only read"
	if g.Write {
		// The quotes show that "a,b" is one pattern. No pattern has a quote in it.
		scope = `read, and write "` + strings.Join(g.Names, `", "`) + `",`
	}
	return fmt.Sprintf("token %s may %s until %s", g.ID, scope, g.Expires.Format(time.RFC3339))
}

func revoke(c *cli.Context) error {
	args := c.Args().Slice()
	if c.String("key") == "" {
		return misuse(c, "give the issuer's --key")
	}
	id := args[0]
	if principal.IsGrant(id) {
		grant, err := principal.ParseGrant(id)
		if err != nil {
			return err
		}
		id = grant.ID
	}
	return call(c, refuse, ops.Revoke, ops.RevokeInput{ID: id})
}
