//go:build !unix

package gitjournal

import "os/exec"

// There are no process groups, sessions or prompt access times here.

func isolate(*exec.Cmd)      {}
func denyTerminal(*exec.Cmd) {}
func wasRead(string) bool    { return false }
