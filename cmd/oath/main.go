// Command oath is a team store for verified functions and a guard for MCP tools.
package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/guardcmd"
)

func main() {
	app := &cli.App{Name: "oath", Usage: "trust code and actions that come from AI agents", Commands: []*cli.Command{guardcmd.Command()}}
	if err := app.Run(os.Args); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
