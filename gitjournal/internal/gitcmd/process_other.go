//go:build !unix

package gitcmd

import (
	"os/exec"
)

// There are no process groups or sessions here.

func isolate(*exec.Cmd) {}

// Detach does nothing.
func Detach(*exec.Cmd) {}
