//go:build !linux

package main

import (
	"os"
	"time"
)

func peakMB(*os.ProcessState) float64 { return 0 }

func processorTime(int) time.Duration { return 0 }
