//go:build !unix

package repo

import "path/filepath"

func folderIdentity(dir string) (string, error) { return filepath.EvalSymlinks(dir) }

func checkAccess(string) error { return nil }
