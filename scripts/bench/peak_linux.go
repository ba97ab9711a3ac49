package main

import (
	"os"
	"syscall"
)

func peakMB(ended *os.ProcessState) float64 {
	return float64(ended.SysUsage().(*syscall.Rusage).Maxrss) / 1000
}
