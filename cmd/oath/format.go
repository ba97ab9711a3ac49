package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"github.com/urfave/cli/v2"

	"oath/policy/plaintext"
	"oath/store"
	"oath/store/lang/syntax"
)

func formatCommand() *cli.Command {
	return &cli.Command{
		Name: "fmt", Usage: "lay out source files, and list those that change", ArgsUsage: "PATH...",
		Description: "Keeps every comment and every hash, and needs no store. A folder stands for the .oath\n" +
			"files in it, and - copies standard input to standard output." + examples("oath fmt sort.oath", "oath fmt --check ."),
		Flags:  []cli.Flag{switchFlag("check", "change nothing, and exit 1 if a file would change")},
		Before: takes(1, unlimited), Action: func(c *cli.Context) (err error) {
			paths := c.Args().Slice()
			var failures []error
			changed := false
			for _, path := range paths {
				files, err := sourceFiles(path)
				failures = append(failures, err)
				for i := 0; i < len(files) && c.Err() == nil; i++ {
					differs, err := formatFile(files[i], c.Bool("check"))
					changed, failures = changed || differs, append(failures, err)
				}
			}
			if err = errors.Join(append(failures, c.Err())...); err == nil && changed && c.Bool("check") {
				return errors.New("the files above are not formatted; run oath fmt on them")
			}
			return err
		},
	}
}

// sourceFiles returns path, or the source files under it if it is a folder. Hidden
// folders, stores and links within it are left alone.
func sourceFiles(path string) (files []string, err error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(name, ".git")):
			return fs.SkipDir
		case entry.Type().IsRegular() && strings.HasSuffix(name, ".oath") && !strings.HasPrefix(entry.Name(), "."):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

func formatFile(path string, check bool) (differs bool, err error) {
	data, err := readInput(path, store.MaxSourceBytes)
	if err != nil {
		return false, err
	}
	text, err := plaintext.Decode(data)
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	formatted, err := syntax.Format(path, text)
	switch {
	case err != nil:
		return false, err
	case len(formatted) > store.MaxSourceBytes:
		return false, fmt.Errorf("%s would be larger than the limit of %d MiB; split it", path, store.MaxSourceBytes>>20)
	case strings.Contains(formatted, "\r\n"): // It would be read back as a line feed alone.
		return false, fmt.Errorf(`%s: a line inside a string ends in two carriage returns; write the first as \u{d}`, path)
	case path == "-" && !check:
		return false, show(formatted)
	case formatted == text: // Line ends alone are git's to convert, and are no reason to rewrite a file.
		return false, nil
	case !check:
		if err := replaceFile(path, formatted); err != nil {
			return false, fmt.Errorf("%s is unchanged: %w", path, err)
		}
	}
	return true, show(plaintext.Line(path) + "\n")
}

// replaceFile leaves either the old text or the new, whenever it is stopped. It
// keeps the file's permissions, and any link that leads to it.
func replaceFile(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only, or not a regular file")
	}
	return atomicwriter.WriteFile(path, []byte(text), info.Mode().Perm())
}
