package main

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func peakMB(ended *os.ProcessState) float64 {
	return float64(ended.SysUsage().(*syscall.Rusage).Maxrss) / 1000
}

// processorTime returns what a running process has used so far, less its children.
func processorTime(pid int) time.Duration {
	const scheduled = 2 // With the process id, this makes what clock_getcpuclockid returns.
	var used unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|scheduled), &used) != nil {
		return 0
	}
	return time.Duration(used.Nano())
}
