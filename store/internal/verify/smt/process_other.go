//go:build !linux

package smt

import (
	"syscall"
	"time"
)

// boundToParent has nothing to add here. An orphaned solver exits at the end
// of its input, once it has used up its query's limit of work.
func boundToParent() *syscall.SysProcAttr { return nil }

// limitMemory has no way to bound another process here, so only its limit of work does.
func limitMemory(int, uint64) {}

// queued cannot tell here how long a process has waited for a core.
func queued(int) time.Duration { return 0 }
