package card

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
)

var sourceKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(source|src|from|old)`) })

// rank puts a path before other short values, and a source before its destination.
// It is negative for a short path, and otherwise zero.
func rank(m jsonrpc.Member) int {
	switch {
	case m.Value.Kind() != '"' || !isShort(m.Value) || !rules.IsPathKey(m.Name):
		return 0
	case sourceKey().MatchString(m.Name):
		return -2
	}
	return -1
}

// Summary shortens a JSON value to one line. An object's paths come first, and then its short values.
func Summary(value jsontext.Value) string {
	if value = value.Clone(); value.Compact() != nil {
		return ""
	}
	if members := jsonrpc.Members(value); len(members) > 0 {
		const short = 40
		slices.SortStableFunc(members, func(a, b jsonrpc.Member) int {
			return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(max(short, len(a.Value)), max(short, len(b.Value))))
		})
		value = members.JSON()
	}
	return Clip(string(value))
}

// Gist tells one call of a tool from another: by its paths, or else by its Summary.
func Gist(arguments jsontext.Value) string {
	const most = 2
	paths := slices.DeleteFunc(jsonrpc.Members(arguments), func(m jsonrpc.Member) bool { return rank(m) == 0 })
	if len(paths) == 0 || len(paths) > most {
		return Summary(arguments)
	}
	slices.SortStableFunc(paths, func(a, b jsonrpc.Member) int { return cmp.Compare(rank(a), rank(b)) })
	var parts []string
	for _, m := range paths {
		parts = append(parts, key(m.Name)+": "+Text(jsonrpc.Text(m.Value)))
	}
	return strings.Join(parts, ", ")
}
