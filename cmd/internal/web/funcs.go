package web

// This file has the functions that the templates call.

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/ledger"
)

func helpers() template.FuncMap {
	return template.FuncMap{
		"link": link, "nameLink": nameLink, "dependencyLink": dependencyLink,
		"versionLink": versionLink, "versionRef": versionRef, "compareLink": compareLink, "deref": func(n *int) int { return *n },
		"count": count[int], "number": count[uint64], "clip": clip, "line": plaintext.Line, "when": when,
		"author": authorOf, "shownLevel": shownLevel, "guarantee": guarantee, "termination": termination, "authorship": authorship,
		"highlight": func(source string) []span { return highlight(source, nil) },
	}
}

// count groups digits by three.
func count[N int | uint64](n N) string {
	if n < 1000 {
		return strconv.FormatUint(uint64(n), 10)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// clip shortens text to at most limit characters. Its text comes last, as a template's pipeline needs.
func clip(limit int, text string) string { return plaintext.Clip(text, limit-1) }

func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") }

// An author is a principal as the pages show it: never without how it is known.
type author struct{ Name, Short, Known string }

func authorOf(name string, auth principal.Auth) author {
	a := author{Name: name, Short: clip(40, name)}
	switch auth {
	case principal.ByKey:
		a.Short, a.Known = fmt.Sprintf("%.12s", name), "key"
	case principal.Delegated:
		issuer, label, _ := strings.Cut(name, "/")
		a.Short, a.Known = fmt.Sprintf("%.12s/%s", issuer, clip(28, label)), "delegated token"
	case principal.ByToken:
		a.Known = "token"
	case principal.ByOIDC:
		_, subject, _ := strings.Cut(name, "#")
		a.Short, a.Known = clip(40, subject), "signed in"
	case principal.Imported:
		a.Known = "imported"
	default:
		if name != "" && name != principal.Unattributed {
			a.Known = "self-reported"
		}
	}
	return a
}

// datatype stands in for a level, since a datatype promises nothing.
const datatype ledger.Level = "datatype"

func shownLevel(kind ledger.DefKind, level ledger.Level) ledger.Level {
	if kind == ledger.Data {
		return datatype
	}
	return level
}

// A fact is a short answer and the reason for it.
type fact struct{ Answer, Detail string }

func guarantee(e *store.Explanation) fact {
	at, scopes := map[ledger.Level]int{}, map[ledger.Scope]int{}
	for _, prop := range e.Properties {
		if at[prop.Status]++; prop.Kind == core.Returns {
			prop.Scope = ledger.ScopeGeneral // It has no scope, and is about all inputs.
		}
		scopes[prop.Scope]++
	}
	share := func(n int) string { return fmt.Sprintf("%d of %d", n, len(e.Properties)) }
	vacuous := ""
	if n := scopes[ledger.ScopeVacuous]; n > 0 {
		vacuous = "; " + share(n) + " vacuous"
	}
	switch {
	case e.Level == ledger.Asserted && at[ledger.Indeterminate] == 0:
		return fact{"Asserted", "it has no properties"}
	case e.Level == ledger.Vacuous:
		return fact{"Vacuous", "no property constrains the result"}
	case e.Level == ledger.Examples:
		return fact{"Examples only", "it has no general property" + vacuous}
	case e.Level == ledger.Proven && at[ledger.Tested] > 0:
		return fact{"Proven", share(at[ledger.Proven]) + "; the tests only passed" + vacuous}
	case e.Level == ledger.Proven && scopes[""] > 0:
		return fact{"Proven", "not checked for vacuous properties"}
	case e.Level == ledger.Proven && scopes[ledger.ScopeGeneral] < len(e.Properties):
		return fact{"Proven", "every property; " + share(scopes[ledger.ScopeGeneral]) + " general" + vacuous}
	case e.Level == ledger.Proven:
		return fact{"Proven", "every property, for all inputs"}
	case e.Level == ledger.Tested:
		return fact{"Tested", "on generated inputs; " + share(at[ledger.Proven]) + " proven" + vacuous}
	case e.Level == ledger.Falsified:
		return fact{"Falsified", "properties known to be false: " + share(at[ledger.Falsified])}
	}
	return fact{"Asserted", "properties that did not finish: " + share(at[ledger.Indeterminate])}
}

func termination(verdict *ledger.Termination) fact {
	switch *verdict {
	case ledger.Nonrecursive:
		return fact{"Terminates", "it does not call itself"}
	case ledger.Structural:
		return fact{"Terminates", "it recurses on a part of its input"}
	case ledger.Measure:
		return fact{"Terminates", "each call lowers a measure"}
	}
	return fact{"Not shown", "it may run for ever"}
}

func authorship(rung store.Authorship) fact {
	switch rung {
	case store.DistinctKeys:
		return fact{"Two keys", "custody of the keys is unverified"}
	case store.DistinctPrincipals:
		return fact{"Two principals", "custody of the credentials is unverified"}
	case store.SamePrincipal:
		return fact{"One principal", "wrote both spec and body"}
	}
	return fact{"Unattributed", "no author for the spec or the body"}
}

func nameLink(name string) string { return link("/definition", "name", name) }

// versionRef keeps the name with the hash, since several names may have had one
// object, each with its own authors and rules.
func versionRef(name string, h core.Hash) string { return name + "#" + h.String() }

func versionLink(name string, h core.Hash) string { return nameLink(versionRef(name, h)) }

// dependencyRef stands for the very version that is pinned.
func dependencyRef(dep store.Dependency) string {
	if dep.Superseded {
		return versionRef(dep.Name, dep.Hash)
	}
	return dep.Name
}

func dependencyLink(dep store.Dependency) string { return nameLink(dependencyRef(dep)) }

func compareLink(name string, from, to core.Hash) string {
	return link("/compare", "from", versionRef(name, from), "to", versionRef(name, to))
}
