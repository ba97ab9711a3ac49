package main

// `oath mcp config`: the entry with which a client reaches a store.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/api"
	"oath/cmd/internal/clients"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/audit"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "print the entry that connects an MCP client to a store",
		Subcommands: []*cli.Command{{
			Name: "config", Usage: "print a client's entry for a local store or a server", ArgsUsage: "CLIENT",
			Description: "CLIENT is one of " + clients.Names() + ".\nThe entry has absolute paths, and never a secret." +
				examples("oath mcp config claude-code", "oath mcp config codex --remote https://oath.example --key me.key"),
			Flags: []cli.Flag{storeFlag(), keyFlag(), caFlag(),
				&cli.StringFlag{Name: "author", EnvVars: []string{"OATH_AUTHOR"}, Usage: "write to a local store as `NAME`"},
				&cli.StringFlag{Name: "remote", EnvVars: []string{"OATH_REGISTRY"}, Usage: "use the server at `URL`, with --key, --token-file, --sign-in or OATH_TOKEN"},
				&cli.StringFlag{Name: "token-file", TakesFile: true, Usage: "with --remote, send the token in `FILE`"},
				switchFlag("sign-in", "with --remote, let the client sign in at the server's OAuth provider"),
				&cli.StringFlag{Name: "name", Value: "oath", Usage: "call the entry `NAME`"}},
			Before: takes(1, 1), Action: printClientEntry,
		}},
	}
}

var entryName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+$`) })

func printClientEntry(c *cli.Context) error {
	args := c.Args().Slice()
	client, err := clients.Named(args[0])
	if err != nil {
		return err
	}
	w := &entryWriter{c: c, client: client, Addition: clients.Addition{Name: c.String("name"), Args: []string{"serve"}, Env: map[string]string{}}}
	if !entryName().MatchString(w.Name) {
		return misuse(c, "--name takes letters, digits, - and _")
	}
	if w.Command, err = clients.ProgramPath(); err != nil {
		return err
	}
	url, err := remoteURL(c)
	switch {
	case err != nil:
	case url == "":
		err = w.local()
	default:
		err = w.remote(url)
	}
	if err = cmp.Or(err, w.pathErr); err != nil {
		return err
	}
	text, err := client.Print(w.Addition)
	if err != nil {
		return err
	}
	if file, err := client.UserFile(); err == nil {
		if project := client.ProjectFile("."); project != "" {
			file += ", or for one project to " + project
		}
		w.note("add this to %s", file)
	}
	_, err = fmt.Print(text)
	return err
}

// entryWriter fills in an entry from the flags.
type entryWriter struct {
	clients.Addition
	c       *cli.Context
	client  clients.Client
	pathErr error
}

func (w *entryWriter) note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "note:", plaintext.Line(fmt.Sprintf(format, args...)))
}

// absolute is for every path, since a client chooses its own working folder.
func (w *entryWriter) absolute(path string) string {
	path, err := filepath.Abs(path)
	w.pathErr = cmp.Or(w.pathErr, err)
	return path
}

func (w *entryWriter) local() error {
	if w.c.IsSet("token-file") || w.c.Bool("sign-in") {
		return misuse(w.c, "--token-file and --sign-in go with --remote")
	}
	dir := w.absolute(storeDir(w.c))
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		w.note("there is no store at %s yet, so the client's first start will make one", dir)
	}
	w.Args = append(w.Args, "--store", dir)
	// A client passes on little of the environment, and one that the desktop starts has a short PATH.
	if z3, err := audit.Z3.Path(); err == nil {
		w.Env["OATH_Z3"] = w.absolute(z3)
	}
	if home := os.Getenv("OATH_HOME"); home != "" {
		w.Env["OATH_HOME"] = w.absolute(home)
	}
	if w.c.String("key") != "" {
		return w.key()
	}
	author, err := principal.FromAuthor(w.c.String("author"))
	if author.Attributed() {
		w.Env["OATH_AUTHOR"] = author.Name
	}
	return err
}

func (w *entryWriter) remote(url string) error {
	c := w.c
	server, err := newClient(c, url, nil) // It refuses a URL that has credentials.
	if err != nil {
		return err
	}
	given := 0
	for _, flag := range []string{"key", "token-file", "sign-in"} {
		if onCommandLine(c, flag) {
			given++
		}
	}
	switch {
	case given > 1:
		return misuse(c, "give one of --key, --token-file and --sign-in")
	case c.String("author") != os.Getenv("OATH_AUTHOR"):
		return misuse(c, "a server takes the author from the key or the token, so --author does not go with --remote")
	case c.Bool("sign-in") && !w.client.Inherits():
		return fmt.Errorf("the file of %s takes no URL; add %s as a custom connector in its settings", w.client.Title, server.URL()+api.ToolsPath)
	case c.Bool("sign-in"):
		w.URL = server.URL() + api.ToolsPath
		return nil
	}
	w.Args = append(w.Args, "--remote", server.URL())
	if authority := c.String("tls-ca"); authority != "" {
		w.Args = append(w.Args, "--tls-ca", w.absolute(authority))
	}
	switch {
	case c.IsSet("token-file"):
		w.Args = append(w.Args, "--token-file", w.absolute(c.String("token-file")))
		if _, err := os.Stat(c.String("token-file")); err != nil { // The error would quote a token that was given by mistake.
			return errors.New("--token-file names no file; save the token in one that only you can read")
		}
		_, err = bridgeSigner(c)
	case c.String("key") != "":
		err = w.key()
	case w.client.Inherits():
		w.Inherit = []string{"OATH_TOKEN"}
		w.note("start %s with OATH_TOKEN set, or give --key or --token-file", w.client.Title)
	default:
		err = misuse(c, "%s passes on no OATH_TOKEN; give --key or --token-file", w.client.Title)
	}
	return err
}

// key loads the key as the client's process will, which has no terminal to ask on.
func (w *entryWriter) key() error {
	spec := w.c.String("key")
	if _, err := principal.LoadSigner(spec, func() ([]byte, error) {
		return nil, errors.New("a client cannot ask for the key's passphrase; add the key to ssh-agent and give its .pub file")
	}); err != nil {
		return err
	}
	const socket = "SSH_AUTH_SOCK"
	if inAgent := spec == "agent" || strings.HasSuffix(spec, ".pub"); inAgent && w.client.Inherits() {
		w.Inherit = []string{socket}
	} else if inAgent {
		w.Env[socket] = os.Getenv(socket)
	}
	if spec != "agent" {
		spec = w.absolute(spec)
	}
	w.Args = append(w.Args, "--key", spec)
	return nil
}
