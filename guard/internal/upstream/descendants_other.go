//go:build unix && !linux

package upstream

// Only Linux lets a process adopt and list its descendants. Elsewhere a processTree is the
// server's process group.

func adoptOrphans() error { return nil }

func descendants(int) []int { return nil }
