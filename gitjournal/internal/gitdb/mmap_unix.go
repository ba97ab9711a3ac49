//go:build unix

package gitdb

import (
	"os"
	"syscall"
)

// mapFile returns the bytes of a file without reading them, and the function
// that releases them.
func mapFile(file *os.File, size int) ([]byte, func() error, error) {
	data, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED)
	return data, func() error { return syscall.Munmap(data) }, err
}
