package guardcmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"oath/gitjournal"
	"oath/guard"
	"oath/guard/record"
	"oath/policy/principal"
)

// A source is a record that is open for reading, with the keys that may decrypt it.
type source struct {
	journal *gitjournal.Journal
	tip     *gitjournal.Snapshot
	keys    record.Keyring
	label   string // its server's name as a column, when all servers are read
}

func (s source) withLabel(err error) error {
	if err == nil || s.label == "" {
		return err
	}
	return fmt.Errorf("%s: %w", strings.TrimSpace(s.label), err)
}

func decryptFlag() cli.Flag {
	return &cli.StringFlag{Name: "key", Usage: "decrypt with an approver's private key `FILE`", DefaultText: "the key beside the record"}
}

// openSources opens a clone, or else a server's record, or else those of all
// servers. It leaves out any that does not exist. where is the folder that it looked in.
func openSources(c *cli.Context, server, clone string) (sources []source, where string, err error) {
	approver, err := approverKeyring(c)
	if err != nil {
		return nil, "", err
	}
	open := func(dir, label string) error {
		keys, err := record.LocalKeyring(dir)
		if err != nil {
			return err
		}
		journal, err := gitjournal.Open(dir, gitjournal.Options{})
		if err == nil {
			sources = append(sources, source{journal: journal, keys: append(keys, approver...), label: label})
		} else if errors.Is(err, gitjournal.ErrNotFound) {
			return nil
		}
		return err
	}
	if clone != "" {
		err = open(clone, "")
		return sources, clone, err
	}
	home, err := homeOf(c)
	if err != nil {
		return nil, "", err
	}
	if server != "" {
		if where, err = guard.RecordDir(home, server); err == nil {
			err = open(where, "")
		}
		return sources, where, err
	}
	servers, width := guard.Servers(home), 0
	for _, name := range servers {
		width = max(width, len(name))
	}
	for _, name := range servers {
		dir, failure := guard.RecordDir(home, name)
		if failure == nil {
			failure = open(dir, fmt.Sprintf("%-*s ", width, name))
		}
		err = errors.Join(err, failure)
	}
	return sources, home, err
}

func closeSources(sources []source) (err error) {
	for _, s := range sources {
		err = errors.Join(err, s.journal.Close())
	}
	return err
}

func approverKeyring(c *cli.Context) (record.Keyring, error) {
	if !c.IsSet("key") {
		return nil, nil
	}
	signer, err := principal.LoadSigner(c.String("key"), func() ([]byte, error) {
		if _, err := fmt.Fprint(c.App.ErrWriter, "Passphrase of the key: "); err != nil {
			return nil, err
		}
		return term.ReadPassword(int(os.Stdin.Fd()))
	})
	if err != nil {
		return nil, fmt.Errorf("--key: %w", err)
	}
	private, ok := principal.PrivateOf(signer)
	if !ok {
		return nil, errors.New("--key: ssh-agent cannot decrypt, so name the private key's file")
	}
	return record.Keyring{}.With(private)
}
