package rules

import (
	"path/filepath"
	"slices"
	"strings"

	"oath/guard/internal/jsonrpc"
)

// Links returns the symbolic links on the arguments' absolute paths, each with its target.
// The target is "" if it cannot be found out.
func Links(arguments jsonrpc.Object, resolve Resolver) map[string]string {
	links, looked := map[string]string{}, 0
	for text := range (Scope{}).texts(arguments) {
		if !text.isPath || !filepath.IsAbs(text.text) || len(text.text) > maxPath {
			continue
		}
		path := filepath.Clean(text.text)
		if looked++; looked > maxPaths {
			links[path] = ""
			break
		}
		target, ok := resolve(text.text)
		if !ok {
			links[path] = ""
		} else if target != path {
			// Paths that go through one link are reported once.
			for up := filepath.Dir(path); up != path && filepath.Base(path) == filepath.Base(target); up = filepath.Dir(path) {
				if above, ok := resolve(up); !ok || above != filepath.Dir(target) {
					break
				}
				path, target = up, filepath.Dir(target)
			}
			links[path] = target
		}
	}
	return links
}

// Target returns where a path leads, or "" if that cannot be told.
func Target(path string, resolve Resolver) string {
	if target, ok := resolve(path); ok {
		return target
	}
	return ""
}

// Redirected reports whether a symbolic link now leads a path somewhere other than its earlier Target.
func Redirected(path, earlier string, resolve Resolver) bool {
	target := Target(path, resolve)
	return target != earlier && target != filepath.Clean(path)
}

// AllowedPaths returns the files and folders that an allow rule spells out.
func (r Rule) AllowedPaths() (paths []string) {
	if r.Then != Allow {
		return nil
	}
	for _, condition := range r.When {
		for _, test := range jsonrpc.Members(condition) {
			for _, operand := range append(jsonrpc.Elements(test.Value), test.Value) {
				path := jsonrpc.Text(operand)
				if test.Name == "glob" && strings.ContainsAny(path, "*?") {
					path = literalFolder(path)
				}
				if isPlainPath(path) {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// redirects reports whether one of the rule's paths no longer leads where it did.
func (p Policy) redirects(r Rule, resolve Resolver) bool {
	return slices.ContainsFunc(r.AllowedPaths(), func(path string) bool {
		earlier, pinned := p.Targets[path]
		return pinned && Redirected(path, earlier, resolve)
	})
}
