//go:build !unix

package gitdb

import "os"

// mapFile reads the file: on Windows a mapping would keep git from deleting it.
func mapFile(file *os.File, size int) ([]byte, func() error, error) {
	return readFile(file, size)
}
