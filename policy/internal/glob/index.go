package glob

import (
	"iter"

	"golang.org/x/text/unicode/norm"
)

// An Index finds the patterns that match a name without trying them all, which matters when a policy
// is checked against every name of a large store. Each pattern is stored under its name, or under the
// longer of its fixed prefix and suffix. So only those with a wildcard at both ends are tried for
// every name. The zero Index is empty.
type Index[T any] struct {
	filed   map[heading][]entry[T]
	longest int // of the prefixes and suffixes
}

type heading struct {
	part part
	text string
}

type part uint8

const (
	whole part = iota
	prefix
	suffix
)

type entry[T any] struct {
	pattern *Pattern
	value   T
}

// Add files value under p.
func (x *Index[T]) Add(p *Pattern, value T) {
	at := heading{prefix, p.prefix}
	if len(p.suffix) > len(p.prefix) {
		at = heading{suffix, p.suffix}
	}
	x.longest = max(x.longest, len(at.text))
	if x.filed == nil {
		x.filed = map[heading][]entry[T]{}
	}
	if !p.wild {
		at = heading{whole, p.name}
	}
	x.filed[at] = append(x.filed[at], entry[T]{p, value})
}

// Match yields the value and fit of every pattern that matches name.
func (x *Index[T]) Match(name string) iter.Seq2[T, Fit] {
	name = norm.NFC.String(name)
	return func(yield func(T, Fit) bool) {
		visit := func(at heading) bool {
			for _, e := range x.filed[at] {
				if fit := e.pattern.Match(name); fit != None && !yield(e.value, fit) {
					return false
				}
			}
			return true
		}
		more := visit(heading{whole, name})
		for n := 0; more && n <= min(len(name), x.longest); n++ {
			more = visit(heading{prefix, name[:n]}) && visit(heading{suffix, name[len(name)-n:]})
		}
	}
}
