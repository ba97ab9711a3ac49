package rules

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

// A Rule gives an outcome to the calls that match it.
type Rule struct {
	Tool string `json:"tool"` // a glob
	// When holds a condition for each argument that it names: "any", or an
	// object with one of the keys equals, one_of, glob and under.
	When map[string]jsontext.Value `json:"when,omitempty"`
	Then Outcome                   `json:"then"`
}

// Check says what is wrong with the rule, and under which of its keys.
func (r Rule) Check() (keys []string, err error) {
	switch {
	case r.Tool == "":
		return nil, errors.New(`a rule needs a "tool": a name, or a pattern such as "drop_*"`)
	case r.Then == "":
		return nil, errors.New(`a rule needs a "then": "allow", "ask" or "deny"`)
	case r.Then != Allow && r.Then != Ask && r.Then != Deny:
		return []string{"then"}, fmt.Errorf(`%q is no outcome: write "allow", "ask" or "deny"`, r.Then)
	}
	for _, name := range slices.Sorted(maps.Keys(r.When)) {
		if err := checkCondition(r.When[name]); err != nil {
			return []string{"when", name}, err
		}
	}
	return nil, nil
}

func isAny(condition jsontext.Value) bool { return jsonrpc.Text(condition) == "any" }

func checkCondition(condition jsontext.Value) error {
	if isAny(condition) {
		return nil
	}
	tests := jsonrpc.Members(condition)
	if len(tests) != 1 {
		return errors.New(`a condition is "any", or an object with one key: "equals", "one_of", "glob" or "under"`)
	}
	switch operand := tests[0].Value; tests[0].Name {
	case "equals":
	case "one_of":
		if len(jsonrpc.Elements(operand)) == 0 {
			return errors.New(`"one_of" takes a list of one value or more`)
		}
	case "glob":
		if operand.Kind() != '"' {
			return errors.New(`"glob" takes a text`)
		}
	case "under":
		if !filepath.IsAbs(jsonrpc.Text(operand)) {
			return errors.New(`"under" takes a folder's absolute path, with no ~ or $VARIABLE`)
		}
	default:
		return fmt.Errorf(`%q is no condition: write "equals", "one_of", "glob" or "under"`, tests[0].Name)
	}
	return nil
}

// A match says how far something meets a condition.
type match int

const (
	never   match = iota
	perhaps       // the guard cannot tell
	partly        // in one element of a list, or in one way that a server might read it
	surely
)

// each combines the matches of several elements, or of several readings of one.
func each[T any](items []T, test func(T) match) match {
	least, most := surely, never
	for _, item := range items {
		m := test(item)
		least, most = min(least, m), max(most, m)
	}
	if least == surely {
		return most
	}
	return min(most, partly)
}

// covers reports whether the rule accounts for every argument, and each condition surely holds.
func (r Rule) covers(c Call, resolve Resolver) bool {
	if matchGlob(r.Tool, c.Tool) != surely || slices.ContainsFunc(c.Arguments, func(m jsonrpc.Member) bool { return r.When[m.Name] == nil }) {
		return false
	}
	for name, condition := range r.When {
		if value := c.Arguments.Get(name); !isAny(condition) && (value == nil || test(condition, value, resolve) != surely) {
			return false
		}
	}
	return true
}

var withoutDashes = strings.NewReplacer("_", "", "-", "")

// sameKey reports whether a server may take two keys for one. Some ignore case, dashes and underscores.
func sameKey(a, b string) bool {
	return strings.EqualFold(withoutDashes.Replace(a), withoutDashes.Replace(b))
}

// mayMatch says how far the call meets all of the rule's conditions. Arguments that the rule
// does not name are ignored.
func (r Rule) mayMatch(c Call, resolve Resolver) match {
	all := matchGlob(r.Tool, c.Tool)
	for name, condition := range r.When {
		best := never
		for _, argument := range c.Arguments {
			if all != never && sameKey(argument.Name, name) {
				best = max(best, test(condition, argument.Value, resolve))
			}
		}
		all = min(all, best)
	}
	return all
}

// test applies a condition that has been checked. A list meets it if each element does.
func test(condition, value jsontext.Value, resolve Resolver) match {
	if isAny(condition) {
		return surely
	}
	kind := jsonrpc.Members(condition)[0]
	single := func(v jsontext.Value) match {
		switch {
		case kind.Name == "equals":
			return equalArgument(kind.Value, v, resolve)
		case kind.Name == "one_of":
			best := never
			for _, option := range jsonrpc.Elements(kind.Value) {
				best = max(best, equalArgument(option, v, resolve))
			}
			return best
		case v.Kind() == 'n':
			return never
		case v.Kind() != '"':
			return perhaps
		case kind.Name == "glob":
			return matchArgument(jsonrpc.Text(kind.Value), jsonrpc.Text(v), resolve)
		}
		return under(jsonrpc.Text(kind.Value), jsonrpc.Text(v), resolve)
	}
	if value.Kind() != '[' {
		return single(value)
	}
	inElements := each(jsonrpc.Elements(value), single)
	switch kind.Name {
	case "equals":
		return max(single(value), min(inElements, partly))
	case "one_of":
		return max(single(value), inElements)
	}
	return inElements
}

// equalArgument is equal for a value that may be a path.
func equalArgument(operand, v jsontext.Value, resolve Resolver) match {
	if operand.Kind() != '"' || v.Kind() != '"' {
		return equal(operand, v)
	}
	return asPath(jsonrpc.Text(operand), jsonrpc.Text(v), resolve, func(a, b string) match { return equal(jsonrpc.Quote(a), jsonrpc.Quote(b)) })
}

// equal compares two values. A server may take "1" or 1.0 for 1, and "Prod " for "prod".
func equal(a, b jsontext.Value) match {
	a, errA := jsonrpc.Canonical(a)
	b, errB := jsonrpc.Canonical(b)
	switch {
	case errA != nil || errB != nil:
		return perhaps
	case bytes.Equal(a, b):
		return surely
	case strings.EqualFold(loosely(a), loosely(b)):
		return perhaps
	}
	return never
}

func loosely(v jsontext.Value) string {
	text := string(v)
	if v.Kind() == '"' {
		text = strings.TrimSpace(jsonrpc.Text(v))
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return fmt.Sprint(number)
	}
	if truth, err := strconv.ParseBool(text); err == nil {
		return map[bool]string{false: "0", true: "1"}[truth]
	}
	return text
}

// Names reports whether the rule may be about the tool.
func (r Rule) Names(tool string) bool {
	m := matchGlob(r.Tool, tool)
	return m == surely || m != never && r.Then != Allow
}

// Tests reports whether the rule may depend on the value of an argument.
func (r Rule) Tests(argument string) bool {
	for name, condition := range r.When {
		if sameKey(name, argument) && !isAny(condition) {
			return true
		}
	}
	return false
}
