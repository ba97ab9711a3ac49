package rules

import (
	"regexp"
	"strings"
	"sync"
)

// A glob is a pattern compiled twice: strictly for an allow, and loosely for a deny or an ask.
type glob struct {
	strict *regexp.Regexp // * and ? stop at a slash
	loose  *regexp.Regexp // they do not, and case is ignored
}

// globs holds each pattern of the policy once it is compiled.
var globs sync.Map

// dotDot finds ".." as a segment of a path.
var dotDot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[/\\])\.\.([/\\]|$)`) })

func compile(pattern string) glob {
	if known, ok := globs.Load(pattern); ok {
		return known.(glob)
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\ufffd"))
	translate := func(flags, one string) *regexp.Regexp {
		wildcards := strings.NewReplacer(`\\`, `\\`, `/\*\*/`, `/(.*/)?`, `\*\*`, `.*`, `\*`, one+`*`, `\?`, one)
		return regexp.MustCompile(flags + `\A` + wildcards.Replace(quoted) + `\z`)
	}
	g := glob{translate("(?s)", `[^/]`), translate("(?is)", `.`)}
	globs.Store(pattern, g)
	return g
}

func matchGlob(pattern, text string) match {
	if pattern == text {
		return surely
	}
	g, hasDotDot := compile(pattern), dotDot().MatchString(text)
	switch {
	case !hasDotDot && g.strict.MatchString(text):
		return surely
	case g.loose.MatchString(text):
		return partly
	case hasDotDot && strings.Contains(pattern, "/"):
		return perhaps
	}
	return never
}

// matchArgument is matchGlob for a text that may be a path, which a symbolic link may lead
// out of the pattern's folder.
func matchArgument(pattern, text string, resolve Resolver) match {
	m := asPath(pattern, text, resolve, matchGlob)
	if folder := literalFolder(pattern); m == surely && pattern != text && folder != "" && under(folder, text, resolve) != surely {
		return partly
	}
	return m
}
