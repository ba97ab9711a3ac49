package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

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
			var files []string
			var failures []error
			for _, path := range paths {
				found, err := sourceFiles(path)
				files, failures = append(files, found...), append(failures, err)
			}
			said, errs := make([]string, len(files)), make([]error, len(files))
			var group errgroup.Group
			group.SetLimit(8) // Most of the time goes in waiting for the disk.
			for i := 0; i < len(files) && c.Err() == nil; i++ {
				group.Go(func() error {
					said[i], errs[i] = formatFile(files[i], c.Bool("check"))
					return nil
				})
			}
			failures = append(failures, group.Wait(), errors.Join(errs...), show(strings.Join(said, "")))
			if err = errors.Join(append(failures, c.Err())...); err == nil && c.Bool("check") && cmp.Or(said...) != "" {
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

// formatFile returns what to print: the path if the file changes, or the text of standard input.
func formatFile(path string, check bool) (string, error) {
	data, err := readInput(path, store.MaxSourceBytes)
	if err != nil {
		return "", err
	}
	text, err := plaintext.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	formatted, err := syntax.Format(path, text)
	switch {
	case err != nil:
		return "", err
	case len(formatted) > store.MaxSourceBytes:
		return "", fmt.Errorf("%s would be larger than the limit of %d MiB; split it", path, store.MaxSourceBytes>>20)
	case strings.Contains(formatted, "\r\n"): // It would be read back as a line feed alone.
		return "", fmt.Errorf(`%s: a line inside a string ends in two carriage returns; write the first as \u{d}`, path)
	case path == "-" && !check:
		return formatted, nil
	case formatted == text: // Line ends alone are git's to convert, and are no reason to rewrite a file.
		return "", nil
	case !check:
		if err := replaceFile(path, formatted); err != nil {
			return "", fmt.Errorf("%s is unchanged: %w", path, err)
		}
	}
	return plaintext.Line(path) + "\n", nil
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
