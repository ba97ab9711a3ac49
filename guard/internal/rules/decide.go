// Package rules decides what becomes of a tool call: it passes as a read, is
// allowed, is put to a person, or is denied.
//
// Decide is a pure function. What it needs to know of the file system comes from a Resolver
// that the caller gives it. Uncertainty never lets a call run: an allow must surely match,
// and a deny that may match puts the call to a person.
package rules

import (
	"slices"

	"oath/guard/internal/jsonrpc"
)

// An Outcome is what becomes of a call.
type Outcome string

// The outcomes. A rule has any but Pass.
const (
	Pass  Outcome = "pass"  // it runs with no record
	Allow Outcome = "allow" // it is recorded, and runs
	Ask   Outcome = "ask"
	Deny  Outcome = "deny"
)

// A Policy is what a reads.json says about calls.
type Policy struct {
	Reads []string
	Rules []Rule
	// Own holds the guard's own files and folders. No rule or grant covers a call that names
	// one, since an agent could otherwise edit its own rules.
	Own []string
	// Targets says where each of the rules' AllowedPaths led when it was first seen.
	// Otherwise a symbolic link put in its place would take the rule anywhere.
	Targets map[string]string
}

// OwnFiles is the Rule of a decision to ask because a call names one of Policy.Own.
const OwnFiles = -1

// A Call is all that a decision may rest on.
type Call struct {
	Tool      string
	Arguments jsonrpc.Object
	// Changed says that the tool's definition is not the one that was pinned.
	Changed bool
	// Unusual says that an identical call may have run, or that the call has parameters beside
	// its arguments. No rule or grant covers such a call.
	Unusual bool
	// Grants are those in force for this tool on this server.
	Grants []Grant
	Quorum int // how many approvers' grants must cover the call
}

// A Grant is one person's yes to later calls of a tool.
type Grant struct {
	ID       string
	Approver string // grants of one approver count once
	Scope    Scope
}

// A Decision is an outcome, and the rule or the grants that led to it.
type Decision struct {
	Outcome Outcome
	Rule    int      // counted from 1, or 0 if no rule decided
	Grants  []string // the ids of the grants that allow it
}

// Decide returns the strictest outcome that applies to the call.
func Decide(p Policy, c Call, resolve Resolver) Decision {
	type resolution struct {
		path string
		ok   bool
	}
	known := map[string]resolution{}
	decision := decide(p, c, func(path string) (string, bool) {
		found, seen := known[path]
		if !seen && len(known) < maxPaths {
			found.path, found.ok = resolve(path)
			known[path] = found
		}
		return found.path, found.ok
	})
	if len(known) >= maxPaths && (decision.Outcome == Allow || decision.Outcome == Pass) {
		return Decision{Outcome: Ask}
	}
	return decision
}

// maxPaths is how many paths one decision looks up. A call with more is put to a person.
const maxPaths = 10_000

func decide(p Policy, c Call, resolve Resolver) Decision {
	var ask, allow int
	for i, rule := range p.Rules {
		if rule.Then == Allow {
			if allow == 0 && rule.covers(c, resolve) && !p.redirects(rule, resolve) {
				allow = i + 1
			}
		} else if m := rule.mayMatch(c, resolve); m >= partly && rule.Then == Deny {
			return Decision{Outcome: Deny, Rule: i + 1}
		} else if m >= perhaps && ask == 0 {
			ask = i + 1
		}
	}
	switch {
	case ask > 0 || c.Changed:
		return Decision{Outcome: Ask, Rule: ask}
	case slices.Contains(p.Reads, c.Tool):
		return Decision{Outcome: Pass}
	case c.Unusual:
		return Decision{Outcome: Ask}
	case p.namesOwn(c, resolve):
		return Decision{Outcome: Ask, Rule: OwnFiles}
	case allow > 0:
		return Decision{Outcome: Allow, Rule: allow}
	}
	var ids, approvers []string
	for _, grant := range c.Grants {
		if !slices.Contains(approvers, grant.Approver) && grant.Scope.Covers(c.Arguments, resolve) {
			if ids, approvers = append(ids, grant.ID), append(approvers, grant.Approver); len(ids) >= c.Quorum {
				return Decision{Outcome: Allow, Grants: ids}
			}
		}
	}
	return Decision{Outcome: Ask}
}

// MayRunUnasked reports whether the policy could let some call of the tool run.
func (p Policy) MayRunUnasked(tool string) bool {
	return slices.Contains(p.Reads, tool) ||
		slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Then == Allow && matchGlob(r.Tool, tool) == surely })
}

// AlwaysPasses reports whether the tool is a read that no rule restricts.
func (p Policy) AlwaysPasses(tool string) bool {
	return slices.Contains(p.Reads, tool) &&
		!slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Then != Allow && matchGlob(r.Tool, tool) != never })
}
