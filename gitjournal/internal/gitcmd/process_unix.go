//go:build unix

package gitcmd

import (
	"os/exec"
	"syscall"
)

// isolate gives git a process group of its own: a Ctrl-C meant for us does not
// cut it short, and cancelling it also ends the helpers that it started.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// Detach takes a command off our terminal, so that it can outlive that, and an ssh
// that wants to prompt fails where it would hang.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
