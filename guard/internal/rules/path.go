package rules

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	separator = string(filepath.Separator)
	maxPath   = 4096
)

// A Resolver returns where an absolute path leads once its symbolic links are
// followed, or false if that cannot be told. The path need not exist.
type Resolver func(path string) (string, bool)

// OnDisk is the Resolver of this machine's files.
func OnDisk(path string) (string, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err == nil
	}
	path = strings.TrimRight(filepath.FromSlash(path), separator)
	parent, name := filepath.Split(path)
	if _, err := os.Lstat(path); err == nil || name == ".." || name == "" {
		return "", false // a write would follow a dangling link
	}
	resolved, ok := OnDisk(parent)
	return filepath.Join(resolved, name), ok
}

// isPlainPath reports whether all servers read a path alike. They differ on where a relative
// one starts, and some trim, unquote, decode or split it.
func isPlainPath(path string) bool {
	lower := strings.ToLower(path)
	return filepath.IsAbs(path) && len(path) <= maxPath && strings.TrimRight(strings.TrimSpace(path), `"'`) == path &&
		!strings.ContainsFunc(path, unicode.IsControl) && (separator == `\` || !strings.Contains(path, `\`)) &&
		!strings.Contains(lower, "%2e") && !strings.Contains(lower, "%2f")
}

// lenientPath returns a text as the most lenient server would read it for a path.
func lenientPath(text string) string {
	text = strings.Trim(strings.TrimSpace(text), `"'`)
	if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	return filepath.Clean(strings.ReplaceAll(strings.TrimPrefix(strings.TrimPrefix(text, "file://localhost"), "file:"), `\`, "/"))
}

// asPath compares a text with a rule's path or pattern. If the text does not match as
// written, but a server may take it for a file that does, the result is perhaps.
func asPath(spelled, text string, resolve Resolver, compare func(spelled, text string) match) match {
	if written := compare(spelled, text); written != never {
		return written
	}
	path := lenientPath(text)
	doubtful := compare(fold(spelled), fold(path)) != never
	if !filepath.IsAbs(path) {
		doubtful = doubtful || filepath.IsAbs(spelled)
	} else if !doubtful && len(path) <= maxPath {
		if folder := literalFolder(spelled); folder != "" {
			if target, ok := resolve(folder); ok {
				spelled = filepath.Join(target, spelled[len(folder):])
			}
		}
		// A server may remove ".." before or after it follows links.
		doubtful = slices.ContainsFunc([]string{path, text}, func(path string) bool {
			if !filepath.IsAbs(path) || len(path) > maxPath {
				return false
			}
			target, ok := resolve(path)
			return !ok || compare(spelled, target) != never
		})
	}
	if doubtful {
		return perhaps
	}
	return never
}

// literalFolder returns the folder that an absolute pattern spells before any wildcard, or "".
func literalFolder(pattern string) string {
	if !filepath.IsAbs(pattern) {
		return ""
	}
	folder, _ := filepath.Split(pattern[:strings.IndexAny(pattern+"*", "*?")])
	return folder
}

// under says whether path is the folder or lies within it. A server may remove
// ".." before or after it follows links, and may act on a link itself.
func under(folder, path string, resolve Resolver) match {
	root, ok := resolve(folder)
	if !ok || !isPlainPath(path) {
		return perhaps
	}
	inRoot := func(path string, ok bool) match {
		switch {
		case !ok:
			return perhaps
		case within(root, path):
			return surely
		case within(fold(root), fold(path)):
			return perhaps // some file systems take these for one name
		}
		return never
	}
	clean := filepath.Clean(path)
	readings := []match{inRoot(resolve(path))}
	if clean != path {
		readings = append(readings, inRoot(resolve(clean)))
	}
	if clean != filepath.Clean(folder) {
		parent, ok := resolve(filepath.Dir(clean))
		readings = append(readings, inRoot(filepath.Join(parent, filepath.Base(clean)), ok))
	}
	return each(readings, func(m match) match { return m })
}

func within(folder, path string) bool {
	return strings.HasPrefix(path+separator, strings.TrimSuffix(folder, separator)+separator)
}

func fold(path string) string { return strings.ToLower(norm.NFC.String(path)) }
