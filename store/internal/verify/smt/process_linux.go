package smt

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// boundToParent makes the system end the solver when this process ends, even by kill -9. It also keeps
// the terminal's Ctrl-C from the solver, which would answer "unknown" as if it had given up.
func boundToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// limitMemory bounds the data of a running process. That fails only if it has
// ended, or has a lower bound already.
func limitMemory(pid int, bytes uint64) {
	_ = unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil)
}

// queued returns how long a process has waited for a core so far, or zero if Linux does not say.
func queued(pid int) (waited time.Duration) {
	var ran time.Duration
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", pid))
	_, _ = fmt.Sscan(string(text), &ran, &waited)
	return waited
}
