package guardcmd

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"oath/guard/desk"
	"oath/guard/window"
	"oath/policy/principal"
)

func approveCommand() *cli.Command {
	return &cli.Command{
		Name:  "approve",
		Usage: "open the window in which a person answers held calls",
		Description: `Leave it open in a second terminal. At its prompt:
   the code   lets the call run, once
   n          refuses it
   s          skips to the next call
   r          reveals its masked secrets
   ?          shows it again

Examples:
   oath guard approve --server db
   oath guard approve --server db --key ~/.ssh/id_ed25519 --notify 'notify-send "A call waits"'`,
		Flags: []cli.Flag{
			serverFlag(), homeFlag(),
			&cli.StringFlag{Name: "human", Usage: "your `NAME` in the record", DefaultText: "the guard's --human"},
			&cli.StringFlag{Name: "key", Usage: "sign each yes with this `KEY`: an Oath or SSH key file, or \"agent\" for ssh-agent"},
			&cli.StringFlag{Name: "notify", Usage: "run the shell `COMMAND` when a call arrives; it is given no code and no arguments"},
		},
		Action: approve,
	}
}

func approve(c *cli.Context) error {
	if err := noArguments(c); err != nil {
		return err
	}
	d, err := deskOf(c)
	if err != nil {
		return err
	}
	terminal, err := window.OpenTerminal(os.Stdin, os.Stdout)
	if err != nil {
		return err
	}
	person := desk.Person{Desk: d, Name: c.String("human")}
	if key := c.String("key"); key != "" {
		if person.Signer, err = principal.LoadSigner(key, func() ([]byte, error) { return terminal.Passphrase(c.Context) }); err != nil {
			return fmt.Errorf("--key: %w", err)
		}
	}
	return errors.Join(window.Run(c.Context, terminal, person, c.String("notify")), d.Close())
}

func deskOf(c *cli.Context) (*desk.Desk, error) {
	if err := require(c, "server"); err != nil {
		return nil, err
	}
	folder, err := homeOf(c)
	if err != nil {
		return nil, err
	}
	return desk.New(folder, c.String("server"))
}
