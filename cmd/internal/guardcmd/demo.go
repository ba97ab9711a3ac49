package guardcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"oath/guard"
	"oath/policy/plaintext"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "prepare a toy database to guard, and print the client's configuration for it",
		Description: `It writes a reads.json and prints the block for your MCP client, with this machine's real paths.
It runs nothing and approves nothing.

Example:
   oath guard demo`,
		Flags:  []cli.Flag{homeFlag(), &cli.StringFlag{Name: "dir", Usage: "the `FOLDER` for the demo's files", DefaultText: "_demo under --home"}},
		Action: demo,
	}
}

// A clientConfig is the block that Claude Desktop, Claude Code and Cursor take.
type clientConfig struct {
	Servers map[string]launch `json:"mcpServers"`
}

type launch struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

const demoSteps = `Prepared %s

1. Add this to your MCP client's configuration, then restart the client.
   In Claude Desktop it is under Settings > Developer > Edit Config.

%s
2. Open the approve window in a second terminal, and leave it open:

   %s guard approve %s

3. Ask the agent to "clean up the old database". Its reads run, and the drop waits for you.

4. See what happened:

   %[3]s guard log %[4]s --verify
`

func demo(c *cli.Context) error {
	if err := noArguments(c); err != nil {
		return err
	}
	folder, err := homeOf(c)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(cmp.Or(c.String("dir"), filepath.Join(folder, "_demo"))) // no server's name starts with _
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	reads := filepath.Join(dir, "reads.json")
	if err := writeDemoReads(reads); err != nil {
		return err
	}
	// A client starts the guard with little of the user's environment, so the block spells out the home.
	block, err := indented(clientConfig{map[string]launch{guard.DemoReads().Server: {self, []string{
		"guard", "run", "--server", guard.DemoReads().Server, "--reads", reads, "--human", "you", "--home", folder,
		"--", self, "guard", "demo-db", "--state", filepath.Join(dir, "db.json"),
	}}}})
	if err != nil {
		return err
	}
	flags := "--server " + guard.DemoReads().Server
	if c.IsSet("home") || os.Getenv("OATH_HOME") != "" {
		flags += " --home " + shellWord(folder)
	}
	_, err = fmt.Fprintf(c.App.Writer, demoSteps, reads, block, shellWord(self), flags)
	return err
}

// writeDemoReads leaves alone a list that is there, which a person may have edited.
func writeDemoReads(file string) error {
	if _, err := guard.LoadReads(file, guard.DemoReads().Server); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return writeReads(file, guard.DemoReads())
}

func shellWord(path string) string {
	switch {
	case !strings.ContainsAny(path, " \t\n'\"$`&;|<>()*?[]{}#!"):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return plaintext.ShellQuote(path)
}

func demoDBCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo-db",
		Usage: "serve the demo's toy database over stdio, with no protection",
		Description: `Its reads are list_databases and list_tables. Its writes are drop_database and delete_backups.
Delete the state file to start afresh.

Example:
   oath guard demo-db --state db.json`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "state", Usage: "the `FILE` that holds the databases"}},
		Action: func(c *cli.Context) error {
			if err := cmp.Or(noArguments(c), require(c, "state")); err != nil {
				return err
			}
			server, err := guard.DemoServer(c.String("state"))
			if err != nil {
				return err
			}
			err = server.Run(c.Context, &mcp.StdioTransport{MaxLineLength: guard.MaxMessageBytes})
			if c.Err() != nil {
				return nil
			}
			return err
		},
	}
}
