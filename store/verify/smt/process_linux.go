package smt

import "syscall"

// boundToParent makes the solver die with us, even after kill -9, and keeps
// the terminal's Ctrl-C from reaching it: z3 would answer "unknown".
func boundToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
