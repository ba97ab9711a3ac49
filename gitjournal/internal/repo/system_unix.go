//go:build unix

package repo

import (
	"fmt"
	"os"
	"syscall"
)

// folderIdentity stays the same when a folder is renamed or mounted elsewhere, and not when it is copied.
func folderIdentity(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino), nil
}

// checkAccess returns why no file could be made in a folder.
func checkAccess(dir string) error {
	const writeAndEnter = 3
	if err := syscall.Access(dir, writeAndEnter); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}
