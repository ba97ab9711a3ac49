package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/demo"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "play the whole story against a local server", ArgsUsage: "[DIR]",
		Description: "Two agents take a name through a strict policy, a reviewer audits a clone,\nand a service calls the function from generated code.\n" +
			"The store is left in DIR, by default a new folder oath-demo." + examples("oath demo"),
		Before: takes(0, 1), Action: playDemo,
	}
}

func playDemo(c *cli.Context) error {
	if _, err := exec.LookPath("git"); err != nil {
		return fmt.Errorf("the demo clones the store, so it needs git: %w", err)
	}
	dir, err := demoDir(c.Args().First())
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	survivePipe() // or `oath demo | head` would leave the server running
	_, noSolver := solverVersion()
	_, noGo := exec.LookPath("go")
	return demo.Run(c.Context, demo.Options{Dir: dir, Oath: self, Solver: noSolver == nil, Go: noGo == nil,
		Show: func(text string) error { return show(colour(text)) }})
}

// demoDir returns a folder in which the demo overwrites nothing.
func demoDir(asked string) (string, error) {
	for n, dir := 2, cmp.Or(asked, "oath-demo"); ; n, dir = n+1, fmt.Sprintf("oath-demo-%d", n) {
		switch files, err := os.ReadDir(dir); {
		case errors.Is(err, fs.ErrNotExist) || err == nil && len(files) == 0:
			return dir, nil
		case asked != "":
			return "", cmp.Or(err, fmt.Errorf("%s is not empty; name a new folder", dir))
		case errors.Is(err, fs.ErrPermission):
			return "", err
		}
	}
}
