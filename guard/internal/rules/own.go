package rules

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

var (
	// moveKey matches the key of a move's or a copy's source or destination. Moving a folder
	// moves all that it holds.
	moveKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(source|src|from|old|destination|dest|dst|to|new|target)`)
	})
	// unknownStart matches a leading ~, $VARIABLE or "..", whose meaning only the server knows.
	unknownStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^((~[^/\\]*|\$[^/\\]+|\.\.)([/\\]|$))+`) })
)

// namesOwn reports whether the call may name one of the guard's own files, or move a folder that holds one.
func (p Policy) namesOwn(c Call, resolve Resolver) bool {
	if len(p.Own) == 0 {
		return false
	}
	for text := range (Scope{}).texts(c.Arguments) {
		if !text.isPath && (len(text.text) > maxPath || !strings.ContainsAny(text.text, `./\`)) {
			continue
		}
		path, moves := lenientPath(text.text), text.isPath && moveKey().MatchString(text.key)
		for _, own := range p.Own {
			switch {
			case !filepath.IsAbs(path):
				if mayLeadTo(fold(own), fold(unknownStart().ReplaceAllString(path, "")), moves) {
					return true
				}
			case under(own, text.text, resolve) >= partly, under(own, path, resolve) >= partly, within(fold(own), fold(path)),
				moves && under(path, own, resolve) >= partly:
				return true
			}
		}
	}
	return false
}

// mayLeadTo reports whether a relative path leads into own from any folder above
// it. With orAbove, it is enough to lead to a folder that holds own.
func mayLeadTo(own, relative string, orAbove bool) bool {
	for below, start := own, filepath.Dir(own); start != below; below, start = start, filepath.Dir(start) {
		if path := filepath.Join(start, relative); within(own, path) || orAbove && within(path, own) {
			return true
		}
	}
	return false
}
