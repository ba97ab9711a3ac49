// Package policy decides whether a name may move to a new definition.
//
// Call [Parse] on the content of a policy.json, [Policy.For] to get the [Rules] of one name, and
// [Decide] to apply those to the [Facts] of a submission. Nothing here reads a clock or a disk, so an
// audit can repeat every decision.
//
// Several rules in the file may match a name. For each field, the most specific rule that states it
// wins, and of equally specific rules the stricter. So the order of the rules does not matter.
package policy

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/internal/glob"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

// A Policy is a parsed policy.json, safe for concurrent use. A nil Policy has no rules.
type Policy struct {
	clauses []clause
	index   glob.Index[*clause]
	// asksApproval says that some clause has a quorum.
	asksApproval bool
}

// A clause is one element of the file's "rules": some patterns, and the keys that it states for them.
// A nil field is not stated. Every key must accept false, which exempts the names.
type clause struct {
	Names      []glob.Pattern `json:"names"`
	Separation *bool          `json:"require_authorship_separation"`
	Total      *bool          `json:"require_total"`
	Falsified  *bool          `json:"forbid_falsified"`
	Score      *scoreFloor    `json:"min_mutation_score"`
	Proven     *bool          `json:"require_proven"`
	Owner      *owner         `json:"owner_pubkey"`
	Subject    *subject       `json:"owner_subject"`
	FirstOwns  *bool          `json:"trust_on_first_publish"`
	Approval   *quorums       `json:"require_approval"`
}

// Parse reads data, the content of the named file. Any error is a *plaintext.JSONError.
func Parse(file string, data []byte) (*Policy, error) {
	var document struct {
		Rules []clause `json:"rules"`
	}
	source := plaintext.JSONFile{Name: file, Data: data}
	if err := source.Decode(&document); err != nil {
		return nil, err
	}
	if document.Rules == nil {
		return nil, source.ErrorAt(errors.New(`"rules" is missing; {"rules": []} is a policy with none`))
	}
	p := &Policy{clauses: document.Rules}
	for i := range p.clauses {
		c := &p.clauses[i]
		if len(c.Names) == 0 {
			err := errors.New(`the rule has no "names"; ["*"] matches every name`)
			return nil, source.ErrorAt(err, "rules", strconv.Itoa(i))
		}
		if c.Subject != nil {
			if c.Owner != nil {
				return nil, source.ErrorAt(errors.New(`a rule has "owner_pubkey" or "owner_subject", not both`), "rules", strconv.Itoa(i))
			}
			c.Owner = &owner{subject: principal.Principal(*c.Subject)}
		}
		p.asksApproval = p.asksApproval || c.Approval != nil && len(*c.Approval) > 0
		for j := range c.Names {
			p.index.Add(&c.Names[j], c)
		}
	}
	return p, nil
}

// Len returns the number of rules in the file.
func (p *Policy) Len() int {
	if p == nil {
		return 0
	}
	return len(p.clauses)
}

// A scoreFloor is a number from 0 to 1. In the file, false is 0.
type scoreFloor float64

func (s *scoreFloor) UnmarshalJSON(value []byte) error {
	if jsontext.Value(value).Kind() == 'f' {
		return nil
	}
	score, err := strconv.ParseFloat(string(value), 64)
	if err != nil || score < 0 || score > 1 {
		return errors.New("expected a number from 0 to 1, such as 0.8 for 80%, or false")
	}
	*s = scoreFloor(score)
	return nil
}

// A subject is someone whom an OAuth provider signs in. In the file, false is nobody.
type subject principal.Principal

func (s *subject) UnmarshalJSON(value []byte) error {
	if jsontext.Value(value).Kind() == 'f' {
		return nil
	}
	text, _ := jsontext.AppendUnquote(nil, value) // What is no string is no subject either.
	who, err := principal.ParseSubject(string(text))
	*s = subject(who)
	return err
}

// An owner is the key or the subject that a name is reserved to. In the file, false is the zero owner.
type owner struct {
	key       principal.Key
	subject   principal.Principal
	contested bool // rules of equal rank name different owners
}

func (o *owner) UnmarshalJSON(value []byte) error {
	if jsontext.Value(value).Kind() == 'f' {
		return nil
	}
	text, err := jsontext.AppendUnquote(nil, value)
	if err != nil {
		return errors.New("expected a public key as a string of 64 hex digits, or false")
	}
	return o.key.UnmarshalText(text)
}

// Matcher returns the test of whether a name matches a pattern, as a rule spells one.
func Matcher(pattern string) (func(name string) bool, error) {
	parsed, err := glob.Parse(pattern)
	return func(name string) bool { return parsed.Match(name) != glob.None }, err
}
