//go:build unix

package gitjournal

import (
	"os/exec"
	"syscall"
)

// isolate gives git a session of its own: a Ctrl-C meant for us does not cut
// it short, and cancelling it also ends the helpers that it started.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
