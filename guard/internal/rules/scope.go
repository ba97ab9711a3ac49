package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

// Here stands for the folder that holds all of a call's paths.
const Here = "here"

// A Scope says which calls of its tool a grant covers. The zero Scope covers all.
type Scope struct {
	Folder string `json:"folder,omitzero"`
	// Target is where a symbolic link led Folder when the call was shown, if one did.
	Target string   `json:"target,omitzero"`
	Keys   []string `json:"keys,omitempty"` // the keys that held paths in the call that was shown
	// Same has that call's other texts, by key. The guard cannot tell whether one is a path or a
	// command, so a later call may only repeat them.
	Same map[string][]string `json:"same,omitempty"`
}

var (
	pathKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(path|file|filename|dir|directory|folder|cwd|root|source|destination|target|^src|^dst|^dest|^from|^to)s?$`)
	})
	textKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^((old|new|file|insert|search|find|replace|replacement|commit)[_-]?)?(text|content|string|str|body|message)s?$`)
	})
	// proseKey matches the keys whose value is content, unless it starts like a path.
	proseKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(old|new|search|find|replace|replacement|data|lines|title|description|comment|explanation)$`)
	})
	// fieldName matches an ordinary field's name. Any other key is taken for data, as in a map
	// from paths to contents.
	fieldName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+$`) })
	// pathStart matches the start of a text that counts as a path whatever its key.
	pathStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([/\\~]|\.\.?[/\\]|\.\.$|[A-Za-z]:[/\\]|file:)`) })
)

// IsPathKey reports whether a key is named like one that holds a path.
func IsPathKey(key string) bool { return pathKey().MatchString(key) }

// maxSame is the most bytes in a scope's Same.
const maxSame = 4 << 10

// ScopeOf returns the scope of a yes to calls like this one under folder, which
// is an absolute path or Here. It looks at no file, since the window may be on
// another machine: links are those that the call's card shows.
func ScopeOf(arguments jsonrpc.Object, folder string, links map[string]string) (Scope, error) {
	if folder != Here && !filepath.IsAbs(folder) {
		return Scope{}, fmt.Errorf("a folder is %q or an absolute path", Here)
	}
	scope, size := Scope{Same: map[string][]string{}}, 0
	for text := range (Scope{}).texts(arguments) {
		key, path := text.key, text.text
		if !text.isPath {
			if size += len(key) + len(path); size > maxSame {
				return Scope{}, fmt.Errorf("%q is too long, and is neither a path nor a file's content", key)
			}
			if !scope.keeps(text) {
				scope.Same[key] = append(scope.Same[key], path)
			}
			continue
		}
		if !isPlainPath(path) {
			return Scope{}, fmt.Errorf("%q is not a plain absolute path", key)
		}
		if path = filepath.Clean(path); folder != Here {
			scope.Folder = filepath.Clean(folder)
		} else if scope.Folder == "" {
			scope.Folder = filepath.Dir(path)
		}
		for folder == Here && !within(scope.Folder, path) && filepath.Dir(scope.Folder) != scope.Folder {
			scope.Folder = filepath.Dir(scope.Folder)
		}
		if !within(scope.Folder, path) {
			return Scope{}, fmt.Errorf("this call's %q is not under that folder", key)
		}
		if !slices.Contains(scope.Keys, key) {
			scope.Keys = append(scope.Keys, key)
		}
	}
	if len(scope.Keys) == 0 {
		return Scope{}, errors.New("this call has no path")
	}
	longest := ""
	for link, target := range links {
		if target != "" && within(link, scope.Folder) && len(link) > len(longest) {
			longest, scope.Target = link, filepath.Join(target, scope.Folder[len(link):])
		}
	}
	return scope, nil
}

func (s Scope) keeps(t keyedText) bool { return slices.Contains(s.Same[t.key], t.text) }

// Covers reports whether the arguments have a path, all their paths are under
// the folder, and all their other texts are content or as they were shown. A
// folder that a symbolic link has since led elsewhere covers nothing.
func (s Scope) Covers(arguments jsonrpc.Object, resolve Resolver) bool {
	if s.Folder == "" {
		return true
	}
	if Redirected(s.Folder, cmp.Or(s.Target, s.Folder), resolve) {
		return false
	}
	hasPath := false
	for text := range s.texts(arguments) {
		switch {
		case s.keeps(text):
		case text.isPath && under(s.Folder, text.text, resolve) == surely:
			hasPath = true
		default:
			return false
		}
	}
	return hasPath
}

// A keyedText is a text in a call's arguments, with the nearest key above it.
type keyedText struct {
	key, text string
	isPath    bool
}

// texts yields each text, at any depth, that is not known to be mere content.
func (s Scope) texts(arguments jsonrpc.Object) iter.Seq[keyedText] {
	return func(yield func(keyedText) bool) {
		d := jsontext.NewDecoder(bytes.NewBuffer(arguments.JSON()))
		keys := []string{""} // by depth
		for {
			token, err := d.ReadToken()
			if err != nil {
				return
			}
			depth := d.StackDepth()
			switch container, read := d.StackIndex(depth); {
			case token.Kind() == '{' || token.Kind() == '[':
				keys = append(keys[:depth], keys[depth-1])
			case token.Kind() != '"':
			case container == '{' && read%2 == 1:
				// Some tools take a map from paths to contents.
				keys[depth] = token.String()
				if !fieldName().MatchString(keys[depth]) && !yield(keyedText{keys[depth-1], keys[depth], pathStart().MatchString(keys[depth])}) {
					return
				}
			default:
				if text, isContent := s.classify(keys[depth], token); !isContent && !yield(text) {
					return
				}
			}
		}
	}
}

func (s Scope) classify(key string, token jsontext.Token) (_ keyedText, isContent bool) {
	if textKey().MatchString(key) && !slices.Contains(s.Keys, key) {
		return keyedText{}, true
	}
	text := token.String()
	isPath := slices.Contains(s.Keys, key) || pathKey().MatchString(key) || pathStart().MatchString(text) && !strings.Contains(text, "\n")
	return keyedText{key, text, isPath}, !isPath && proseKey().MatchString(key)
}
