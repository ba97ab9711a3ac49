package gitdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// extension returns a setting of the section "extensions" in a repository's
// configuration, in lower case. git follows no includes for these either.
func extension(gitDir, name string) (value string) {
	config, _ := os.ReadFile(filepath.Join(gitDir, "config")) // Without one, git takes its defaults.
	within := false
	for line := range strings.Lines(strings.ToLower(string(config))) {
		if end := strings.IndexAny(line, "#;"); end >= 0 {
			line = line[:end]
		}
		if header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "["); isHeader {
			header, line, _ = strings.Cut(header, "]")
			within = header == "extensions"
		}
		if key, text, _ := strings.Cut(line, "="); within && strings.TrimSpace(key) == name {
			value = strings.Trim(text, " \t\r\n\"")
		}
	}
	return value
}

// CheckReadable refuses a repository whose ids are not SHA-1.
func CheckReadable(gitDir string) error {
	if format := extension(gitDir, "objectformat"); format != "" && format != "sha1" {
		return fmt.Errorf("%s is a git repository with %.20s ids, and a journal needs sha1; name a new folder, or make one with git init --bare --object-format=sha1", gitDir, format)
	}
	return nil
}

// CheckWritable refuses a repository whose refs a Writer cannot move.
func CheckWritable(gitDir string) error {
	if usesReftable(gitDir) {
		return fmt.Errorf("%s keeps its refs in a reftable, which oath reads but does not write; run `git refs migrate --ref-format=files` there (git 2.46 or later), or name a new folder, which `oath restore` can fill from this one", gitDir)
	}
	return nil
}

// maxBorrowing is how deep git follows alternates.
const maxBorrowing = 6

// folders lists the objects folder and those it borrows from, as after git clone --shared.
func (db *DB) folders() []string {
	folders, seen := []string{db.dir}, map[string]bool{}
	for depth, next := 0, 0; depth < maxBorrowing; depth++ {
		for _, folder := range folders[next:] {
			next++
			for _, lender := range alternates(folder) {
				if !seen[lender] {
					folders, seen[lender] = append(folders, lender), true
				}
			}
		}
	}
	return folders
}

func alternates(folder string) (lenders []string) {
	text, _ := os.ReadFile(filepath.Join(folder, "info", "alternates")) // Unreadable ones show as missing objects.
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" || line[0] == '#' {
			continue
		}
		if unquoted, err := strconv.Unquote(line); err == nil && line[0] == '"' {
			line = unquoted
		}
		if real, err := filepath.EvalSymlinks(folder); err == nil {
			folder = real
		}
		lenders = append(lenders, resolvePath(folder, line))
	}
	return lenders
}
