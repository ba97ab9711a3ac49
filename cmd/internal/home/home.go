// Package home finds the folder of the user's own files: keys, remembered heads
// and the guard's records.
package home

import (
	"fmt"
	"os"
	"path/filepath"
)

// Dir returns OATH_HOME, or ~/.oath, as an absolute path. It may not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv("OATH_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set OATH_HOME", err)
	}
	return filepath.Join(user, ".oath"), nil
}
